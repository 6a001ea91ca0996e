//! What a packet can hold.

/// The most usercmds in a packet.
pub const MAX_COMMANDS: usize = 32;
/// The most bytes in a packet.
pub const MAX_PACKET_BYTES: usize = 16384;
/// The most bytes in a reliable command.
pub const MAX_TEXT_BYTES: usize = 1023;
