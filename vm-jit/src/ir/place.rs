//! Addresses in guest memory.

use super::ids::{CheckId, Value};
use std::ops::Range;

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Zero,
    /// The stack pointer.
    Frame,
    /// The word that this [check](super::Op::Check) has passed.
    Checked(CheckId),
}

impl Anchor {
    pub fn check(self) -> Option<CheckId> {
        match self {
            Self::Checked(check) => Some(check),
            Self::Zero | Self::Frame => None,
        }
    }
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

    /// The values that its address is made of.
    #[inline]
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let check = match &mut self.anchor {
            Anchor::Checked(CheckId(check)) => Some(check),
            Anchor::Zero | Anchor::Frame => None,
        };
        check.into_iter().chain(&mut self.index)
    }

    /// The offsets from its anchor that it can touch, if it is proved.
    pub fn span(self) -> Option<Range<i64>> {
        let start = i64::from(self.offset);
        let largest_index = i64::from(self.proved?);
        Some(start..start + largest_index + i64::from(self.bytes))
    }

    /// Whether it is at a constant distance from its anchor, and safe to touch wherever that is known.
    pub fn is_fixed(self) -> bool {
        self.index.is_none() && self.proved.is_some()
    }

    /// Whether it is a local, a parameter or an argument, of any width.
    pub fn is_frame_slot(self) -> bool {
        self.anchor == Anchor::Frame && self.is_fixed()
    }

    /// Whether both are proved, from one anchor, and share no byte.
    pub fn is_beside(self, other: Self) -> bool {
        let (Some(own), Some(others)) = (self.span(), other.span()) else {
            return false;
        };
        self.anchor == other.anchor && (own.end <= others.start || others.end <= own.start)
    }

    /// Whether both are the same bytes, however much is proved of either.
    pub fn is_same(self, other: Self) -> bool {
        self.offset == other.offset
            && self.index == other.index
            && self.anchor == other.anchor
            && self.bytes == other.bytes
    }
}

/// A mask of the lowest `bytes` bytes of a word.
pub(crate) fn low_bytes(bytes: u32) -> i32 {
    (u32::MAX >> (32 - 8 * bytes)) as i32
}
