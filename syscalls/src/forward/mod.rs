//! Passes traps to an engine that serves them as it would a native module's.
//!
//! All of it follows from the traps' declarations, and is compiled for each signature, so that a
//! call makes only its own checks. [`Translator`] turns guest pointers into host pointers, for the
//! C API. [`bind`] does the same for the drop-in, and adds what a stock engine needs.
//!
//! This is shared by the project's own crates, and may change in any release.

mod ledger;
mod players;
mod stock;
mod translate;

pub use ledger::{CLIENT_SLOTS, Ledger};
pub use stock::{Checked, StockEngine, bind};
pub use translate::{Translator, host_address};
