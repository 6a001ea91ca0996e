//! What generated code runs on. All of the JIT's `unsafe` is here, but for making code executable.

mod helpers;
mod machine;
mod retreats;
mod shims;
mod stack;
mod tiers;
mod words;

pub use machine::Jit;
pub(crate) use shims::address_of;
