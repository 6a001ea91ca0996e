//! The fast portable interpreter, in safe Rust. It is also the JIT's first tier. Embedders use
//! `qvm-runtime`.
//!
//! - `translate.rs` turns instructions into `steps.rs`'s steps, so that pushes and locals take none.
//! - `operation.rs` lists what a step can do.
//! - `execute.rs` runs one function's steps.
//! - `calls.rs` enters, leaves and calls functions, and charges fuel.
//! - `profile.rs` notes what a function does, for the JIT, and `record.rs` carries that to another run.
//! - `thread.rs` holds the active functions, and lets its owner take over hot ones.
//! - `tripwire.rs` notices changes for the debugger's watchpoints.

#![forbid(unsafe_code)]

mod calls;
mod code;
mod execute;
mod operation;
mod profile;
mod record;
mod registers;
mod steps;
mod tally;
mod thread;
mod translate;
mod tripwire;

/// What the JIT needs to interpret the code that is not hot. It may change in any release.
#[doc(hidden)]
pub mod tier {
    pub use crate::calls::{interpret, resume};
    pub use crate::profile::Profile;
    pub use crate::record::Record;
    pub use crate::tally::{Favourite, Outcomes, Reach};
    pub use crate::thread::{Call, Meter, Owner, Parts, Position, Thread};
}

#[doc(hidden)]
pub use code::Code;
use qvm_core::{
    Address, Arguments, Backtrace, CallError, FaultKind, FloatMode, GuestMemory, Host,
    InstructionIndex, Machine, Memory, MemoryMut, Signal, call_in_default_mode, rules,
};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{io, ops::Range, sync::Arc};
use thread::{Call, Owner, Parts, Position, Thread};
use tripwire::Tripwire;

/// An instance of a program, run by interpretation.
#[doc(hidden)]
pub struct Interpreter {
    code: Arc<Code>,
    memory: GuestMemory,
    fuel: u64,
    /// How many calls of `vmMain` are active.
    entries: u32,
    thread: Thread,
}

impl Interpreter {
    /// A new instance. It fails only if the system refuses the memory.
    pub fn new(code: Arc<Code>) -> io::Result<Self> {
        Ok(Self {
            memory: GuestMemory::new(&code.program, 0)?,
            fuel: rules::MAX_FUEL,
            entries: 0,
            thread: Thread::default(),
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
        self.thread.writers = vec![0; self.memory.view().all().len() / 4];
    }

    /// Starts looking out for any change to these bytes, in place of earlier ones.
    pub fn lay_tripwire(&mut self, ranges: &[Range<usize>]) {
        self.thread.tripwire = Tripwire::over(ranges, self.memory.view().all());
    }

    /// Whether they have changed at any time since.
    pub fn is_tripped(&mut self) -> bool {
        self.thread.tripwire.look(self.memory.view().all())
    }

    /// The instruction that last wrote the word holding `address`.
    pub fn last_writer(&self, address: Address) -> Option<InstructionIndex> {
        let writer = *self.thread.writers.get(address.0 as usize / 4)?;
        (writer != 0).then_some(InstructionIndex(writer))
    }
}

/// Keeps [`Owner`] off the public type.
struct Alone<'a>(&'a mut Interpreter);

impl Owner for Alone<'_> {
    const TAKES_HOT_CODE: bool = false;

    #[inline(always)]
    fn machine(&mut self) -> &mut dyn Machine {
        self.0
    }

    #[inline(always)]
    fn parts(&mut self) -> Parts<'_> {
        Parts {
            thread: &mut self.0.thread,
            memory: &mut self.0.memory,
            fuel: &mut self.0.fuel,
        }
    }
}

impl Machine for Interpreter {
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        if !FloatMode::current().is_default() {
            return call_in_default_mode(self, host, arguments);
        }
        let code = Arc::clone(&self.code);
        let program = &*code.program;
        if self.entries > program.config().limits.reentries {
            return Err(FaultKind::Reentry.into());
        }
        let outer = self.thread.position();
        let position = outer.unwrap_or(Position::outermost(program));
        let call = Call::of_main(program, &mut self.memory, position, arguments)?;
        self.thread.tripwire.look(self.memory.view().all());

        let depth = self.thread.depth();
        self.entries += 1;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            calls::interpret(Alone(self), &code, host, call)
        }));
        self.entries -= 1;
        self.thread.unwind_to(depth);
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic));
        result.map(u32::cast_signed)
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
        let all = 0..self.thread.depth();
        self.thread
            .add_frames(&self.code.program, all, &mut backtrace);
        backtrace
    }
}
