//! A headless game server for qagame modules.
//!
//! A [`Server`] makes single calls on the real clock. A [`Match`] plays a game with scripted
//! players on simulated time, with the same result on every run, backend and CPU. A [`scenario`]
//! tests a game from a text file.
//!
//! ```no_run
//! use qvm_runtime::Config;
//! use qvm_server::{GameFile, Match, Options, Script};
//!
//! let file = GameFile::open("qagame.qvm")?;
//! let script = Script { players: 8, seconds: 60, seed: 1 };
//! let mut game = Match::new(&file, &Options::default(), Config::new(), script, |_text| Ok(()))?;
//! let report = game.play(|progress| eprint!("\r{} kills", progress.kills))?;
//! println!("{:016x} after {} thinks", report.state, report.thinks);
//! std::fs::write("match.svg", game.plot()?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod arena;
mod engine;
mod error;
mod family;
mod game_file;
mod level;
mod md3;
mod options;
mod play;
pub mod scenario;
mod server;
mod simulation;
mod stand_ins;
mod userinfo;

pub use engine::Engine;
pub use error::Error;
pub use game_file::GameFile;
pub use options::Options;
pub use play::{Match, Progress, Report, Score, Script};
pub use qvm_syscalls::{Description, Dialect};
pub use server::Server;

/// The parts that `qvm-client` and the command share. They may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::engine::clock::Clock;
    pub use crate::engine::commands::{CommandBuffer, MAX_COMMANDS_PER_FRAME};
    pub use crate::engine::cvars::{CvarTable, Flags};
    pub use crate::engine::refused;
    pub use crate::engine::scripts::Assets;
    pub use crate::family::Family;
    pub use crate::game_file::has_extension;
    pub use crate::md3::{Md3Frame, Md3Header, Md3Tag};
    pub use crate::play::{Delivery, MAX_SECONDS};
    pub use crate::stand_ins::{Maker, for_game as stand_ins_for_game};
}
