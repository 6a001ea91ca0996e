//! Addresses in guest memory.

use super::ids::Value;

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Zero,
    /// The stack pointer.
    Frame,
    /// A register argument that entry has checked as a [`Pointer`].
    Parameter(u8),
}

/// What optimised code takes for granted about a register argument. Entry checks it, and hands
/// over to the frugal code if it is not so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pointer {
    /// This many bytes at that address lie within memory. 0 if it is not used as a pointer.
    pub extent: u32,
    /// Those bytes are outside the function's frame, parameters and inlined frames.
    pub outside_frame: bool,
}

/// A guest address: `anchor`, plus `index`, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub anchor: Anchor,
    pub index: Option<Value>,
    pub offset: i32,
    pub bytes: u32,
    /// The largest that `index` can be, if the optimiser holds that the access lies within memory.
    /// Then `index` is not negative, and the sum gets no mask. The checker has the last word.
    pub proved: Option<u32>,
}

impl Place {
    /// The address in a value, of which nothing is known.
    pub fn at(address: Value, bytes: u32) -> Self {
        Self {
            anchor: Anchor::Zero,
            index: Some(address),
            offset: 0,
            bytes,
            proved: None,
        }
    }

    /// Whether both are the same bytes, however much is proved of either.
    pub fn is_same(self, other: Self) -> bool {
        self.offset == other.offset
            && self.index == other.index
            && self.anchor == other.anchor
            && self.bytes == other.bytes
    }
}
