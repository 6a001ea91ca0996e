//! The runtime's functions, as generated code knows them.

use qvm_core::Builtin;

/// A function that generated code can call with the cursor and up to five words.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Helper {
    /// Stands in for a function until an instance has linked its optimised code.
    Optimised,
    /// The same for its frugal code.
    Frugal,
    /// Takes a call for which frugal code finds no stack or depth. The interpreter raises the
    /// fault or, if it is only the native stack that has run short, goes on without it.
    Interpret,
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
    BadJump,
    OutOfBounds,
    OutOfFuel,
    Interrupted,
}

impl Raise {
    /// In the order of their discriminants, which is how generated code names them.
    pub const ALL: [Self; 5] = [
        Self::DivisionByZero,
        Self::BadJump,
        Self::OutOfBounds,
        Self::OutOfFuel,
        Self::Interrupted,
    ];
}

/// The address of a function `(f32, f32) -> f32` for a maths built-in.
pub(crate) fn maths_function(builtin: Builtin) -> usize {
    extern "C" fn maths<const BUILTIN: usize>(a: f32, b: f32) -> f32 {
        f32::from_bits(Builtin::ALL[BUILTIN].maths(a, b).unwrap_or_default())
    }
    let function: extern "C" fn(f32, f32) -> f32 = match builtin {
        Builtin::Sin => maths::<{ Builtin::Sin as usize }>,
        Builtin::Cos => maths::<{ Builtin::Cos as usize }>,
        Builtin::Atan2 => maths::<{ Builtin::Atan2 as usize }>,
        Builtin::Floor => maths::<{ Builtin::Floor as usize }>,
        Builtin::Ceil => maths::<{ Builtin::Ceil as usize }>,
        _ => maths::<{ Builtin::Acos as usize }>,
    };
    function as usize
}
