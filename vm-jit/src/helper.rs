//! The runtime's functions, as generated code knows them.

use qvm_core::rules;

/// The arguments that a guest function takes in registers.
pub(crate) type Passed = [u32; rules::VALUE_ARGUMENTS];

/// The one list of helpers, which it gives to the macro `$define`.
///
/// Generated code passes a helper the cursor, and then its parameters as up to five words. It may
/// leave out the last ones if they will not be used. `runtime/helpers.rs` has a method of each
/// name, and `runtime/shims.rs` has the types in scope.
macro_rules! with_helpers {
    ($define:ident) => {
        $define! {
            /// Takes a function's calls until an instance has linked its code.
            Unlinked = unlinked(target: InstructionIndex, arguments: Passed);
            /// Takes a call for which generated code may lack stack or depth. The interpreter
            /// raises the fault, if there is one.
            Interpret = interpret(target: InstructionIndex, arguments: Passed);
            /// Takes the rest of a call, from the retreat that the context names.
            Resume = resume();
            /// A call of anything but a function, or of a trap that has no place in the table.
            Elsewhere = elsewhere(target: i32, arguments: [u32; 3]);
            Memset = memset(to: u32, byte: u32, length: u32);
            Memcpy = memcpy(to: u32, from: u32, length: u32);
            Strncpy = strncpy(to: u32, from: u32, length: u32);
            /// Answers a request from another thread.
            Poll = poll();
            /// Checks the target of an open jump.
            CheckJump = check_jump(
                target: InstructionIndex,
                from: InstructionIndex,
                function: FunctionIndex
            );
            /// Ends the call with a fault. Only one that is out of bounds has an address.
            Abandon = abandon(raise: Raise, address: Address);
        }
    };
}
pub(crate) use with_helpers;

macro_rules! define_names {
    ($($(#[$doc:meta])* $name:ident = $method:ident $parameters:tt;)*) => {
        /// A function of the runtime's that generated code can call.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Helper {
            $($(#[$doc])* $name,)*
        }

        impl Helper {
            /// In the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}
with_helpers!(define_names);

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
    const ALL: [Self; 4] = [
        Self::DivisionByZero,
        Self::OutOfBounds,
        Self::OutOfFuel,
        Self::Interrupted,
    ];

    pub fn from_word(word: u32) -> Self {
        Self::ALL[word as usize]
    }
}
