//! The reference interpreter: safe Rust, meant to be read as the specification.
//!
//! - `execute.rs` says what each opcode computes.
//! - `calls.rs` says what entering, leaving and calling do.
//! - `steps.rs` gives each operand a register, so that pushes take no time.
//!
//! It shares nothing with the JIT but `qvm-core`, so that it can judge it.

#![forbid(unsafe_code)]

mod calls;
mod execute;
mod steps;

use calls::Activation;
use qvm_core::{
    Address, Arguments, Backtrace, CallError, FaultKind, GuestMemory, Host, InstructionIndex,
    Machine, Memory, MemoryMut, Signal, rules,
};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{io, sync::Arc};
pub use steps::Code;

/// An instance of a program, run by interpretation.
pub struct Interpreter {
    code: Arc<Code>,
    memory: GuestMemory,
    fuel: u64,
    stack_pointer: u32,
    /// How many calls of `vmMain` are active.
    entries: u32,
    activations: Vec<Activation>,
    /// The operands and private slots of every activation.
    registers: Vec<u32>,

    /// For each word of memory, the instruction that last wrote it, or 0. Empty unless asked for.
    writers: Vec<u32>,
}

impl Interpreter {
    /// A new instance. It fails only if the system refuses the memory.
    pub fn new(code: Arc<Code>) -> io::Result<Self> {
        Ok(Self {
            memory: GuestMemory::new(&code.program, 0)?,
            fuel: rules::MAX_FUEL,
            stack_pointer: code.program.memory_size(),
            entries: 0,
            activations: Vec::new(),
            registers: Vec::new(),

            writers: Vec::new(),
            code,
        })
    }

    /// Puts memory back as it was when new.
    pub fn reset(&mut self) {
        self.memory.reset(&self.code.program);
    }

    /// The way to interrupt or sample it from another thread.
    pub fn signal(&self) -> &Signal {
        self.memory.signal()
    }

    /// Starts noting which instruction writes each word, for [`last_writer`](Self::last_writer).
    pub fn track_writers(&mut self) {
        self.writers = vec![0; self.memory.view().all().len() / 4];
    }

    /// The instruction that last wrote the word holding `address`.
    pub fn last_writer(&self, address: Address) -> Option<InstructionIndex> {
        self.writers
            .get(address.0 as usize / 4)
            .filter(|&&at| at != 0)
            .map(|&at| InstructionIndex(at))
    }

    fn add_frames(&self, backtrace: &mut Backtrace, outermost: usize) {
        for activation in self.activations[outermost..].iter().rev() {
            backtrace.push(&self.code.program, activation.at);
        }
    }
}

impl Machine for Interpreter {
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        let code = Arc::clone(&self.code);
        if self.entries > code.program.config().limits.reentries {
            return Err(FaultKind::Reentry.into());
        }
        let (outer, stack_pointer) = (self.activations.len(), self.stack_pointer);
        self.entries += 1;
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run(&code, host, arguments)));
        let outcome = outcome.map(|mut result| {
            if let Err(CallError::Fault(fault)) = &mut result {
                self.add_frames(fault.backtrace_mut(), outer);
            }
            result
        });
        self.entries -= 1;
        self.activations.truncate(outer);
        self.stack_pointer = stack_pointer;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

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
