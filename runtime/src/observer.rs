//! Watching a guest run.

use qvm_core::{Backtrace, CallError, Machine, Memory, Step, TrapNumber};
use qvm_reference::Reference;
use std::{error::Error, ops::ControlFlow};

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

/// Hears what an instance does, and can at most stop it. An instance with no observer pays nothing.
///
/// Built-in traps, samples and steps need [`Config::observable`](crate::Config::observable).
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

    /// An instruction is about to be executed. Only [`Backend::Reference`](crate::Backend) tells of
    /// these. A break stops the call, as an interruption does.
    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Lets an instance's only observer [lead](Reference::lead) the machine, in place of hearing
    /// of each step.
    #[doc(hidden)]
    fn lead(&mut self, machine: &mut Reference) -> Result<(), CallError> {
        Ok(())
    }

    /// That instruction, or its trap, has failed. It has taken its operands, but its function is
    /// still active.
    fn step_failed(&mut self, step: Step<'_>, error: &dyn Error) {}
}
