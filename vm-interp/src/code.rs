//! A program's steps, each function's made when it first runs.

use crate::steps::Steps;
use qvm_core::{FunctionIndex, Program};
use std::sync::{Arc, OnceLock};

/// A program prepared for interpretation, which its instances share.
pub struct Code {
    pub(crate) program: Arc<Program>,
    functions: Box<[OnceLock<Steps>]>,
}

impl Code {
    /// Prepares a program.
    pub fn new(program: Arc<Program>) -> Self {
        let functions = program.functions().iter().map(|_| OnceLock::new());
        Self {
            functions: functions.collect(),
            program,
        }
    }

    #[inline]
    pub(crate) fn steps(&self, function: FunctionIndex) -> &Steps {
        self.functions[function.index()].get_or_init(|| Steps::of(&self.program, function))
    }
}
