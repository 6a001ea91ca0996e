//! The interface between a backend and its host.

#[allow(unsafe_code)]
pub mod gate;
mod host_mode;
mod step;

pub use host_mode::call_in_default_mode;
pub use step::{Activation, Step, Stepping};

use crate::{Address, Backtrace, CallError, Fault, Memory, MemoryMut, TrapNumber, rules};
use gate::Routed;
use std::{any::Any, ops::ControlFlow};

/// What `vmMain` receives: the command, then its arguments.
pub type Arguments = [i32; rules::ENTRY_WORDS];

/// A guest's request for a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrapCall {
    /// Which trap.
    pub number: TrapNumber,
    /// Where its argument words lie in guest memory.
    pub arguments: Address,
}

impl TrapCall {
    /// One argument word, counting from 0.
    #[inline]
    pub fn argument(self, memory: Memory<'_>, index: usize) -> i32 {
        memory.word(self.arguments.offset((index as u32).wrapping_mul(4)))
    }
}

/// A backend's instance of a program.
pub trait Machine {
    /// Calls `vmMain`. A trap may do so too, on the machine that it is given. A backend starts
    /// by looking whether it needs [`call_in_default_mode`].
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError>;

    /// Guest memory.
    fn memory(&self) -> Memory<'_>;

    /// Guest memory, for writing.
    fn memory_mut(&mut self) -> MemoryMut<'_>;

    /// The fuel left.
    fn fuel(&self) -> u64;

    /// Sets the fuel left, up to [`rules::MAX_FUEL`].
    fn set_fuel(&mut self, fuel: u64);

    /// The active guest functions, through every nested call. It is empty between calls.
    fn backtrace(&self) -> Backtrace;
}

/// What serves a guest's traps.
pub trait Host {
    /// Serves a trap that is not built in. If this returns a fault, the backend adds the frames
    /// of the current call to its backtrace.
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError>;

    /// How many argument words the trap reads.
    fn arity(&self, number: TrapNumber) -> usize;

    /// Hears that a built-in trap has run, if the program is observable.
    fn builtin(
        &mut self,
        _machine: &dyn Machine,
        _number: TrapNumber,
        _arguments: &[i32],
        _result: Result<i32, &Fault>,
    ) {
    }

    /// Takes the sample that [`Signal::request_sample`](crate::Signal::request_sample) asked for.
    fn sample(&mut self, _machine: &dyn Machine) {}

    /// Hears that the reference machine is about to execute an instruction, if the program is
    /// observable. A break interrupts the call.
    fn step(&mut self, _step: Step<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Comes before each [`step`](Self::step), and may have the reference machine, which this is,
    /// execute instructions that the host need not hear of.
    #[doc(hidden)]
    fn lead(&mut self, _machine: &mut dyn Any) -> Result<(), CallError> {
        Ok(())
    }

    /// Hears, on the same terms, that an instruction has failed. Its function is still active.
    fn step_failed(&mut self, _step: Step<'_>, _error: &CallError) {}

    /// A table that does all that this host does, for a backend to call straight into.
    #[doc(hidden)]
    fn routed(&mut self) -> Option<Routed<'_>> {
        None
    }
}
