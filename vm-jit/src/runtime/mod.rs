//! What generated code runs on. All of the JIT's `unsafe` is here, but for making code executable.

mod helpers;
mod machine;
mod retreats;
mod stack;
mod tiers;

pub(crate) use helpers::address_of;
pub use machine::Jit;
