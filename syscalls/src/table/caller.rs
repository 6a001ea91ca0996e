//! What a trap gets to work with.

use super::{Dispatcher, TrapTable, entry_arguments};
use qvm_core::gate::Paused;
use qvm_core::{Address, Backtrace, CallError, Memory, MemoryMut, TrapNumber};

/// A trap's view of the instance that called it: guest memory, the embedder's state `S`, and a
/// way to call the guest again.
pub struct Caller<'a, S> {
    pub(crate) state: &'a mut S,
    pub(crate) table: &'a TrapTable<S>,
    pub(crate) guest: Paused<'a>,
}

impl<S> Caller<'_, S> {
    /// A copy to pass to a function that is not inlined, so that the original can stay in registers.
    #[doc(hidden)]
    #[inline(always)]
    pub fn reborrow(&mut self) -> Caller<'_, S> {
        Caller {
            state: self.state,
            table: self.table,
            guest: self.guest.reborrow(),
        }
    }

    /// The trap being served.
    #[inline(always)]
    pub fn trap(&self) -> TrapNumber {
        self.guest.call().number
    }

    /// One of the trap's argument words, counting from 0.
    #[inline(always)]
    pub fn argument(&self, index: usize) -> i32 {
        self.guest.call().argument(self.guest.memory(), index)
    }

    /// The first `N` of the trap's argument words.
    #[inline(always)]
    pub fn arguments<const N: usize>(&self) -> [i32; N] {
        self.memory().words(self.arguments_address())
    }

    /// The same, more quickly, for a handler that has not yet written guest memory.
    #[doc(hidden)]
    #[inline(always)]
    pub fn fresh_arguments<const N: usize>(&self) -> [i32; N] {
        self.guest.fresh_arguments()
    }

    /// Where the trap's argument words lie in guest memory.
    #[inline(always)]
    pub fn arguments_address(&self) -> Address {
        self.guest.call().arguments
    }

    /// The embedder's state.
    #[inline(always)]
    pub fn state(&self) -> &S {
        self.state
    }

    /// The embedder's state, for changing.
    #[inline(always)]
    pub fn state_mut(&mut self) -> &mut S {
        self.state
    }

    /// Guest memory.
    #[inline(always)]
    pub fn memory(&self) -> Memory<'_> {
        self.guest.memory()
    }

    /// Guest memory, for writing.
    #[inline(always)]
    pub fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.guest.memory_mut()
    }

    /// Guest memory and the embedder's state at once.
    #[inline(always)]
    pub fn parts(&mut self) -> (MemoryMut<'_>, &mut S) {
        (self.guest.memory_mut(), self.state)
    }

    /// Calls `vmMain` again, with a command and up to twelve arguments.
    #[inline]
    pub fn call(&mut self, command: i32, arguments: &[i32]) -> Result<i32, CallError> {
        let arguments = entry_arguments(command, arguments)?;
        self.guest
            .machine_mut()
            .call(&mut Dispatcher::new(self.table, self.state), &arguments)
    }

    /// The fuel left, which means nothing unless the module consumes any.
    #[doc(hidden)]
    pub fn fuel(&self) -> u64 {
        self.guest.machine().fuel()
    }

    /// The active guest functions.
    pub fn backtrace(&self) -> Backtrace {
        self.guest.machine().backtrace()
    }
}
