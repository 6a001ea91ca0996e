//! Runs Quake 3 virtual machine (QVM) modules: fast, with the same results on every backend and
//! CPU, and without letting a module harm its host.
//!
//! A [`Module`] is verified code, shared by any number of threads. An [`Instance`] adds guest
//! memory and your own state. A [`TrapTable`] says what the guest can ask of you.
//!
//! ```
//! use qvm_runtime::{Address, Caller, Instance, Module, TrapNumber, TrapTable};
//!
//! # let file = qvm_runtime::text::assemble(r#"ENTER 12
//! # CONST hi
//! # ARG 8
//! # CONST trap(0)
//! # CALL
//! # LEAVE 12
//! # .lit
//! # hi: .string "hello""#)?.encode();
//! let module = Module::new(&file)?;
//!
//! let mut traps = TrapTable::new();
//! traps.bind(TrapNumber(0), "print", |caller: &mut Caller<Vec<u8>>, text: Address| {
//!     let (memory, log) = caller.parts();
//!     log.extend(memory.as_ref().string(text)?);
//!     Ok(())
//! });
//!
//! let mut instance = Instance::new(&module, &traps, Vec::new())?;
//! instance.call(0, &[])?;
//! assert_eq!(instance.state(), b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to go next
//!
//! | To | See |
//! |---|---|
//! | Serve a game's standard traps with typed services | [`traps`] |
//! | Run the modules of an engine with other trap numbers or structs | [`traps::Description`] |
//! | Call the guest again from a trap | [`Caller::call`] |
//! | Choose a backend, a frame model or limits | [`Config`] |
//! | Keep compiled code for the next start | [`CodeCache`] |
//! | Stop a guest that runs too long | [`Instance::set_fuel`], [`Instance::set_timeout`], [`InterruptHandle`] |
//! | Restart a map, or save and restore one | [`Instance::reset`], [`Instance::snapshot`] |
//! | Go back some frames, cheaply | [`Instance::checkpoint`], [`Config::rollback`] |
//! | Check the JIT against the interpreter | [`Backend::Lockstep`] |
//! | Repeat a run without its engine | [`Instance::record`], [`Replay`] |
//! | Keep only its last minutes, in case of a crash | [`Instance::start_flight_recorder`] |
//! | Trace or profile | [`Observer`] |
//!
//! # Errors
//!
//! A refused file is a [`LoadError`]. A call fails with a [`CallError`], which is either the
//! guest's [`Fault`], with its backtrace, or your own [`HostError`]. After either, the instance
//! can be inspected, reset and used again. A panic in a trap reaches you as a panic.
//!
//! The runtime installs no signal handlers. Its only global state is the dialects that have been
//! described, which never change.

#![forbid(unsafe_code)]
// Lockstep shares the tape with recordings, but reads only some of it.
#![cfg_attr(not(feature = "storage"), allow(dead_code))]

mod cache;
mod config;
mod engine;
mod error;
mod exclusive;
mod idle;
mod instance;
mod interrupt;
mod module;
mod observer;
mod recording;
mod rollback;
mod runner;
mod stock;
mod watchdog;

pub use cache::{CacheEntry, CodeCache};
pub use config::{Backend, Compilation, Config, Listing, Optimisation};
pub use error::{CompileError, InstanceError};
pub use instance::Instance;
pub use interrupt::{InterruptHandle, Sampler};
pub use module::Module;
pub use observer::{Guest, Observer};
pub use qvm_core::{
    Accesses, Activation, Address, Backtrace, Bounds, Builtin, Builtins, CallError, EngineRules,
    Fault, FaultKind, FloatToInt, Frame, FrameModel, HostError, InstructionIndex, Limits,
    LoadError, Memory, MemoryMut, MemsetResult, NanBranches, Position, Refusal, Step, TrapNumber,
    UnknownName, text,
};
#[doc(hidden)]
pub use qvm_core::{direct, gate, named_choices};
#[doc(hidden)]
pub use qvm_reference::Reference;
pub use qvm_syscalls as traps;
pub use qvm_syscalls::{Caller, TrapTable};
pub use recording::tape::{Difference, Mismatch};
#[cfg(feature = "storage")]
#[doc(hidden)]
pub use recording::timeline;
#[cfg(feature = "storage")]
pub use recording::{FLIGHT_BYTES, RECORDING_MIB};
#[cfg(feature = "storage")]
pub use recording::{
    replay::{RecordedFault, Replay, ReplayError, ReplayReport},
    snapshot::Snapshot,
    stored::StorageError,
};
pub use rollback::Checkpoint;
#[doc(hidden)]
pub use stock::StockVm;
