//! Why the loader refuses a file.

use crate::{InstructionIndex, Opcode};
use std::fmt;

/// A file that is not a valid module: what is wrong with it, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} (at {position})")]
#[non_exhaustive]
pub struct LoadError {
    /// What is wrong.
    pub cause: Refusal,
    /// Where it is.
    pub position: Position,
}

/// A place in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// A byte offset in the file.
    Offset(usize),
    /// An instruction.
    Instruction(InstructionIndex),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(offset) => write!(f, "file offset {offset}"),
            Self::Instruction(index) => write!(f, "instruction {index}"),
        }
    }
}

/// The rule that a file breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The file ends inside its header.
    #[error("the file is truncated: it ends inside the header")]
    TruncatedHeader,
    /// The magic number is unknown.
    #[error("not a QVM module: the magic number is {0:#010x}")]
    WrongMagic(u32),
    /// The file is big-endian.
    #[error("the module is byte-swapped: a faulty big-endian assembler wrote it")]
    ByteSwapped,
    /// The file is Debian's placeholder for a native library.
    #[error("not bytecode: this is Debian's NTVE placeholder, which stands for a native library")]
    Placeholder,
    /// The file is machine code.
    #[error("not bytecode: this is a native library ({0})")]
    NativeLibrary(&'static str),
    /// The named header field is negative.
    #[error("the header's {0} is negative")]
    NegativeField(&'static str),
    /// The named section does not lie within the file.
    #[error("the {0} runs past the end of the file, which is truncated or damaged")]
    SectionOutsideFile(&'static str),
    /// The two named parts share bytes.
    #[error("the {0} overlaps the {1}")]
    SectionsOverlap(&'static str, &'static str),
    /// The jump-target list is not whole words.
    #[error("the jump-target list's length is not a multiple of 4")]
    RaggedJumpList,
    /// A byte is no opcode.
    #[error("unknown opcode {0}")]
    UnknownOpcode(u8),
    /// The code section ends too early.
    #[error("the code is truncated: it ends before instruction {0} is complete")]
    TruncatedCode(InstructionIndex),
    /// The code section goes on too long.
    #[error("the code is followed by something other than 0 to 3 zero bytes")]
    BadCodeTail,
    /// The code does not start with a function.
    #[error("the first instruction is not ENTER")]
    NoEntry,
    /// A frame has an impossible size.
    #[error("a frame of {0} bytes is negative, unaligned or under 8 bytes")]
    BadFrame(i32),
    /// A LEAVE frees this many bytes, but its ENTER took another number.
    #[error("LEAVE {0} differs from its function's ENTER {1}")]
    LeaveMismatch(i32, u32),
    /// Execution can run off a function's end.
    #[error("the function can fall through its end")]
    FallsThrough,
    /// A branch or constant jump has this impossible target.
    #[error("the branch target {0} is outside the function or is its ENTER")]
    BadBranch(i32),
    /// A constant call has this impossible target.
    #[error("the call target {0} is neither an ENTER nor a trap")]
    BadCall(i32),
    /// An instruction takes more operands than there are.
    #[error("operand stack underflow in {}", .0.mnemonic())]
    Underflow(Opcode),
    /// A LEAVE finds this many operands.
    #[error("the operand depth at LEAVE is {0}, not 1")]
    LeaveDepth(u8),
    /// A branch and its target have these operand depths.
    #[error("a branch at operand depth {0} reaches an instruction at depth {1}")]
    DepthMismatch(u8, u8),
    /// An ARG has this impossible offset.
    #[error("ARG {0} is unaligned or outside the frame")]
    BadArgument(i32),
    /// A BLOCK_COPY has this negative size.
    #[error("BLOCK_COPY has the negative size {0}")]
    NegativeCopy(i32),
    /// Something is over one of the [`Limits`](crate::Limits).
    #[error("{what}: {found} is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// What was counted.
        what: &'static str,
        /// The count.
        found: u64,
        /// The most allowed.
        limit: u32,
    },
    /// The file is a module for the Spearmint engine.
    #[error("this module is in Spearmint's format (magic 0x12721443), which is not supported")]
    Spearmint,
    /// The file is of this other kind.
    #[error("not a QVM module: this is {0}")]
    OtherFormat(&'static str),
}

impl Refusal {
    pub(crate) fn at_offset(self, offset: usize) -> LoadError {
        LoadError {
            cause: self,
            position: Position::Offset(offset),
        }
    }

    pub(crate) fn at_instruction(self, index: usize) -> LoadError {
        let position = Position::Instruction(InstructionIndex(index as u32));
        LoadError {
            cause: self,
            position,
        }
    }

    #[inline]
    pub(crate) fn check_limit(what: &'static str, found: u64, limit: u32) -> Result<(), Self> {
        if found > u64::from(limit) {
            Err(Self::OverLimit { what, found, limit })
        } else {
            Ok(())
        }
    }
}
