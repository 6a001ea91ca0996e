//! A headless game server for qagame modules.
//!
//! A [`Game`] is all of a server but its network and its pace: you connect players, give it their
//! input, advance it and read what to draw. A [`Match`] plays one with scripted players, with the
//! same result on every run, backend and CPU. A [`scenario`] tests one from a text file. A
//! [`NetServer`] lets stock clients play one. A [`Server`] makes single calls on the real clock.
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
mod demo;
mod engine;
mod error;
mod family;
mod game;
mod game_file;
mod level;
mod network;
mod options;
mod play;
pub mod scenario;
mod server;
mod stand_ins;
mod userinfo;
mod wire;

pub use demo::{Demo, is_demo};
pub use engine::Engine;
pub use error::Error;
pub use family::Family;
pub use game::{Game, SavedGame};
pub use game_file::GameFile;
pub use network::{NetServer, Sender};
pub use options::Options;
pub use play::{Match, Progress, Report, Score, Script, Watcher};
pub use qvm_syscalls::{Description, Dialect};
pub use qvm_usercmd::ClientState;
pub use server::Server;

/// Matches and scenarios have the engines' usual frames.
const FRAME_MILLISECONDS: i32 = 50;
const FRAMES_PER_SECOND: u32 = 20;
