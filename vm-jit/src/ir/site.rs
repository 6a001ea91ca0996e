//! Where generated code is, in the guest's terms.

use super::ids::SiteId;
use qvm_core::{FunctionIndex, InstructionIndex};
use serde::{Deserialize, Serialize};

/// An instruction at which generated code can call out, and the inlined calls that led to it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    pub function: FunctionIndex,
    pub at: InstructionIndex,
    pub caller: Option<SiteId>,
    /// How many inlined calls are active.
    pub depth: u32,
    /// The stack pointer here, relative to the compiled function's own.
    pub stack: i32,
}
