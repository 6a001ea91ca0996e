//! The order in which functions are compiled ahead of need.

use qvm_core::{FunctionIndex, Meaning, Program};

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    HandedOut,
    /// The guest has called it, and its callees have been brought forward.
    Called,
}

pub(crate) struct Schedule {
    progress: Vec<Progress>,
    /// Functions likely to be called soon, the likeliest last.
    expected: Vec<FunctionIndex>,
    /// All others, in file order.
    rest: std::ops::Range<u32>,
}

impl Schedule {
    pub fn new(functions: usize) -> Self {
        Self {
            progress: vec![Progress::Waiting; functions],
            expected: Vec::new(),
            rest: 0..functions as u32,
        }
    }

    /// Notes that the guest is about to run a function.
    pub fn expect_callees(&mut self, program: &Program, function: FunctionIndex) {
        if std::mem::replace(&mut self.progress[function.index()], Progress::Called)
            == Progress::Called
        {
            return;
        }
        for node in program.nodes()[program.function(function).range()].iter().rev() {
            if let Meaning::Call { callee, .. } = node.meaning {
                self.expected.push(callee);
            }
        }
    }

    pub fn next(&mut self) -> Option<FunctionIndex> {
        loop {
            let function = self.expected.pop().or_else(|| self.rest.next().map(FunctionIndex))?;
            if self.progress[function.index()] == Progress::Waiting {
                self.progress[function.index()] = Progress::HandedOut;
                return Some(function);
            }
        }
    }

    pub fn cancel(&mut self) {
        self.expected.clear();
        self.rest = 0..0;
    }
}
