//! The `private` frame model: decides which locals, parameters and arguments leave guest memory.
//!
//! ```text
//! ENTER 16
//! LOCAL 12
//! LOCAL 24; LOAD4      becomes private slot 0: the first parameter
//! STORE4               becomes private slot 1: a local
//! ```
//!
//! Had the function passed `LOCAL 12` to a call, both would have stayed in memory.
//!
//! Changing these rules changes guest memory, and needs a new [`rules::VERSION`].

use super::arguments::{ArgumentArea, Callee, pass_by_value};
use super::frame_use::{Access, FrameUse, Kind};
use super::words::Words;
use crate::{FrameModel, Function, Meaning, Node, Parameter, PrivateSlot, Program, rules};

pub(crate) fn place_frames(program: &mut Program) {
    let Program {
        nodes,
        functions,
        config,
        ..
    } = program;
    let mut uses = Vec::with_capacity(functions.len());
    for function in functions.iter_mut() {
        let used = FrameUse::of(function, &nodes[function.range()]);
        function.escapes = used.escaping.is_some();
        function.argument_words = used.parameters.end() as u8;
        uses.push(used);
    }
    if config.frame_model == FrameModel::Flat {
        return;
    }

    let mut areas = Vec::with_capacity(functions.len());
    // For each function, whether a caller could hold a pointer to its parameters.
    let mut is_aliased = vec![false; functions.len()];
    for (function, used) in functions.iter().zip(&uses) {
        let body = &nodes[function.range()];
        let area = ArgumentArea::of(body, used, &uses);
        if area.escapes {
            for node in body {
                if let Meaning::Call { callee, .. } = node.meaning {
                    is_aliased[callee.index()] = true;
                }
            }
        }
        areas.push(area);
    }

    let mut callees = Vec::with_capacity(functions.len());
    for (index, function) in functions.iter_mut().enumerate() {
        let used = &uses[index];
        let body = &mut nodes[function.range()];
        let copies_in =
            !function.escapes && !is_aliased[index] && has_plain_parameters(function, used);
        if copies_in {
            privatise_parameters(function, used, body);
        }
        if !function.escapes {
            privatise_locals(function, used, areas[index].end, body);
        }
        let reads = words_read(function, used);
        callees.push(Callee { reads, copies_in });
    }

    for (function, area) in functions.iter().zip(&areas) {
        if !area.escapes && !area.addressed {
            pass_by_value(&mut nodes[function.range()], &callees);
        }
    }
}

/// The argument words that a function may read.
fn words_read(function: &Function, used: &FrameUse) -> Words {
    match used.escaping {
        // With a pointer above its frame it can walk over all of them, as `va_arg` does.
        Some(escaping) if i64::from(escaping.highest) > function.frame.into() => Words::ALL,
        _ => used.parameters,
    }
}

/// Whether every access to a parameter stays within one word, of those that `vmMain` receives. Only
/// those are sure to lie within memory.
fn has_plain_parameters(function: &Function, used: &FrameUse) -> bool {
    let end = i64::from(function.frame) + i64::from(rules::ENTRY_BYTES);
    let mut accesses = used.parameter_accesses(function);
    accesses.all(|access| access.kind != Kind::Irregular && access.end() <= end)
}

/// Gives every parameter a private slot, in order.
fn privatise_parameters(function: &mut Function, used: &FrameUse, body: &mut [Node]) {
    let mut parameters = Vec::new();
    for word in 0..rules::ENTRY_WORDS as u8 {
        if used.parameters.contains(word.into()) {
            let slot = PrivateSlot(parameters.len() as u8);
            parameters.push(Parameter {
                word,
                slot,
                written: false,
            });
        }
    }
    let first = i64::from(function.frame + rules::FIRST_ARGUMENT);
    for access in used.parameter_accesses(function) {
        let word = (access.start() - first) as u32 / 4;
        let earlier = used.parameters.intersection(Words::first(word));
        let parameter = &mut parameters[earlier.count() as usize];
        parameter.written |= access.kind == Kind::Store;
        make_private(body, access, parameter.slot);
    }
    function.private_slots = parameters.len() as u16;
    function.parameters = parameters;
}

/// Gives a private slot to each word from `start` to the end of the frame that can have one.
fn privatise_locals(function: &mut Function, used: &FrameUse, start: i64, body: &mut [Node]) {
    let end = i64::from(function.frame);
    let mut accesses = used.accesses.clone();
    accesses.retain(|access| access.end() > start && access.start() < end);
    accesses.sort_unstable_by_key(|access| access.word_offset());
    // Words below this offset are touched by an irregular access, and stay in memory.
    let mut in_memory_below = start;
    for of_word in accesses.chunk_by(|a, b| a.word_offset() == b.word_offset()) {
        for access in of_word
            .iter()
            .filter(|access| access.kind == Kind::Irregular)
        {
            in_memory_below = in_memory_below.max(access.end());
        }
        let is_full = usize::from(function.private_slots) == rules::PRIVATE_WORDS;
        if is_full || i64::from(of_word[0].word_offset()) < in_memory_below {
            continue;
        }
        let slot = PrivateSlot(function.private_slots as u8);
        function.private_slots += 1;
        for &access in of_word {
            make_private(body, access, slot);
        }
    }
}

fn make_private(body: &mut [Node], access: Access, slot: PrivateSlot) {
    body[access.at as usize].meaning = Meaning::Private(slot, access.byte_in_word());
}
