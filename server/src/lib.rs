//! A headless game server for qagame modules.
//!
//! A [`Server`] makes single calls on the real clock. A [`Match`] plays a game with scripted
//! players on simulated time, with the same result on every run, backend and CPU.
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
mod game_file;
mod level;
mod options;
mod play;
mod server;

pub use engine::Engine;
pub use error::Error;
pub use game_file::GameFile;
pub use options::Options;
pub use play::{Match, Progress, Report, Score, Script};
pub use qvm_syscalls::Dialect;
pub use server::Server;
