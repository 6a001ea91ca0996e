//! A handler's view of the guest that called it.

use super::abi::Gate;
use crate::memory::RawMemory;
use crate::{Address, Machine, Memory, MemoryMut, TrapCall, rules};
use std::array;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A guest that waits for a trap's result.
pub struct Paused<'a> {
    way: Way<'a>,
    call: TrapCall,
    first_argument: i32,
    machine: PhantomData<&'a mut ()>,
}

/// How a trap came. Each of a handler's two functions knows, so the test compiles away.
#[derive(Clone, Copy)]
enum Way<'a> {
    /// From generated code.
    Gate(&'a Gate),
    /// From [`Host::trap`](crate::Host::trap). Only the machine may give out memory, as it may be
    /// journalling what is written. A `&mut` would keep `'a` from being shortened.
    Machine(NonNull<dyn Machine + 'a>),
}

impl<'a> Paused<'a> {
    /// The guest behind a gate.
    ///
    /// # Safety
    /// The gate must be valid, as [`Gate::new`] describes, and its machine is lent for `'a`.
    #[inline(always)]
    pub(super) unsafe fn at_gate(gate: &'a Gate, call: TrapCall, first_argument: i32) -> Self {
        Self {
            way: Way::Gate(gate),
            call,
            first_argument,
            machine: PhantomData,
        }
    }

    /// The guest that a machine runs.
    #[inline(always)]
    pub(super) fn on_machine(
        machine: &'a mut dyn Machine,
        call: TrapCall,
        first_argument: i32,
    ) -> Self {
        Self {
            way: Way::Machine(NonNull::from(machine)),
            call,
            first_argument,
            machine: PhantomData,
        }
    }

    /// The trap being served.
    #[inline(always)]
    pub fn call(&self) -> TrapCall {
        self.call
    }

    /// The same guest, for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Paused<'_> {
        Paused { ..*self }
    }

    #[inline(always)]
    fn machine_pointer(&self) -> *mut (dyn Machine + 'a) {
        match self.way {
            Way::Gate(gate) => gate.machine,
            Way::Machine(machine) => machine.as_ptr(),
        }
    }

    /// The machine that runs the guest.
    #[inline(always)]
    pub fn machine(&self) -> &dyn Machine {
        // SAFETY: Either way, the machine is lent to the trap.
        unsafe { &*self.machine_pointer() }
    }

    /// The same, to call the guest again.
    #[inline(always)]
    pub fn machine_mut(&mut self) -> &mut dyn Machine {
        // SAFETY: As in `machine`, and `&mut self` makes the borrow unique.
        unsafe { &mut *self.machine_pointer() }
    }

    /// Guest memory.
    #[inline(always)]
    pub fn memory(&self) -> Memory<'_> {
        let Way::Gate(gate) = self.way else {
            return self.machine().memory();
        };
        // SAFETY: The gate is valid, and its bytes are borrowed as the machine would be.
        unsafe { gate.memory() }
    }

    /// Guest memory, for writing.
    #[inline(always)]
    pub fn memory_mut(&mut self) -> MemoryMut<'_> {
        let Way::Gate(gate) = self.way else {
            return self.machine_mut().memory_mut();
        };
        // SAFETY: As in `memory`, and `&mut self` makes the borrow unique.
        unsafe { gate.memory.view_mut() }
    }

    /// The first `N` argument words, for a handler that has not yet written guest memory.
    #[inline(always)]
    pub fn fresh_arguments<const N: usize>(&self) -> [i32; N] {
        if N <= 1 {
            return [self.first_argument; N];
        }
        let Way::Gate(gate) = self.way else {
            return self.arguments_from_machine();
        };
        let RawMemory { base, length, .. } = gate.memory;
        let start = self.call.arguments.0 as usize;
        let end = start as u64 + (4 * N + rules::PADDING_BYTES) as u64;
        if end > length as u64 || !start.is_multiple_of(4) {
            return self.arguments_from_machine();
        }
        // SAFETY: The words are aligned and lie within memory. They are read one at a time, as a
        // wider load would wait for the stores that have just made them.
        let read =
            |word: usize| unsafe { base.add(start + 4 * word).cast::<i32>().read_volatile() };
        array::from_fn(|word| {
            if word == 0 {
                self.first_argument
            } else {
                read(word)
            }
        })
    }

    #[inline(always)]
    fn arguments_from_machine<const N: usize>(&self) -> [i32; N] {
        #[cold]
        #[inline(never)]
        fn read<const N: usize>(machine: &dyn Machine, at: Address) -> [i32; N] {
            machine.memory().words(at)
        }
        read(self.machine(), self.call.arguments)
    }
}
