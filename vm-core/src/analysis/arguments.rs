//! How calls get their arguments: which part of a frame its callees share, and which ARGs need not
//! write memory at all.
//!
//! ```text
//! CONST 1; ARG 8             private: only this call reads it, and takes it by value
//! CONST callee; CALL
//! CONST 2; ARG 12            stays in memory: the branch below separates it from its call
//! …; EQ next
//! next: CONST 3; ARG 8; CONST other; CALL
//! ```

use super::frame_use::{Access, FrameUse, Kind};
use super::words::Words;
use crate::{Meaning, Node, Opcode, rules};

const FIRST_ARGUMENT: i64 = rules::FIRST_ARGUMENT as i64;

/// The words that a call can take by value.
const BY_VALUE: Words = Words::first(rules::VALUE_ARGUMENTS as u32);

/// The bottom of a frame, which its callees share.
pub(super) struct ArgumentArea {
    /// The frame offset where it ends.
    pub end: i64,
    /// Whether an address in it escapes.
    pub escapes: bool,
    /// Whether the function loads or stores in it other than by ARG.
    pub addressed: bool,
}

impl ArgumentArea {
    /// `all` has what every function of the module does with its frame.
    pub fn of(body: &[Node], used: &FrameUse, all: &[FrameUse]) -> Self {
        let mut words = used.arguments;
        let mut has_unknown_callee = false;
        for node in body.iter().filter(|node| node.opcode == Opcode::Call) {
            match node.meaning {
                Meaning::Call { callee, .. } => {
                    let callee = &all[callee.index()];
                    words |= callee.parameters;
                    has_unknown_callee |= callee.escaping.is_some();
                }
                Meaning::Builtin { builtin, .. } => words |= Words::first(builtin.arity() as u32),
                _ => has_unknown_callee = true,
            }
        }
        let mut count = words.end();
        if has_unknown_callee && used.escaping.is_none() {
            // Words that are stored but never loaded can only be meant for a callee.
            count = only_stored(used).first_gap_from(count);
        }
        let end = FIRST_ARGUMENT + 4 * i64::from(count);
        let is_inside = |access: &Access| access.start() < end && access.end() > FIRST_ARGUMENT;
        let escapes = used
            .escaping
            .is_some_and(|escaping| i64::from(escaping.lowest) < end);
        Self {
            end,
            escapes: count > 0 && escapes,
            addressed: count > 0 && used.accesses.iter().any(is_inside),
        }
    }
}

/// The words at the bottom of a frame that its function stores to, and uses in no other way.
fn only_stored(used: &FrameUse) -> Words {
    let mut stored = Words::NONE;
    let mut otherwise = Words::NONE;
    for access in &used.accesses {
        match (Words::word_at(access.start()), access.kind) {
            (Some(word), Kind::Store) => stored.insert(word),
            (Some(word), _) => otherwise.insert(word),
            (None, _) => {}
        }
    }
    stored.without(otherwise)
}

/// How a function takes its arguments.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub reads: Words,
    /// Whether it reads each once, on entry, so that it can be given them by value.
    pub copies_in: bool,
}

impl Callee {
    fn of(call: Meaning, functions: &[Self]) -> Self {
        match call {
            Meaning::Call { callee, .. } => functions[callee.index()],
            Meaning::Builtin { builtin, .. } => Self {
                reads: Words::first(builtin.arity() as u32),
                copies_in: true,
            },
            _ => Self {
                reads: Words::ALL,
                copies_in: false,
            },
        }
    }
}

/// An ARG.
struct Written {
    at: usize,
    word: u32,
}

/// Marks the calls that take their leading arguments straight from the ARGs of their own basic
/// block, and then those ARGs that no other call can see.
pub(super) fn pass_by_value(body: &mut [Node], functions: &[Callee]) {
    // The ARGs since the last call or the start of the block, and their words.
    let mut pending = Vec::new();
    let mut fresh = Words::NONE;
    // Words that some call reads from memory without having just written them.
    let mut stale = Words::NONE;
    let mut candidates = Vec::new();
    for (at, node) in body.iter_mut().enumerate() {
        if node.landing || node.opcode.is_branch() || node.opcode.is_terminator() {
            fresh = Words::NONE;
            pending.clear();
        }
        if node.opcode == Opcode::Arg
            && let Some(word) = Words::word_at(node.operand.into())
        {
            fresh.insert(word);
            pending.push(Written { at, word });
        } else if node.opcode == Opcode::Call {
            let callee = Callee::of(node.meaning, functions);
            stale |= callee.reads.without(fresh);
            if callee.copies_in
                && fresh.contains_all(callee.reads.intersection(BY_VALUE))
                && let Meaning::Call { by_value, .. } | Meaning::Builtin { by_value, .. } =
                    &mut node.meaning
            {
                *by_value = true;
                candidates.append(&mut pending);
            }
            fresh = Words::NONE;
            pending.clear();
        }
    }
    let private = BY_VALUE.without(stale);
    for Written { at, word } in candidates {
        if private.contains(word) {
            body[at].meaning = Meaning::PrivateArgument;
        }
    }
}
