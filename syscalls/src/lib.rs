//! Trap tables: the way from a guest's trap to a host's service.
//!
//! [`StandardTraps`] builds the table of a qagame, cgame or ui module from the [`services`] that
//! an engine has. Any other trap faults by name.
//!
//! ```
//! use qvm_syscalls::services::{Clock, Served};
//! use qvm_syscalls::{Dialect, ModuleKind, StandardTraps, abi::CalendarTime};
//!
//! struct Engine {
//!     time: i32,
//! }
//!
//! impl Clock for Engine {
//!     fn milliseconds(&mut self) -> Served<i32> {
//!         Ok(self.time)
//!     }
//!
//!     fn real_time(&mut self, _calendar: Option<&mut CalendarTime>) -> Served<i32> {
//!         Ok(self.time / 1000)
//!     }
//! }
//!
//! let traps = StandardTraps::<Engine>::new(ModuleKind::Qagame, Dialect::Q3)
//!     .print_with(|_, text| print!("{text}"))
//!     .clock(|engine| engine)
//!     .into_table();
//! ```
//!
//! An engine that numbers these traps or lays out their structs differently has a [`Description`].
//! A game with an unrelated interface fills a [`TrapTable`] with closures. A tool that shows or
//! forwards traps reads about them in a [`Catalog`].
//!
//! To follow a trap in the source, start at its declaration in `services/`. `marshal.rs` takes it to
//! a Rust service, and `forward/call.rs` to a C engine.

#![forbid(unsafe_code)]

#[macro_use]
mod declare;

pub mod abi;
mod adapter;
#[cfg(any(
    feature = "collision",
    feature = "console",
    feature = "filesystem",
    feature = "usercmd"
))]
pub mod bindings;
mod buffers;
mod catalog;
mod description;
pub mod exports;
#[doc(hidden)]
pub mod forward;
mod game_data;
mod guest;
mod layout;
mod marshal;
mod maths;
pub mod md3;
mod precaution;
pub mod services;
mod signature;
mod table;
mod trap;

pub use bstr::BStr;
pub use buffers::{List, Text};
pub use catalog::Catalog;
pub use description::{Description, DescriptionError};
pub use game_data::GameData;
pub use guest::Guest;
pub use layout::{Field, Layout};
pub use services::standard::StandardTraps;
pub use signature::{Argument, ArgumentKind, Buffer, Direction, Extent, Returns};
pub use table::{Caller, Handler, MAX_TRAP_WORDS, TrapArgument, TrapResult, TrapTable};
#[doc(hidden)]
pub use table::{Dispatcher, entry_arguments};
pub use trap::{Dialect, ModuleKind, Provider, Trap, Value, Values};
