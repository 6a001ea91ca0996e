//! An optimising JIT for QVM modules, on x86-64 Unix and Windows, and on aarch64 Unix. Elsewhere
//! this crate is empty.
//!
//! A function goes through `build` (bytecode to IR, inlining), `optimise` (SSA, forwarding,
//! bounds), `check` (masks) and `emit` (Cranelift), under the `compiler`. `tiering` decides
//! when, and keeps the result, which `runtime` runs. Embedders use `qvm-runtime`.

#![cfg(any(
    all(any(unix, windows), target_arch = "x86_64"),
    all(unix, target_arch = "aarch64")
))]
#![deny(unsafe_code)]

mod budget;
mod build;
mod check;
mod compiler;
mod emit;
mod helper;
mod ir;
mod layout;
mod lock;
mod optimise;
mod ration;
#[cfg(target_arch = "x86_64")]
mod relayout;
mod retreat;
#[allow(unsafe_code)]
mod runtime;
#[allow(unsafe_code)]
mod sys;
#[cfg(test)]
mod testing;
mod tiering;

use lock::lock;
use qvm_core::InstructionIndex;
#[doc(hidden)]
pub use ration::Ration;
#[doc(hidden)]
pub use runtime::Jit;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::{collections::BTreeMap, fmt::Display};
#[doc(hidden)]
pub use sys::Stack;
#[doc(hidden)]
pub use tiering::{Code, Shelf};

/// When functions are compiled, and on which thread.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// On another thread, once hot. Until then they are interpreted.
    Tiered,
    /// By [`Code::compile_all`], which the owner is to call. Code that keeps retreating is compiled
    /// again on another thread.
    Eager,
    /// When first called. The thread that wants code always compiles it.
    #[default]
    Lazy,
    /// For testing: at points drawn from this seed, without waiting for anything to get hot.
    Random(u64),
}

impl Mode {
    /// Whether functions run in the interpreter before they are compiled, and so have a profile.
    fn interprets_first(self) -> bool {
        matches!(self, Self::Tiered | Self::Random(_))
    }

    /// Whether a request for code goes to another thread.
    fn has_worker(self) -> bool {
        matches!(self, Self::Tiered | Self::Eager)
    }
}

/// How a program is compiled. None of it changes a result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Options {
    /// When functions are compiled.
    pub mode: Mode,
    /// Whether Cranelift checks its own work, and a function that the mask checker rejects is an
    /// error.
    pub verify: bool,
    /// Whether every function is compiled frugally, with no range analysis.
    pub only_frugal: bool,
    /// Whether x86-64 code stays as Cranelift made it.
    pub keep_layout: bool,
    /// Function names by ENTER, if the code is to be listed in `/tmp/perf-PID.map`.
    pub perf_map: Option<Arc<BTreeMap<InstructionIndex, String>>>,
    /// How much of a cap on memory is left to the host.
    pub ration: Ration,
    /// For testing: each retreat adds one to this.
    pub retreat_count: Option<Arc<AtomicU64>>,
}

/// A stage of compilation that can be listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Stage {
    /// The JIT's own IR, optimised.
    Ir,
    /// Cranelift's IR.
    Clif,
    /// Machine instructions.
    Machine,
}

/// No code could be made, for a reason that lies with the host rather than the module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot compile: {0}")]
#[doc(hidden)]
pub struct CompileError(String);

impl CompileError {
    fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}
