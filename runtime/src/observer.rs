//! Watching a guest run.

use qvm_core::{Backtrace, Machine, Memory, TrapNumber};
use std::error::Error;

/// A guest, paused for an [`Observer`].
#[derive(Clone, Copy)]
pub struct Guest<'a>(pub(crate) &'a dyn Machine);

impl<'a> Guest<'a> {
    /// Its memory.
    pub fn memory(self) -> Memory<'a> {
        self.0.memory()
    }

    /// Its active functions.
    pub fn backtrace(self) -> Backtrace {
        self.0.backtrace()
    }
}

/// Hears what an instance does, and cannot change it. An instance with no observer pays nothing.
///
/// Built-in traps and samples need [`Config::observable`](crate::Config::observable).
#[allow(unused_variables)]
pub trait Observer: Send {
    /// `vmMain` is about to be called, perhaps from a trap, with a command and twelve arguments.
    fn call_started(&mut self, arguments: &[i32]) {}

    /// `vmMain` has ended.
    fn call_ended(&mut self, result: Result<i32, &dyn Error>) {}

    /// A trap is about to be served. For a built-in, this comes just after it has run.
    fn trap_started(&mut self, guest: Guest<'_>, trap: TrapNumber, arguments: &[i32]) {}

    /// A trap has ended, and its output is in guest memory.
    fn trap_ended(
        &mut self,
        guest: Guest<'_>,
        trap: TrapNumber,
        arguments: &[i32],
        result: Result<i32, &dyn Error>,
    ) {
    }

    /// A [`Sampler`](crate::Sampler)'s request found the guest here, or in a trap called from here.
    fn sample(&mut self, guest: Guest<'_>, trap: Option<TrapNumber>) {}
}
