//! Lockstep, recordings and snapshots. All rest on the [`tape`], and all but lockstep are stored.

#[cfg(feature = "storage")]
pub(crate) mod header;
#[cfg(feature = "storage")]
pub(crate) mod replay;
#[cfg(feature = "storage")]
pub(crate) mod snapshot;
#[cfg(feature = "storage")]
mod stopwatch;
#[cfg(feature = "storage")]
pub(crate) mod stored;
pub(crate) mod tape;
#[cfg(feature = "storage")]
pub mod timeline;
