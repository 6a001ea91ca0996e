//! The QVM format and its meaning.
//!
//! A module travels one way: bytes are decoded into an [`Image`], an image is verified and
//! analysed into a [`Program`], and a backend runs a program as a `Machine` that calls a
//! `Host`. Everything that two backends must agree on is decided here.
//!
//! Embedders use `qvm-runtime`, which re-exports what they need from this crate.

#![deny(unsafe_code)]

mod accesses;
mod analysis;
mod blocks;
mod builtin;
mod config;
#[doc(hidden)]
pub mod direct;
mod engine_rules;
mod fault;
mod image;
mod index;
mod load;
mod machine;
mod memory;
mod opcode;
mod program;
mod refusal;
pub mod rules;
mod sine;
#[allow(unsafe_code)]
mod sys;
pub mod text;

pub use accesses::Accesses;
pub use blocks::Blocks;
pub use builtin::{Builtin, Builtins};
pub use config::{Bounds, Config, FrameModel, Limits, UnknownName};
pub use engine_rules::{EngineRules, FloatToInt, MemsetResult, NanBranches};
pub use fault::{Backtrace, CallError, Fault, FaultKind, Frame, HostError};
pub use image::{Image, Instruction, Layout, Version};
pub use index::{Address, FunctionIndex, InstructionIndex, TrapNumber};
pub use memory::{Memory, MemoryMut};
pub use opcode::{Opcode, OperandKind};
pub use program::{Function, JumpTable, Meaning, Node, Parameter, PrivateSlot, Program};
pub use refusal::{LoadError, Position, Refusal};

// What the backends and the runtime share.
#[doc(hidden)]
pub use machine::{
    Activation, Arguments, Host, Machine, Step, Stepping, TrapCall, call_in_default_mode, gate,
};
#[doc(hidden)]
pub use memory::{CARD_BYTES, CARD_TABLE_GAP, Cards, GuestMemory, Journal, Signal};
#[doc(hidden)]
pub use sys::{FloatMode, Pages, QuietThread, fork, memory_left};
