//! The `private` frame model: decides which locals, parameters and arguments leave guest memory.
//!
//! Changing these rules changes guest memory, and needs a new [`rules::VERSION`].

use super::frame_use::{Access, FrameUse, Kind, Words, argument_word};
use crate::{FrameModel, Function, Meaning, Node, Opcode, Parameter, PrivateSlot, Program, rules};

const BY_VALUE: Words = (1 << rules::VALUE_ARGUMENTS) - 1;
const FIRST_ARGUMENT: i64 = rules::FIRST_ARGUMENT as i64;

pub(crate) fn place_frames(program: &mut Program) {
    let Program {
        nodes,
        functions,
        config,
        ..
    } = program;
    let uses: Vec<_> = functions
        .iter()
        .map(|f| FrameUse::of(f, &nodes[f.range()]))
        .collect();
    for (function, used) in functions.iter_mut().zip(&uses) {
        function.escapes = used.escaping.is_some();
        function.argument_words = (Words::BITS - used.parameters.leading_zeros()) as u8;
    }
    if config.frame_model == FrameModel::Flat {
        return;
    }

    let mut areas = Vec::with_capacity(functions.len());
    let mut aliased_parameters = vec![false; functions.len()];
    for (function, used) in functions.iter().zip(&uses) {
        let body = &nodes[function.range()];
        let area = ArgumentArea::of(body, used, &uses);
        if area.escapes {
            for node in body {
                if let Meaning::Call { callee, .. } = node.meaning {
                    aliased_parameters[callee.index()] = true;
                }
            }
        }
        areas.push(area);
    }
    let mut callees = Vec::with_capacity(functions.len());
    for (index, function) in functions.iter_mut().enumerate() {
        let (used, body) = (&uses[index], &mut nodes[function.range()]);
        let mut copies_in = false;
        if !function.escapes {
            copies_in = !aliased_parameters[index] && privatise_parameters(function, used, body);
            privatise_locals(function, used, areas[index].end, body);
        }
        let walks = used
            .escaping
            .is_some_and(|(_, high)| i64::from(high) > function.frame.into());
        callees.push(Callee {
            reads: if walks { Words::MAX } else { used.parameters },
            copies_in,
        });
    }
    for (function, area) in functions.iter().zip(&areas) {
        if !area.escapes && !area.addressed {
            pass_by_value(&mut nodes[function.range()], &callees);
        }
    }
}

/// The bottom of a frame, which its callees share.
struct ArgumentArea {
    /// The frame offset where it ends.
    end: i64,
    /// Whether an address in it escapes.
    escapes: bool,
    /// Whether the function loads or stores in it other than by ARG.
    addressed: bool,
}

impl ArgumentArea {
    fn of(body: &[Node], used: &FrameUse, all: &[FrameUse]) -> Self {
        let mut words = used.arguments;
        let mut unknown_callee = false;
        for node in body.iter().filter(|node| node.opcode == Opcode::Call) {
            match node.meaning {
                Meaning::Call { callee, .. } => {
                    words |= all[callee.index()].parameters;
                    unknown_callee |= all[callee.index()].escaping.is_some();
                }
                Meaning::Builtin { builtin, .. } => words |= (1 << builtin.arity()) - 1,
                _ => unknown_callee = true,
            }
        }
        let mut count = Words::BITS - words.leading_zeros();
        if unknown_callee {
            // Words that are stored but never loaded can only be meant for a callee.
            let touched = |wanted: fn(Kind) -> bool| {
                let accesses = used.accesses.iter().filter(|access| wanted(access.kind));
                let words = accesses.filter_map(|access| argument_word(access.start()));
                words.fold(0 as Words, |set, word| set | 1 << word)
            };
            let handed_on =
                touched(|kind| kind == Kind::Store) & !touched(|kind| kind != Kind::Store);
            if used.escaping.is_none() {
                count += handed_on.unbounded_shr(count).trailing_ones();
            }
        }
        let end = FIRST_ARGUMENT + 4 * i64::from(count);
        let inside = |access: &Access| access.start() < end && access.end() > FIRST_ARGUMENT;
        Self {
            end,
            escapes: count > 0 && used.escaping.is_some_and(|(low, _)| i64::from(low) < end),
            addressed: count > 0 && used.accesses.iter().any(inside),
        }
    }
}

/// Gives every parameter a private slot, or none. Returns which.
fn privatise_parameters(function: &mut Function, used: &FrameUse, body: &mut [Node]) -> bool {
    let frame = i64::from(function.frame);
    let accesses = || {
        used.accesses
            .iter()
            .filter(|access| access.end() > frame + FIRST_ARGUMENT)
    };
    // Only the words that `vmMain` receives are sure to lie within memory.
    let regular = |access: &Access| {
        access.kind != Kind::Irregular && access.end() <= frame + i64::from(rules::ENTRY_BYTES)
    };
    if !accesses().all(regular) {
        return false;
    }
    for word in (0..rules::ENTRY_WORDS as u8).filter(|word| used.parameters & 1 << word != 0) {
        let slot = PrivateSlot(function.parameters.len() as u8);
        function.parameters.push(Parameter {
            word,
            slot,
            written: false,
        });
    }
    for access in accesses() {
        let word = (access.start() - frame - FIRST_ARGUMENT) / 4;
        let earlier = used.parameters & ((1 << word) - 1);
        let parameter = &mut function.parameters[earlier.count_ones() as usize];
        parameter.written |= access.kind == Kind::Store;
        body[access.at as usize].meaning =
            Meaning::Private(parameter.slot, (access.offset & 3) as u8);
    }
    function.private_slots = function.parameters.len() as u16;
    true
}

fn privatise_locals(function: &mut Function, used: &FrameUse, start: i64, body: &mut [Node]) {
    let end = i64::from(function.frame);
    let mut accesses = used.accesses.clone();
    accesses.retain(|access| access.end() > start && access.start() < end);
    accesses.sort_unstable_by_key(|access| access.offset & !3);
    // Words below this offset are touched by an irregular access, and stay in memory.
    let mut in_memory_below = start;
    for word in accesses.chunk_by(|a, b| a.offset & !3 == b.offset & !3) {
        for access in word.iter().filter(|access| access.kind == Kind::Irregular) {
            in_memory_below = in_memory_below.max(access.end());
        }
        let full = usize::from(function.private_slots) == rules::PRIVATE_WORDS;
        if full || i64::from(word[0].offset & !3) < in_memory_below {
            continue;
        }
        let slot = PrivateSlot(function.private_slots as u8);
        function.private_slots += 1;
        for access in word {
            body[access.at as usize].meaning = Meaning::Private(slot, (access.offset & 3) as u8);
        }
    }
}

/// How a function takes its arguments.
struct Callee {
    reads: Words,
    copies_in: bool,
}

/// Marks the calls that take their leading arguments straight from the ARGs of their own basic
/// block, and then those ARGs that no other call can see.
fn pass_by_value(body: &mut [Node], callees: &[Callee]) {
    // Words that some call reads from memory without having just written them.
    let mut stale: Words = 0;
    let mut fresh: Words = 0;
    let mut pending = Vec::new();
    let mut candidates = Vec::new();
    for (at, node) in body.iter_mut().enumerate() {
        if node.landing || node.opcode.is_branch() || node.opcode.is_terminator() {
            fresh = 0;
            pending.clear();
        }
        if node.opcode == Opcode::Arg
            && let Some(word) = argument_word(node.operand.into())
        {
            fresh |= 1 << word;
            pending.push((at, word));
        } else if node.opcode == Opcode::Call {
            let (reads, by_value) = match &mut node.meaning {
                Meaning::Call { callee, by_value } => {
                    let callee = &callees[callee.index()];
                    (callee.reads, callee.copies_in.then_some(by_value))
                }
                Meaning::Builtin { builtin, by_value } => {
                    ((1 << builtin.arity()) - 1, Some(by_value))
                }
                _ => (Words::MAX, None),
            };
            stale |= reads & !fresh;
            if let Some(by_value) = by_value.filter(|_| reads & BY_VALUE & !fresh == 0) {
                *by_value = true;
                candidates.append(&mut pending);
            }
            fresh = 0;
            pending.clear();
        }
    }
    for (at, word) in candidates {
        if BY_VALUE & !stale & 1 << word != 0 {
            body[at].meaning = Meaning::PrivateArgument;
        }
    }
}
