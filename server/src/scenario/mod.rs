//! Scripted tests of a game module, as `qvm test` runs them. `docs/scenarios.md` has the language.
//!
//! ```no_run
//! use qvm_runtime::Config;
//! use qvm_server::scenario::{Run, Scenario};
//! use qvm_server::{GameFile, Options};
//!
//! let scenario = Scenario::open("vote.scenario".as_ref())?;
//! let file = GameFile::open("qagame.qvm")?;
//! Run::new(&scenario, &file, &Options::default(), Config::new(), |_text| Ok(()))?.play()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod comparison;
mod controls;
mod error;
mod expectation;
mod field;
mod file;
mod lines;
mod parser;
mod rehearsal;
mod run;
mod stage;
mod statement;
mod transcript;
mod words;

pub use error::{Cause, Failure, Mistake};
pub use file::Scenario;
pub use rehearsal::{Moment, Rehearsal};
pub use run::Run;
