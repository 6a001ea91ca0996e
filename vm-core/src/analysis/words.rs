//! Sets of argument words.

use crate::rules;
use std::ops::{BitOr, BitOrAssign};

/// Some of the first 64 argument words of a call. ARG's one-byte operand reaches 62 of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Words(u64);

impl Words {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);
    pub const CAPACITY: u32 = u64::BITS;

    /// The words before this one.
    pub const fn first(count: u32) -> Self {
        Self(!u64::MAX.unbounded_shl(count))
    }

    /// The word at an offset of the caller's frame, if there is one.
    pub fn word_at(offset: i64) -> Option<u32> {
        let word = u32::try_from(offset - i64::from(rules::FIRST_ARGUMENT)).ok()? / 4;
        (word < Self::CAPACITY).then_some(word)
    }

    pub fn insert(&mut self, word: u32) {
        self.0 |= 1 << word;
    }

    pub fn contains(self, word: u32) -> bool {
        (self.0 >> word) & 1 == 1
    }

    pub fn contains_all(self, other: Self) -> bool {
        other.without(self) == Self::NONE
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// How many words it holds.
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The word after the last that it holds.
    pub fn end(self) -> u32 {
        Self::CAPACITY - self.0.leading_zeros()
    }

    /// The first word from `start` on that it lacks.
    pub fn first_gap_from(self, start: u32) -> u32 {
        start + self.0.unbounded_shr(start).trailing_ones()
    }
}

impl BitOr for Words {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Words {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
