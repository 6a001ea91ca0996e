//! What the JIT may take under a cap on memory, such as `ulimit -v`.
//!
//! Rust aborts when an allocation fails, and the interpreter needs next to nothing. So the JIT
//! looks before it takes memory, and does without if that would leave the host too little.

use qvm_core::fork::PerProcess;
use qvm_core::{Program, memory_left};
use std::sync::{Mutex, PoisonError};

/// A thread's stack, and the most that glibc maps while it makes the thread a heap of its own.
const THREAD_BYTES: u64 = 132 << 20;

/// An instance's native stack and tables, the first room for code, and some compiling.
const INSTANCE_BYTES: u64 = 32 << 20;

/// How much of a cap the JIT leaves to the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub enum Ration {
    /// The host has asked for compiled code, and gets it wherever it fits.
    #[default]
    Ample,
    /// The host has not, and is left enough for whatever it is yet to load.
    Sparing,
}

impl Ration {
    /// How many bytes the JIT may take now, or `None` if there is no cap.
    fn spare_bytes(self) -> Option<u64> {
        let left_to_host = match self {
            Self::Ample => 16 << 20,
            Self::Sparing => 256 << 20,
        };
        Some(memory_left()?.saturating_sub(left_to_host))
    }

    fn allows(self, bytes: u64) -> bool {
        self.spare_bytes().is_none_or(|spare| spare >= bytes)
    }

    /// Whether there is room to run one more instance of a program as native code.
    pub fn allows_instance(self, program: &Program) -> bool {
        self.allows(u64::from(program.memory_size()) + INSTANCE_BYTES)
    }

    pub(crate) fn allows_thread(self) -> bool {
        self.allows(THREAD_BYTES + INSTANCE_BYTES)
    }

    pub(crate) fn is_capped(self) -> bool {
        self.spare_bytes().is_some()
    }

    /// Tells `compile` how many bytes it may take. Under a cap, compilations take turns, so that no
    /// two count on the same bytes.
    pub(crate) fn share<T>(self, compile: impl FnOnce(u64) -> T) -> T {
        static TURN: PerProcess<Mutex<()>> = PerProcess::new();
        if !self.is_capped() {
            return compile(u64::MAX);
        }
        let turn = TURN.get();
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        compile(self.spare_bytes().unwrap_or(u64::MAX))
    }
}
