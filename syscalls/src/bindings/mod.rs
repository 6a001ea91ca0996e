//! The service traits, implemented on this project's services. Each needs its cargo feature.
//!
//! | Feature | Service | Implemented on |
//! |---|---|---|
//! | `collision` | `World`, `MapModels` | `GameWorld`, `ClientMap` |
//! | `filesystem` | `Files` | `qvm_filesystem::Filesystem` |
//! | `scripts` | `Files`, `Scripts` | `Assets` |
//! | `usercmd` | `Usercmds` | `[qvm_usercmd::Client]`, one for each slot |
//! | `console` | `Cvars`, `MenuCvars` | `qvm_console::CvarTable` |
//! | `console` | `Commands` | Any `CommandHost` |
//! | `engine` | `Console`, `Clock` | `ConsoleSink`, `GameClock` |
//! | `engine` | `Clients`, `Usercmds` | Any `SlotHost`, and its `ClientSlots` |
//! | `engine` | `Session` | Any `FeedHost`, with its `ClientFeed` |
//!
//! `engine` has all the others. It also brings `SnapshotChooser` for a server, and `Models` for a
//! renderer. All that have a state are `Clone`, for rollback.

#[cfg(feature = "scripts")]
mod assets;
#[cfg(feature = "collision")]
mod client_map;
#[cfg(feature = "console")]
mod commands;
#[cfg(feature = "console")]
mod cvars;
#[cfg(feature = "engine")]
mod engine;
#[cfg(feature = "filesystem")]
mod files;
#[cfg(feature = "usercmd")]
mod usercmds;
#[cfg(feature = "collision")]
mod world;

#[cfg(feature = "scripts")]
pub use assets::Assets;
#[cfg(feature = "console")]
pub use commands::{CommandHost, run_queued_commands};
#[cfg(feature = "engine")]
pub use engine::*;
#[cfg(feature = "collision")]
pub use {client_map::ClientMap, world::GameWorld};

use crate::services::refused;
