//! What a trap gets to work with.

use crate::table::{Dispatcher, TrapTable, entry_arguments};
use qvm_core::{Address, Backtrace, CallError, Machine, Memory, MemoryMut, TrapCall, TrapNumber};

/// A trap's view of the instance that called it: guest memory, the embedder's state `S`, and a
/// way to call the guest again.
pub struct Caller<'a, S> {
    pub(crate) state: &'a mut S,
    pub(crate) table: &'a TrapTable<S>,
    pub(crate) machine: &'a mut dyn Machine,
    pub(crate) call: TrapCall,
}

impl<S> Caller<'_, S> {
    /// The trap being served.
    #[inline]
    pub fn trap(&self) -> TrapNumber {
        self.call.number
    }

    /// One of the trap's argument words, counting from 0.
    #[inline]
    pub fn argument(&self, index: usize) -> i32 {
        self.call.argument(self.machine.memory(), index)
    }

    /// The first `N` of the trap's argument words.
    #[inline]
    pub fn arguments<const N: usize>(&self) -> [i32; N] {
        self.machine.memory().words(self.call.arguments)
    }

    /// Where the trap's argument words lie in guest memory.
    #[inline]
    pub fn arguments_address(&self) -> Address {
        self.call.arguments
    }

    /// The embedder's state.
    #[inline]
    pub fn state(&self) -> &S {
        self.state
    }

    /// The embedder's state, for changing.
    #[inline]
    pub fn state_mut(&mut self) -> &mut S {
        self.state
    }

    /// Guest memory.
    #[inline]
    pub fn memory(&self) -> Memory<'_> {
        self.machine.memory()
    }

    /// Guest memory, for writing.
    #[inline]
    pub fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.machine.memory_mut()
    }

    /// Guest memory and the embedder's state at once.
    #[inline]
    pub fn parts(&mut self) -> (MemoryMut<'_>, &mut S) {
        (self.machine.memory_mut(), self.state)
    }

    /// Calls `vmMain` again, with a command and up to twelve arguments.
    pub fn call(&mut self, command: i32, arguments: &[i32]) -> Result<i32, CallError> {
        let arguments = entry_arguments(command, arguments)?;
        self.machine
            .call(&mut Dispatcher::new(self.table, self.state), &arguments)
    }

    /// The active guest functions.
    pub fn backtrace(&self) -> Backtrace {
        self.machine.backtrace()
    }
}
