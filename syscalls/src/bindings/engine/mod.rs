//! The parts of a server and of a client that lie between the services and the module.

mod clients;
mod clock;
mod config_strings;
mod configs;
mod feed;
mod models;
mod sink;
mod slots;
mod snapshots;
mod update;

pub use clients::{SlotHost, drop_client};
pub use clock::GameClock;
pub use config_strings::ConfigStrings;
pub use configs::read_config;
pub use feed::{ClientFeed, FeedHost};
pub use models::Models;
pub use sink::ConsoleSink;
pub use slots::{ClientKind, ClientSlot, ClientSlots};
pub use snapshots::{SnapshotChooser, View};
pub use update::{Gamestate, ServerCommand, Update};

use super::{CommandHost, GameWorld};
