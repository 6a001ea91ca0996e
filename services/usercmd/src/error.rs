use crate::{MAX_COMMANDS, MAX_PACKET_BYTES, MAX_TEXT_BYTES};

/// Why a packet cannot be read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes end inside a field.
    #[error("the packet is truncated: it ends inside a field, after {0} bytes")]
    Truncated(usize),
    /// The packet has this many bytes, more than [`MAX_PACKET_BYTES`].
    #[error("the packet has {0} bytes; the limit is {MAX_PACKET_BYTES}")]
    Oversized(usize),
    /// The writer was given this many usercmds, more than [`MAX_COMMANDS`].
    #[error("{0} usercmds do not fit in a packet; the limit is {MAX_COMMANDS}")]
    TooManyCommands(usize),
    /// A reliable command is longer than [`MAX_TEXT_BYTES`].
    #[error("a reliable command is longer than the limit of {MAX_TEXT_BYTES} bytes")]
    TextTooLong,
    /// The writer was given a reliable command that the wire would cut short.
    #[error("a reliable command holds a NUL byte")]
    NulInText,
}
