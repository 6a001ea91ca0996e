//! A whole client message, as the channel layer hands it over.

use crate::key::printable;
use crate::{BitReader, BitWriter, Dialect, Error, Key, Usercmd};
use crate::{MAX_COMMANDS, MAX_PACKET_BYTES, MAX_TEXT_BYTES};

const MOVE: u8 = 2;
const MOVE_WITHOUT_DELTA: u8 = 3;
const RELIABLE_COMMAND: u8 = 4;
const END: u8 = 5;

/// Why the rest of a packet was discarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IgnoreReason {
    /// The client is dropped, or has had no gamestate.
    NotPlaying,
    /// The message acknowledgement is negative.
    MessageAcknowledge,
    /// The reliable acknowledgement is outside the dialect's window.
    ReliableAcknowledge,
    /// The packet belongs to another level, or predates a map restart.
    ServerId,
    /// The server is pure and the client's `cp` command has not arrived.
    AwaitingPureCheck,
    /// The packet claims this many usercmds: none, or more than 32.
    CommandCount(u8),
    /// The packet holds this opcode, which has no meaning here.
    Opcode(u8),
}

/// What every packet starts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The id of the level that the client believes is running.
    pub server_id: i32,
    /// The number of the last message that the client received.
    pub message_acknowledge: i32,
    /// The number of the last server command that the client received.
    pub reliable_acknowledge: i32,
}

/// A line of text, such as `say hi`, that a client repeats until it is acknowledged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReliableCommand {
    /// Its number, counting from 1.
    pub sequence: i32,
    /// The text. `%` and bytes outside ASCII arrive as `.`.
    pub text: String,
}

/// A client message to write. [`Client::compose`](crate::Client::compose) covers the usual case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packet<'a> {
    /// The level and the acknowledgements.
    pub header: Header,
    /// Text commands, oldest first.
    pub reliable_commands: &'a [ReliableCommand],
    /// Whether the next snapshot may be a delta from the acknowledged message.
    pub accepts_delta: bool,
    /// Up to [`MAX_COMMANDS`] usercmds, oldest first.
    pub commands: &'a [Usercmd],
}

impl Packet<'_> {
    /// The packet's bytes.
    pub fn encode(&self, key: Key) -> Result<Vec<u8>, Error> {
        if self.commands.len() > MAX_COMMANDS {
            return Err(Error::TooManyCommands(self.commands.len()));
        }
        let mut writer = BitWriter::new();
        writer.write(self.header.server_id.cast_unsigned(), 32);
        writer.write(self.header.message_acknowledge.cast_unsigned(), 32);
        writer.write(self.header.reliable_acknowledge.cast_unsigned(), 32);
        for command in self.reliable_commands {
            command.write(&mut writer)?;
        }
        if !self.commands.is_empty() {
            let opcode = if self.accepts_delta {
                MOVE
            } else {
                MOVE_WITHOUT_DELTA
            };
            writer.write(opcode.into(), 8);
            writer.write(self.commands.len() as u32, 8);
            let mut baseline = &Usercmd::default();
            for command in self.commands {
                command.write_delta(&mut writer, key, baseline);
                baseline = command;
            }
        }
        writer.write(END.into(), 8);
        let bytes = writer.finish();
        check_size(&bytes)?;
        Ok(bytes)
    }
}

impl ReliableCommand {
    fn write(&self, writer: &mut BitWriter) -> Result<(), Error> {
        if self.text.len() > MAX_TEXT_BYTES {
            return Err(Error::TextTooLong);
        }
        if self.text.contains('\0') {
            return Err(Error::NulInText);
        }
        writer.write(RELIABLE_COMMAND.into(), 8);
        writer.write(self.sequence.cast_unsigned(), 32);
        for byte in self.text.bytes().chain([0]) {
            writer.write(byte.into(), 8);
        }
        Ok(())
    }

    fn read(reader: &mut BitReader<'_>) -> Result<Self, Error> {
        let sequence = read_word(reader)?;
        let mut text = String::new();
        loop {
            match read_byte(reader)? {
                0 => return Ok(Self { sequence, text }),
                _ if text.len() == MAX_TEXT_BYTES => return Err(Error::TextTooLong),
                byte => text.push(printable(byte).into()),
            }
        }
    }
}

/// A packet that has been read to its last usercmd.
#[derive(Debug)]
pub(crate) struct Decoded {
    pub header: Header,
    pub reliable_commands: Vec<ReliableCommand>,
    pub tail: Tail,
}

/// What follows a packet's reliable commands.
#[derive(Debug)]
pub(crate) enum Tail {
    End,
    UnknownOpcode(u8),
    Move {
        accepts_delta: bool,
        /// At least one command, or the reason for none.
        bundle: Result<Vec<Usercmd>, IgnoreReason>,
    },
}

pub(crate) fn decode(
    bytes: &[u8],
    dialect: Dialect,
    key_for: impl FnOnce(&Header) -> Key,
) -> Result<Decoded, Error> {
    check_size(bytes)?;
    let reader = &mut BitReader::new(bytes);
    let header = Header {
        server_id: read_word(reader)?,
        message_acknowledge: read_word(reader)?,
        reliable_acknowledge: read_word(reader)?,
    };
    let mut reliable_commands = Vec::new();
    let tail = loop {
        match read_byte(reader)? {
            RELIABLE_COMMAND => reliable_commands.push(ReliableCommand::read(reader)?),
            opcode @ (MOVE | MOVE_WITHOUT_DELTA) => {
                let count = read_byte(reader)?;
                let bundle = if (1..=MAX_COMMANDS).contains(&count.into()) {
                    Ok(read_bundle(reader, dialect, key_for(&header), count)?)
                } else {
                    Err(IgnoreReason::CommandCount(count))
                };
                break Tail::Move {
                    accepts_delta: opcode == MOVE,
                    bundle,
                };
            }
            END => break Tail::End,
            opcode => break Tail::UnknownOpcode(opcode),
        }
    };
    Ok(Decoded {
        header,
        reliable_commands,
        tail,
    })
}

fn read_bundle(
    reader: &mut BitReader<'_>,
    dialect: Dialect,
    key: Key,
    count: u8,
) -> Result<Vec<Usercmd>, Error> {
    let mut latest = Usercmd::default();
    (0..count)
        .map(|_| {
            latest = Usercmd::read_delta(reader, dialect, key, &latest)?;
            Ok(latest)
        })
        .collect()
}

fn read_word(reader: &mut BitReader<'_>) -> Result<i32, Error> {
    reader.read(32).map(u32::cast_signed)
}

fn read_byte(reader: &mut BitReader<'_>) -> Result<u8, Error> {
    Ok(reader.read(8)? as u8)
}

fn check_size(bytes: &[u8]) -> Result<(), Error> {
    if bytes.len() > MAX_PACKET_BYTES {
        return Err(Error::Oversized(bytes.len()));
    }
    Ok(())
}
