//! Passes traps to an engine that serves them as it would a native module's.
//!
//! All of it follows from the traps' declarations, and is compiled for each signature, so that a
//! call makes only its own checks. A trap that a dialect adds or changes gets the same checks from
//! its description.
//!
//! [`Translator`] turns guest pointers into host pointers, for the
//! C API. [`bind`] does the same for the drop-in, and adds what a stock engine needs.
//!
//! This is shared by the project's own crates, and may change in any release.

mod described;
mod engine;
mod info;
mod ledger;
mod players;
mod private_cvars;
mod restarts;
mod stand_in;
mod stock;
mod translate;

pub use engine::{Checked, StockEngine};
pub use ledger::{CLIENT_SLOTS, Ledger};
pub use private_cvars::PrivateCvars;
pub use restarts::Restarts;
pub use stock::bind;
pub use translate::{Translator, host_address};
