//! What a server remembers about a level and about each client.

use crate::key::CommandHash;
use crate::{Dialect, Error, Header, Key, Packet, ReliableCommand, Usercmd};

/// Urban Terror keeps 128 server commands. ioquake3 keeps 64, and refuses older acknowledgements.
const KEPT_SERVER_COMMANDS: usize = 128;

/// The running level, as far as packets are concerned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// The id that clients must quote. It rises with each map load and map restart.
    pub server_id: i32,
    /// The id when the map was loaded. Packets with ids from this one up to, but not including,
    /// `server_id` predate a map restart and are ignored.
    pub first_server_id: i32,
    /// The level's checksum feed, which is part of every key.
    pub checksum_feed: i32,
    /// Whether clients must have passed the pure check (`sv_pure`).
    pub pure: bool,
}

/// How far a client has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientState {
    /// It has left or been dropped.
    Dropped,
    /// It has a slot, but no gamestate yet.
    Connected,
    /// It has been sent the gamestate; its first usercmd puts it in the world.
    Primed,
    /// It is in the world.
    Active,
}

/// The result of a client's pure check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purity {
    /// It has sent no `cp` command since the gamestate.
    Unreported,
    /// Its `cp` command was accepted.
    Verified,
    /// Its `cp` command was rejected.
    Failed,
}

/// A client's side of the usercmd path. The server may change the public fields at any time,
/// also between the steps of a [`Delivery`](crate::Delivery).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    /// How far it has come.
    pub state: ClientState,
    /// The result of its pure check.
    pub purity: Purity,
    /// Its latest accepted usercmd: what trap 36 gives.
    pub last_command: Usercmd,
    /// The message that its next snapshot may be a delta from.
    pub delta_message: Option<i32>,
    /// The number of the message that carried its latest gamestate.
    pub gamestate_message: i32,
    /// The number of the last server command that it has acknowledged.
    pub reliable_acknowledge: i32,
    /// The number of its last reliable command that was delivered.
    pub last_reliable_command: i32,
    pub(crate) dialect: Dialect,
    pub(crate) reliable_sequence: i32,
    server_commands: [CommandHash; KEPT_SERVER_COMMANDS],
}

impl Client {
    /// A client that has just connected.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            state: ClientState::Connected,
            purity: Purity::Unreported,
            last_command: Usercmd::default(),
            delta_message: None,
            gamestate_message: -1,
            reliable_acknowledge: 0,
            last_reliable_command: 0,
            dialect,
            reliable_sequence: 0,
            server_commands: [CommandHash::default(); KEPT_SERVER_COMMANDS],
        }
    }

    /// Records a command sent to the client, whose text goes into the key of the packets that
    /// acknowledge it, and returns its number.
    pub fn record_server_command(&mut self, text: &[u8]) -> i32 {
        self.reliable_sequence = self.reliable_sequence.wrapping_add(1);
        self.server_commands[slot(self.reliable_sequence)] = CommandHash::of(self.dialect, text);
        self.reliable_sequence
    }

    /// Stores a usercmd with no gate and no time filter, as for a bot (trap 211).
    /// Returns whether the game should think.
    #[must_use = "the game thinks only for an active client"]
    pub fn store_command(&mut self, command: Usercmd) -> bool {
        self.last_command = command;
        self.state == ClientState::Active
    }

    /// The packet that a scripted player in this slot sends: `commands`, acknowledging the
    /// gamestate and every server command so far.
    pub fn compose(&self, level: &Level, commands: &[Usercmd]) -> Result<Vec<u8>, Error> {
        self.compose_with_text(level, &[], commands)
    }

    /// The same packet, with text commands before the usercmds.
    pub fn compose_with_text(
        &self,
        level: &Level,
        reliable_commands: &[ReliableCommand],
        commands: &[Usercmd],
    ) -> Result<Vec<u8>, Error> {
        let header = Header {
            server_id: level.server_id,
            message_acknowledge: self.gamestate_message.max(0),
            reliable_acknowledge: self.reliable_sequence,
        };
        let packet = Packet {
            header,
            reliable_commands,
            commands,
            ..Packet::default()
        };
        packet.encode(self.key(level, &header))
    }

    pub(crate) fn key(&self, level: &Level, header: &Header) -> Key {
        self.server_commands[slot(header.reliable_acknowledge)]
            .key(level.checksum_feed, header.message_acknowledge)
    }
}

fn slot(server_command: i32) -> usize {
    server_command.cast_unsigned() as usize % KEPT_SERVER_COMMANDS
}
