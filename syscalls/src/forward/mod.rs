//! Passes traps to an engine that serves them as it would a native module's.
//!
//! [`Translator`] turns guest pointers into host pointers, for the C API. [`bind`] does the same
//! for the drop-in, and takes each trap's precautions. With either, generated code makes the usual
//! calls of most traps by itself, as `direct` describes.
//!
//! This is shared by the project's own crates, and may change in any release.

mod call;
mod direct;
mod info;
mod ledger;
mod players;
mod private_cvars;
mod restarts;
mod spare;
mod stock;
mod translator;

pub use call::{Checked, StockEngine, host_address};
pub use direct::{Direct, DirectHandler};
pub use ledger::{CLIENT_SLOTS, Ledger};
pub use private_cvars::PrivateCvars;
pub use restarts::Restarts;
pub use stock::{bind, direct_traps};
pub use translator::Translator;
