use crate::Dialect;

/// How many bytes of a server command go into the key.
const HASHED_BYTES: usize = 32;

/// The word that the changed fields of a packet's usercmds are xored with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(pub u32);

impl Key {
    /// The key of a packet, from the level's checksum feed, the number of the message that the
    /// packet acknowledges and the text of the server command that it acknowledges.
    pub fn derive(
        dialect: Dialect,
        checksum_feed: i32,
        message_acknowledge: i32,
        server_command: &[u8],
    ) -> Self {
        let hash = CommandHash::of(dialect, server_command);
        hash.key(checksum_feed, message_acknowledge)
    }
}

/// A server command's share of the key. The default is that of an empty command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CommandHash(i32);

impl CommandHash {
    pub(crate) fn of(dialect: Dialect, text: &[u8]) -> Self {
        let value = |byte: u8| match dialect {
            Dialect::Q3 => i32::from(printable(byte)),
            Dialect::Urt => i32::from(byte.cast_signed()),
        };
        let hashed = text.iter().take(HASHED_BYTES).take_while(|&&b| b != 0);
        let sum: i32 = hashed
            .zip(119..)
            .map(|(&b, weight)| value(b) * weight)
            .sum();
        Self(sum ^ (sum >> 10) ^ (sum >> 20))
    }

    pub(crate) fn key(self, checksum_feed: i32, message_acknowledge: i32) -> Key {
        Key((checksum_feed ^ message_acknowledge ^ self.0).cast_unsigned())
    }
}

/// A byte of text as it arrives: the engines let no `%` and nothing outside ASCII through.
pub fn printable(byte: u8) -> u8 {
    if byte == b'%' || !byte.is_ascii() {
        b'.'
    } else {
        byte
    }
}
