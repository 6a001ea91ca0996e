//! What the checker finds wrong.

use crate::ir::{Claim, Place, Value};
use qvm_core::TrapNumber;

/// Why a body was not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("its entry does not make sure of the stack that it uses")]
    Stack,
    #[error("{0:?} is not a sound check on every way to its accesses")]
    Pointer(Value),
    #[error("an access has a width that its code would not keep to")]
    Width,
    #[error("{0:?} may lie outside memory")]
    Access(Place),
    #[error("argument {1} of trap {0} may point outside memory")]
    TrapPointer(TrapNumber, usize),
    #[error("{0:?} does not follow")]
    Claim(Claim),
    #[error("its blocks and values are not in SSA form")]
    Malformed,
}
