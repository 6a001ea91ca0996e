//! The points at which generated code leaves the rest of a call to the interpreter.
//!
//! Optimised code has only what has been seen to run, and takes for granted where pointers point.
//! It checks both. When it retreats often, it is compiled again from what has been seen since.

use crate::ir::{Effort, Guess, Site, SiteId, Variable};
use qvm_core::{FunctionIndex, InstructionIndex};
use serde::{Deserialize, Serialize};

/// One way to compile one function.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Form {
    pub function: FunctionIndex,
    /// Where the code starts, if it takes over a running loop from the interpreter.
    pub head: Option<InstructionIndex>,
}

impl Form {
    pub fn of_call(function: FunctionIndex) -> Self {
        Self {
            function,
            head: None,
        }
    }

    pub fn of_loop(function: FunctionIndex, head: InstructionIndex) -> Self {
        Self {
            function,
            head: Some(head),
        }
    }
}

/// How many times a form has been compiled before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Generation(pub u32);

impl Generation {
    pub const FIRST: Self = Self(0);
    /// This one guesses nothing.
    pub const LAST: Self = Self(4);
}

/// One compilation of a form.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub form: Form,
    pub generation: Generation,
    pub effort: Effort,
}

impl Attempt {
    pub fn first(form: Form, effort: Effort) -> Self {
        Self {
            form,
            generation: Generation::FIRST,
            effort,
        }
    }

    /// `None` if this is the last.
    pub fn next(self) -> Option<Self> {
        let generation = Generation(self.generation.0 + 1);
        (self.generation != Generation::LAST).then_some(Self { generation, ..self })
    }
}

/// A variable's value that the code need not store.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Known {
    Constant(i32),
    /// The compiled function's stack pointer, plus this.
    Frame(i32),
}

/// One way back to the interpreter.
#[derive(Serialize, Deserialize)]
pub(crate) struct Retreat {
    /// Where the interpreter goes on from.
    pub site: SiteId,
    /// The guess that has proved wrong, unless it is just that the code is missing.
    pub guess: Option<Guess>,
    /// Any other live variable is in the context.
    pub known: Vec<(Variable, Known)>,
}

/// All of one compilation's.
#[derive(Serialize, Deserialize)]
pub(crate) struct Retreats {
    pub attempt: Attempt,
    pub sites: Vec<Site>,
    pub all: Vec<Retreat>,
}

impl Retreats {
    /// A site and those of the inlined calls that led to it, the innermost first.
    pub fn frames_at(&self, innermost: SiteId) -> impl Iterator<Item = Site> {
        let site = |id: SiteId| self.sites[id.index()];
        std::iter::successors(Some(site(innermost)), move |inner| inner.caller.map(site))
    }
}
