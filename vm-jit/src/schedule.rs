//! The order in which functions are compiled ahead of need.

use crate::build::remaining_calls;
use qvm_core::{FunctionIndex, Program};
use std::collections::VecDeque;

#[derive(Clone, Copy, Default)]
struct Progress {
    /// A thread has begun to compile it.
    taken: bool,
    /// The guest has called it, and its callees have been brought forward.
    called: bool,
}

pub(crate) struct Schedule {
    progress: Vec<Progress>,
    /// The callees of what the guest has called, the latest first, and then their own.
    expected: VecDeque<FunctionIndex>,
    /// All others, in file order.
    rest: std::ops::Range<u32>,
}

impl Schedule {
    pub fn new(functions: usize) -> Self {
        Self {
            progress: vec![Progress::default(); functions],
            expected: VecDeque::new(),
            rest: 0..functions as u32,
        }
    }

    /// Notes that the guest is about to run a function. Returns whether it was handed out before.
    pub fn call(&mut self, program: &Program, function: FunctionIndex) -> bool {
        let now = Progress {
            taken: true,
            called: true,
        };
        let before = std::mem::replace(&mut self.progress[function.index()], now);
        if !before.called {
            for callee in remaining_calls(program, function).into_iter().rev() {
                self.expected.push_front(callee);
            }
        }
        before.taken
    }

    /// A function that is likely to be called soon.
    pub fn next_expected(&mut self, program: &Program) -> Option<FunctionIndex> {
        loop {
            let function = self.expected.pop_front()?;
            if !std::mem::replace(&mut self.progress[function.index()].taken, true) {
                self.expected.extend(remaining_calls(program, function));
                return Some(function);
            }
        }
    }

    pub fn next(&mut self, program: &Program) -> Option<FunctionIndex> {
        loop {
            if let Some(function) = self.next_expected(program) {
                return Some(function);
            }
            self.expected.push_back(FunctionIndex(self.rest.next()?));
        }
    }

    pub fn cancel(&mut self) {
        self.expected.clear();
        self.rest = 0..0;
    }
}
