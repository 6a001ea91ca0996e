//! What a host can ask of the machine.

use super::{Reference, Then};
use qvm_core::{
    Activation, Arguments, Backtrace, CallError, FaultKind, FloatMode, GuestMemory, Host, Machine,
    Memory, MemoryMut, Program, Signal, Step, Stepping, call_in_default_mode, rules,
};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{io, sync::Arc};

impl Reference {
    /// A new instance. It fails only if the system refuses the memory.
    pub fn new(program: Arc<Program>) -> io::Result<Self> {
        Ok(Self {
            memory: GuestMemory::new(&program, 0)?,
            fuel: rules::MAX_FUEL,
            stack_pointer: program.memory_size(),
            activations: Vec::new(),
            entries: 0,
            has_made_nan: false,
            program,
        })
    }

    /// Puts memory back as it was when new.
    pub fn reset(&mut self) {
        self.memory.reset(&self.program);
    }

    /// The way to interrupt or sample it from another thread.
    pub fn signal(&self) -> &Signal {
        self.memory.signal()
    }

    /// Whether arithmetic or a maths trap has ever given a NaN. Until then, backends agree even
    /// without canonical NaNs.
    pub fn has_made_nan(&self) -> bool {
        self.has_made_nan
    }

    /// Executes an instruction, and lets the host watch if the program is observable.
    pub(super) fn execute_observed(&mut self, host: &mut dyn Host) -> Result<Then, CallError> {
        let is_observable = self.config().observable;
        if is_observable {
            host.lead(self)?;
            if host.step(Step(self)).is_break() {
                return Err(FaultKind::Interrupted.into());
            }
        }
        let node = self.next_instruction();
        let outcome = self.execute(node, host);
        if is_observable && let Err(error) = &outcome {
            host.step_failed(Step(self), error);
        }
        outcome
    }

    /// Adds the active functions but for the `outer` ones, the innermost first.
    fn add_frames(&self, backtrace: &mut Backtrace, outer: usize) {
        for activation in self.activations[outer..].iter().rev() {
            backtrace.push(&self.program, activation.at);
        }
    }
}

impl Machine for Reference {
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        if !FloatMode::current().is_default() {
            return call_in_default_mode(self, host, arguments);
        }
        if self.entries > self.config().limits.reentries {
            return Err(FaultKind::Reentry.into());
        }
        let (outer, stack_pointer) = (self.activations.len(), self.stack_pointer);
        self.entries += 1;
        // However the call ends, even by a panic in a trap, the machine can be used again.
        let mut outcome = catch_unwind(AssertUnwindSafe(|| self.run(host, arguments)));
        if let Ok(Err(CallError::Fault(fault))) = &mut outcome {
            self.add_frames(fault.backtrace_mut(), outer);
        }
        self.entries -= 1;
        self.activations.truncate(outer);
        self.stack_pointer = stack_pointer;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    #[inline(always)]
    fn memory(&self) -> Memory<'_> {
        self.memory.view()
    }

    fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.memory.view_mut()
    }

    fn fuel(&self) -> u64 {
        self.fuel
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.fuel = fuel.min(rules::MAX_FUEL);
    }

    fn backtrace(&self) -> Backtrace {
        let mut backtrace = Backtrace::default();
        self.add_frames(&mut backtrace, 0);
        backtrace
    }
}

impl Stepping for Reference {
    #[inline(always)]
    fn program(&self) -> &Program {
        &self.program
    }

    #[inline(always)]
    fn depth(&self) -> usize {
        self.activations.len()
    }

    #[inline(always)]
    fn activation(&self, distance: usize) -> Option<Activation<'_>> {
        let activation = self.activations.iter().nth_back(distance)?;
        Some(Activation {
            function: activation.function,
            at: activation.at,
            callers_frame: activation.callers_frame,
            operands: &activation.operands,
            private: &activation.private,
        })
    }
}
