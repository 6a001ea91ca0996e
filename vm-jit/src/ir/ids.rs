//! The numbers by which the parts of a body refer to each other.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub(crate) struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An operation, and the word that it makes.
    Value
    /// A private slot, or an operand that outlives its block.
    Variable
    /// A basic block.
    BlockId
    /// A point at which generated code can call out.
    SiteId
    /// A point at which generated code can leave the rest of a call to the interpreter.
    CheckpointId
}

/// An operation that is to be a [check](super::Op::Check). The checker makes sure that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CheckId(pub Value);

impl CheckId {
    /// The word that has passed it.
    #[inline]
    pub fn value(self) -> Value {
        self.0
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}
