//! What went wrong in a case, and which symptoms are of the same bug.

use qvm_core::{Backtrace, Frame, Function, InstructionIndex, Meaning, Opcode, Program};
use qvm_workbench::FindingKind;
use std::collections::HashMap;
use std::fmt;

/// A function with so many calls, that names no variable, is taken for one of a library.
const LIBRARY_CALLS: usize = 4;
/// So is a short one with many more, such as `va`, whatever it names.
const COMMON_CALLS: usize = 30;
const SHORT_FUNCTION: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Fault,
    Hang,
    Sanitizer(FindingKind),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault => f.write_str("fault"),
            Self::Hang => f.write_str("hang"),
            Self::Sanitizer(kind) => kind.fmt(f),
        }
    }
}

/// Symptoms with the same signature are reported once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub kind: Kind,
    pub culprit: InstructionIndex,
}

#[derive(Clone, Debug)]
pub(crate) struct Symptom {
    pub signature: Signature,
    pub message: String,
    pub backtrace: Backtrace,
    /// How many lines of its case it took.
    pub lines: usize,
}

/// Tells a game's own functions from its library, with no symbols. An overrun in `strcpy` is the
/// bug of whoever called it, while one in `G_Damage` is the same bug for every caller.
pub(crate) struct Blame(HashMap<InstructionIndex, Role>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Game,
    Library,
    /// It has few callers and names no variable, so it may be a part of either.
    Helper,
}

impl Blame {
    pub fn new(program: &Program) -> Self {
        let mut calls = vec![0; program.functions().len()];
        for node in program.nodes() {
            if let Meaning::Call { callee, .. } = node.meaning {
                calls[callee.index()] += 1;
            }
        }
        let variables = program.initialised().len() as u32..program.stack_floor().0;
        let names_variable = |function: &Function| {
            program.nodes()[function.range()].windows(2).any(|pair| {
                let is_code = matches!(pair[1].opcode, Opcode::Call | Opcode::Jump);
                let is_number = pair[1].opcode.is_branch() || pair[1].opcode == Opcode::BAnd;
                let is_address = pair[0].opcode == Opcode::Const && !is_code && !is_number;
                is_address && variables.contains(&(pair[0].operand as u32))
            })
        };
        let role = |function: &Function, calls| match names_variable(function) {
            _ if calls >= COMMON_CALLS && function.range().len() <= SHORT_FUNCTION => Role::Library,
            true => Role::Game,
            false if calls >= LIBRARY_CALLS => Role::Library,
            false => Role::Helper,
        };
        let functions = program.functions().iter().zip(calls);
        Self(
            functions
                .map(|(it, calls)| (it.entry, role(it, calls)))
                .collect(),
        )
    }

    /// The call that enters the library, if the symptom is in there, and else its instruction.
    fn culprit(&self, frames: &[Frame]) -> Option<Frame> {
        let roles = frames.iter().map(|frame| self.0.get(&frame.function));
        let outside_game = roles.take_while(|&role| role != Some(&Role::Game));
        let in_library = outside_game
            .enumerate()
            .filter(|(_, role)| *role == Some(&Role::Library));
        let caller = in_library
            .last()
            .and_then(|(depth, _)| frames.get(depth + 1));
        caller.or(frames.first()).copied()
    }

    pub fn symptom(
        &self,
        kind: Kind,
        message: String,
        backtrace: &Backtrace,
        lines: usize,
    ) -> Symptom {
        let culprit = match self.culprit(backtrace.frames()) {
            None => InstructionIndex(0),
            // An unset vector is read in many places.
            Some(frame) if kind == Kind::Sanitizer(FindingKind::Uninitialised) => frame.function,
            Some(frame) => frame.instruction,
        };
        Symptom {
            signature: Signature { kind, culprit },
            message,
            backtrace: backtrace.clone(),
            lines,
        }
    }
}
