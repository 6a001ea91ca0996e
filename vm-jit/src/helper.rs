//! The runtime's functions, as generated code knows them.

/// A function that generated code can call with the cursor and up to five words.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Helper {
    /// Takes a function's calls until an instance has linked its code.
    Unlinked,
    /// Takes a call for which generated code may lack stack or depth. The interpreter raises the
    /// fault, if there is one.
    Interpret,
    /// Takes the rest of a call, from the retreat that the context names.
    Resume,
    /// A call of anything but a function, or of a trap that has no place in the table.
    Elsewhere,
    Memset,
    Memcpy,
    Strncpy,
    /// Answers a request from another thread.
    Poll,
    /// Checks the target of an open jump.
    CheckJump,
    /// Ends the call with a [`Raise`].
    Abandon,
}

/// Gives the address of each helper.
pub(crate) type HelperAddresses = fn(Helper) -> usize;

/// The faults that generated code finds by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Raise {
    DivisionByZero,
    OutOfBounds,
    OutOfFuel,
    Interrupted,
}

impl Raise {
    /// In the order of their discriminants, which is how generated code names them.
    pub const ALL: [Self; 4] = [
        Self::DivisionByZero,
        Self::OutOfBounds,
        Self::OutOfFuel,
        Self::Interrupted,
    ];
}
