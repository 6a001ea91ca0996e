//! What a server tells a client.

use super::ConfigStrings;
use crate::abi::{ClientNumber, Snapshot};
use qvm_collision::Map;
use std::sync::Arc;

/// A message that a client must get, in its order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerCommand {
    /// A command for the cgame, such as `print "hello"`.
    Text(Arc<[u8]>),
    /// A change of a config string.
    ConfigString {
        /// The string's number.
        index: usize,
        /// What it has become.
        value: Arc<[u8]>,
    },
}

/// What a client starts a level from.
#[derive(Clone, Debug)]
pub struct Gamestate {
    /// The client's slot.
    pub client: ClientNumber,
    /// The level's map.
    pub map: Arc<Map>,
    /// The config strings.
    pub config_strings: ConfigStrings,
}

/// All that a client has yet to learn from its server.
#[derive(Clone, Debug)]
pub struct Update {
    /// There is one in the first update of each map.
    pub gamestate: Option<Gamestate>,
    /// The commands since the last update.
    pub commands: Vec<ServerCommand>,
    /// The player's state and the entities that it can see, in Quake 3's layout.
    pub snapshot: Box<Snapshot>,
    /// The same in the dialect's own layout, if that has fields which Quake 3 lacks.
    pub raw_snapshot: Option<Vec<u8>>,
}
