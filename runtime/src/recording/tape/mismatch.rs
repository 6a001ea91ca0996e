//! How two runs that should have been the same differed.

use qvm_core::{Address, Frame, InstructionIndex};
use std::fmt;

/// What differed first. "Expected" is the interpreter's or the recording's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    /// The next thing that the guest did: a trap with its arguments, a result or a fault.
    #[non_exhaustive]
    Action {
        /// What it should have done.
        expected: String,
        /// What it did.
        found: String,
    },
    /// The fuel left at a trap or at the end of a call.
    #[non_exhaustive]
    Fuel {
        /// What should have been left.
        expected: u64,
        /// What was left.
        found: u64,
    },
    /// The lowest differing word of guest memory, after a call.
    #[non_exhaustive]
    Memory {
        /// Where it is.
        address: Address,
        /// What it should have held.
        expected: u32,
        /// What it held.
        found: u32,
    },
    /// The hash of guest memory, at one of a recording's checkpoints.
    MemoryHash,
}

/// The first difference between the JIT and the interpreter, or between a run and its recording.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which outermost call it was in, counting from 1.
    pub call: u64,
    /// That call's command.
    pub command: i32,
    /// What differed.
    pub difference: Difference,
    /// The ENTER of the function responsible: the one that trapped or faulted, or that last wrote
    /// the word in the interpreter.
    pub function: Option<InstructionIndex>,
    /// The instruction responsible.
    pub instruction: Option<InstructionIndex>,
}

impl Mismatch {
    pub(crate) fn new(call: u64, command: i32, difference: Difference, at: Option<&Frame>) -> Self {
        let (function, instruction) = at.map(|frame| (frame.function, frame.instruction)).unzip();
        Self {
            call,
            command,
            difference,
            function,
            instruction,
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "mismatch in call {} (command {}): ",
            self.call, self.command
        )?;
        match &self.difference {
            Difference::Action { expected, found } => {
                write!(f, "expected {expected}, found {found}")
            }
            Difference::Fuel { expected, found } => {
                write!(f, "expected {expected} fuel, found {found}")
            }
            Difference::Memory {
                address,
                expected,
                found,
            } => {
                write!(
                    f,
                    "expected {expected:#010x} at address {address}, found {found:#010x}"
                )
            }
            Difference::MemoryHash => write!(f, "guest memory differs from the recording's"),
        }?;
        match (self.function, self.instruction) {
            (Some(function), Some(at)) => write!(f, " (at instruction {at} in fn_{function})"),
            _ => Ok(()),
        }
    }
}
