//! How a compilation ends early.

use crate::CompileError;
use crate::budget::OverBudget;

/// Why a function gets no code of some tier.
#[derive(Debug)]
pub(super) enum Stop {
    /// It is too large, or has the wrong shape.
    OverBudget,
    Failed(CompileError),
}

impl From<OverBudget> for Stop {
    fn from(_: OverBudget) -> Self {
        Self::OverBudget
    }
}

impl From<CompileError> for Stop {
    fn from(error: CompileError) -> Self {
        Self::Failed(error)
    }
}
