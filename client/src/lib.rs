//! Runs cgame and ui modules.
//!
//! A [`Cgame`] draws a [`Game`](qvm_server::Game) with your own renderer and sound system.
//!
//! The rest is headless: it draws and plays nothing, but counts and hashes what it is given, with
//! the same result on every run, backend and CPU. A [`Client`] has a cgame watch a
//! [`Match`](qvm_server::Match) through player 0. A [`Menu`] drives a ui with seeded keys and
//! mouse moves.
//!
//! ```no_run
//! use qvm_client::Client;
//! use qvm_runtime::Config;
//! use qvm_server::{GameFile, Match, Options, Script};
//!
//! let (qagame, cgame) = (GameFile::open("qagame.qvm")?, GameFile::open("cgame.qvm")?);
//! let (options, script) = (Options::default(), Script { players: 8, seconds: 10, seed: 1 });
//! let mut game = Match::new(&qagame, &options, Config::new(), script, |_text| Ok(()))?;
//! let mut client = Client::new(&cgame, &options, Config::new(), |_text| Ok(()))?;
//! client.watch(&mut game, |_progress| {})?;
//! println!("{:016x}", client.report().scene);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod cgame;
mod client;
mod engine;
mod error;
mod headless;
mod menu;
mod report;
mod stand_ins;

pub use cgame::Cgame;
pub use client::Client;
pub use engine::ClientEngine;
pub use error::Error;
pub use headless::{Engine, Picture, Speakers};
pub use menu::Menu;
pub use report::Report;

/// The headless client draws a frame for each of a scripted player's usercmds.
const FRAME_MILLISECONDS: i32 = 25;
