//! What the sanitizer reports.

use qvm_core::{Backtrace, named_choices};

named_choices! {
    /// A sort of error that the engines let pass.
    FindingKind {
        /// A read or write through a null pointer.
        Null = "null",
        /// An address beyond guest memory, which the engines wrap round.
        OutsideMemory = "outside-memory",
        /// An address below the stack pointer, as of a local whose function has returned.
        BelowStack = "below-stack",
        /// The stack has grown into the globals.
        StackOverflow = "stack-overflow",
        /// A write to a string literal.
        ReadOnly = "read-only",
        /// An access outside the global that its pointer was made from.
        GlobalOverrun = "global-overrun",
        /// An access outside the frame that its pointer was made from.
        FrameOverrun = "frame-overrun",
        /// A branch, an address or a trap's argument depends on a local that was never written.
        Uninitialised = "uninitialised",
    }
}

/// One error, at the instruction that is about to make it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its sort.
    pub kind: FindingKind,
    /// What happened, in one printable line.
    pub message: String,
    /// Where.
    pub backtrace: Backtrace,
}
