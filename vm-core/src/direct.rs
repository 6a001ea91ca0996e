//! The traps that generated code may pass to a C engine by itself.
//!
//! It makes a few quick tests of a call's words. If they hold, the call is one that the trap's
//! handler would pass on unchanged. Any other call goes to the handler, which has the whole rule.

use crate::TrapNumber;
use std::collections::BTreeMap;

/// The most arguments that a direct trap has.
pub const MAX_WORDS: usize = 9;

/// How many spans a host can name for [`Allowed::ByHost`].
pub const HOST_SPANS: usize = 2;

/// The direct traps of a module. By default there are none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DirectTraps {
    /// Each has a number below [`ROUTED_TRAPS`](crate::gate::ROUTED_TRAPS).
    pub traps: BTreeMap<TrapNumber, DirectTrap>,
    /// Whether pointers become host addresses. Otherwise they are only checked.
    pub translates: bool,
}

/// What a call of one must satisfy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirectTrap {
    /// For each argument, what it points to, if it is a pointer.
    pub pointers: Vec<Option<Pointee>>,
    /// The tests of numbers.
    pub demands: Vec<Demand>,
}

/// What a pointer points to. All of it must lie within memory, with no masking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointee {
    /// How long it is.
    pub length: Length,
    /// Whether address 0 stands for the null pointer.
    pub is_nullable: bool,
}

/// The length of a [`Pointee`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// So many bytes.
    Fixed(u32),
    /// At least one element.
    Counted {
        /// The argument that counts them.
        count: usize,
        /// The size of each.
        element_bytes: u32,
    },
    /// Up to a NUL. The last byte of memory must be one, so that every string ends.
    String,
}

/// That a number lies in a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    /// The argument that is the number, or points to it.
    pub position: usize,
    /// The number's offset in what the argument points to.
    pub field: Option<u32>,
    /// Where it must lie.
    pub allowed: Allowed,
}

/// The span of a [`Demand`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    /// From 0 up to this.
    Below(u32),
    /// The host's span with this index, which is not known until the module runs.
    ByHost(usize),
}

/// Consecutive words. They may wrap around.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Span {
    /// The first.
    pub start: u32,
    /// How many there are.
    pub length: u32,
}
