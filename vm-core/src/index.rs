//! The kinds of number that a module deals in.

use std::fmt;

/// An address in guest memory, as the guest wrote it: not yet masked or checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u32);

impl Address {
    /// The address `bytes` further on, wrapping at 32 bits.
    #[inline]
    #[must_use]
    pub fn offset(self, bytes: u32) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// Whether this is the null pointer.
    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

macro_rules! counted {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// The number, for indexing.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

counted! {
    /// The position of an instruction in its module. Branches and function pointers use these.
    InstructionIndex
}
counted! {
    /// The position of a function in its module. `vmMain` is 0.
    FunctionIndex
}
counted! {
    /// The number of a host service. The guest reaches trap `n` by calling address `-1 - n`.
    TrapNumber
}

impl TrapNumber {
    /// The trap that a call to `target` reaches, if the target is negative.
    #[inline]
    pub fn from_call_target(target: i32) -> Option<Self> {
        (target < 0).then_some(Self(!target as u32))
    }

    /// The address that the guest calls to reach this trap.
    #[inline]
    pub fn call_target(self) -> i32 {
        !self.0 as i32
    }
}
