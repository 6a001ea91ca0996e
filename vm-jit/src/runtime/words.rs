//! Reads a helper's parameters from the words that generated code has passed.

use crate::helper::Raise;
use qvm_core::{Address, FunctionIndex, InstructionIndex, rules};

/// The most words after the cursor: a call's target, and its arguments.
const MAX_WORDS: usize = 1 + rules::VALUE_ARGUMENTS;

/// What generated code passes after the cursor. Those that it leaves out may be anything.
pub(super) struct Words {
    all: [u32; MAX_WORDS],
    taken: usize,
}

impl Words {
    #[inline(always)]
    pub fn new(all: [u32; MAX_WORDS]) -> Self {
        Self { all, taken: 0 }
    }

    #[inline(always)]
    fn take(&mut self) -> u32 {
        let word = self.all[self.taken];
        self.taken += 1;
        word
    }
}

/// A type that a helper can take.
pub(super) trait Parameter {
    /// Takes as many words as it needs.
    fn read(words: &mut Words) -> Self;
}

impl<const N: usize> Parameter for [u32; N] {
    #[inline(always)]
    fn read(words: &mut Words) -> Self {
        std::array::from_fn(|_| words.take())
    }
}

macro_rules! from_one_word {
    ($($type:ty: $convert:expr;)*) => {$(
        impl Parameter for $type {
            #[inline(always)]
            fn read(words: &mut Words) -> Self {
                $convert(words.take())
            }
        }
    )*};
}

from_one_word! {
    u32: std::convert::identity;
    i32: u32::cast_signed;
    Address: Address;
    FunctionIndex: FunctionIndex;
    InstructionIndex: InstructionIndex;
    Raise: Raise::from_word;
}
