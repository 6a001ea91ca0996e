//! What generated code runs on. All of the JIT's `unsafe` is here.

mod code_memory;
mod helpers;
mod layout;
mod machine;
mod stack;
mod sys;
mod tiers;

pub(crate) use code_memory::CodeMemory;
pub(crate) use helpers::{Helper, Raise, maths_function};
pub(crate) use layout::{Context, Cursor, Links, Mark, TrapSite, UnitId, native_frame_limit};
pub use machine::Jit;
