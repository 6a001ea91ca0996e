//! Quake 3's console without its screen: cvars, the command buffer and info strings.
//!
//! Every type is cheap to clone, so that an engine can roll back.
//!
//! ```
//! use qvm_console::{CvarFlags, Reply, Shell};
//!
//! let mut shell = Shell::default();
//! shell.cvars.declare("g_gravity", "800", CvarFlags::SERVER_INFO)?;
//! shell.buffer.append("g_gravity 400; addbot sarge\n");
//! while shell.take_command() {
//!     if shell.run(|_script| None) == Reply::Unknown {
//!         assert_eq!(shell.command.word(0), "addbot"); // the engine's or the game's
//!     }
//! }
//! assert_eq!(shell.cvars.integer("G_GRAVITY"), 400);
//! # Ok::<(), qvm_console::Error>(())
//! ```

#![forbid(unsafe_code)]

mod buffer;
mod command;
mod cvar;
mod error;
pub mod info;
pub mod numbers;
mod shell;
mod table;

pub use buffer::CommandBuffer;
pub use command::Command;
pub use cvar::{Cvar, CvarFlags};
pub use error::Error;
pub use shell::{Reply, Shell, config_name};
pub use table::{CvarHandle, CvarTable, Request};
