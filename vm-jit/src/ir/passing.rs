//! How a direct trap's pointers are kept within memory.

use qvm_core::direct::MAX_WORDS;

/// What the code does about one argument. The checker has the last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    /// Nothing, as it is no pointer.
    Number,
    /// Nothing, as it is a constant or a frame address, and all that it points to lies within memory.
    Proved,
    /// It tests that the word, taken as unsigned, is at most this.
    UpTo(u32),
    /// It tests that there is an element, and that the last ends within memory.
    Counted,
    /// It leaves every call to the trap's handler.
    Never,
}

/// Those of one call.
pub(crate) type Passings = [Passing; MAX_WORDS];
