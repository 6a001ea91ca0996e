//! Shows a call that was interrupted when it was recorded.
//!
//! Such a call cannot be repeated, but its tape has the memory that it left and its backtrace.
//! The places of the frames follow from their sizes. Operands and private slots are lost.

use qvm_core::{
    Activation, Address, Arguments, Backtrace, CallError, FaultKind, Host, InstructionIndex,
    Machine, Memory, MemoryMut, Opcode, Program, Step, Stepping, rules,
};

/// A guest as it was when it was interrupted.
pub struct Halted<'a> {
    program: &'a Program,
    machine: &'a mut dyn Machine,
    /// The innermost last.
    activations: Vec<Activation<'static>>,
}

impl<'a> Halted<'a> {
    /// `None` if the backtrace is empty, or is not of this program.
    pub(super) fn new(
        program: &'a Program,
        machine: &'a mut dyn Machine,
        backtrace: &[u32],
    ) -> Option<Self> {
        let mut activations = Vec::<Activation<'_>>::new();
        let mut stack_pointer = program.memory_size();
        for at in backtrace.iter().rev().copied().map(InstructionIndex) {
            program.nodes().get(at.index())?;
            let function = program.function_containing(at)?;
            let caller = activations.last();
            if caller.is_none_or(|caller| calls_trap(program, caller.at)) {
                stack_pointer = stack_pointer.checked_sub(rules::ENTRY_BYTES)?;
            }
            activations.push(Activation {
                function,
                at,
                callers_frame: Address(stack_pointer),
                operands: &[],
                private: &[],
            });
            stack_pointer = stack_pointer.checked_sub(program.function(function).frame)?;
        }
        (!activations.is_empty()).then_some(Self {
            program,
            machine,
            activations,
        })
    }

    /// The guest at the instruction where it was stopped.
    pub fn step(&self) -> Step<'_> {
        Step(self)
    }
}

/// Whether the CALL at `at` names a trap, so that a function inside it is a nested `vmMain`.
fn calls_trap(program: &Program, at: InstructionIndex) -> bool {
    let target = program.nodes()[..at.index()].last();
    target.is_some_and(|target| target.opcode == Opcode::Const && target.operand < 0)
}

impl Stepping for Halted<'_> {
    fn program(&self) -> &Program {
        self.program
    }

    fn depth(&self) -> usize {
        self.activations.len()
    }

    fn activation(&self, distance: usize) -> Option<Activation<'_>> {
        self.activations.iter().nth_back(distance).copied()
    }
}

impl Machine for Halted<'_> {
    fn call(&mut self, _: &mut dyn Host, _: &Arguments) -> Result<i32, CallError> {
        Err(FaultKind::Interrupted.into())
    }

    fn memory(&self) -> Memory<'_> {
        self.machine.memory()
    }

    fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.machine.memory_mut()
    }

    fn fuel(&self) -> u64 {
        self.machine.fuel()
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.machine.set_fuel(fuel);
    }

    fn backtrace(&self) -> Backtrace {
        let mut backtrace = Backtrace::default();
        for activation in self.activations.iter().rev() {
            backtrace.push(self.program, activation.at);
        }
        backtrace
    }
}
