//! A program's steps, each function's made when it first runs.

use crate::profile::Profile;
use crate::record::Record;
use crate::steps::Steps;
use qvm_core::{FunctionIndex, Program, fork};
use std::sync::{Arc, OnceLock};

/// A program prepared for interpretation, which its instances share.
pub struct Code {
    pub(crate) program: Arc<Program>,
    functions: Box<[OnceLock<Steps>]>,
    /// What an earlier run has seen of each function.
    inherited: OnceLock<Vec<Record>>,
}

impl Code {
    /// Prepares a program.
    pub fn new(program: Arc<Program>) -> Self {
        let functions = program.functions().iter().map(|_| OnceLock::new());
        Self {
            functions: functions.collect(),
            inherited: OnceLock::new(),
            program,
        }
    }

    /// Whether a JIT has had any call of a function interpreted, in this run or an earlier one.
    pub fn has_run(&self, function: FunctionIndex) -> bool {
        match self.functions[function.index()].get() {
            Some(steps) => steps.entries.get() > 0,
            None => self.inherited(function).is_some_and(|it| it.entries > 0),
        }
    }

    /// What a function has been seen to do, if it [has run](Self::has_run).
    pub fn profile(&self, function: FunctionIndex) -> Option<Profile<'_>> {
        // The compiler's thread may be the one to make the steps, and a child would wait for it.
        let _postponed = fork::postpone();
        self.has_run(function)
            .then(|| Profile(self.steps(function)))
    }

    /// A copy of a function's profile.
    pub fn record(&self, function: FunctionIndex) -> Record {
        match self.functions[function.index()].get() {
            Some(steps) => Record::of(steps),
            None => self.inherited(function).cloned().unwrap_or_default(),
        }
    }

    /// Starts each function's profile from its record, which must be of the same file. Only the first
    /// records count, and only for functions that are yet to run.
    pub fn inherit(&self, records: Vec<Record>) {
        self.inherited.get_or_init(|| records);
    }

    fn inherited(&self, function: FunctionIndex) -> Option<&Record> {
        self.inherited.get()?.get(function.index())
    }

    #[inline]
    pub(crate) fn steps(&self, function: FunctionIndex) -> &Steps {
        self.functions[function.index()].get_or_init(|| self.new_steps(function))
    }

    #[cold]
    fn new_steps(&self, function: FunctionIndex) -> Steps {
        let steps = Steps::of(&self.program, function);
        if let Some(record) = self.inherited(function) {
            record.apply_to(&steps);
        }
        steps
    }
}
