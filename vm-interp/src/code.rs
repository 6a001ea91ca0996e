//! A program's steps, each function's made when it first runs.

use crate::profile::Profile;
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

    /// What a function has been seen to do, if a JIT has had any call of it interpreted.
    pub fn profile(&self, function: FunctionIndex) -> Option<Profile<'_>> {
        Profile::of(self.functions[function.index()].get()?)
    }

    #[inline]
    pub(crate) fn steps(&self, function: FunctionIndex) -> &Steps {
        self.functions[function.index()].get_or_init(|| Steps::of(&self.program, function))
    }
}
