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

/// What the command and the drop-in give a [flight recorder](crate::Instance::start_flight_recorder).
/// It holds some minutes of a real game.
#[cfg(feature = "storage")]
pub const FLIGHT_BYTES: usize = 64 << 20;

/// The MiB at which they [close a recording](crate::Instance::record_at_most), by default.
#[cfg(feature = "storage")]
pub const RECORDING_MIB: std::num::NonZeroU32 = std::num::NonZeroU32::new(4096).unwrap();
