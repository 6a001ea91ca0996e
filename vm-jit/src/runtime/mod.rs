//! What generated code runs on. All of the JIT's `unsafe` is here, but for making code executable.

mod helpers;
mod machine;
mod retreats;
mod shims;
mod stack;
mod tiers;
mod words;

use crate::Code;
pub use machine::Jit;
use std::{io, sync::Arc};

impl Jit {
    /// A new instance. It fails only if the system refuses the memory.
    pub fn new(code: Arc<Code>) -> io::Result<Self> {
        Self::with_helpers(code, shims::address_of)
    }
}
