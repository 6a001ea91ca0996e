//! How fast a client is sent things.

use crate::{Time, text};
use qvm_console::info;

/// The headers of IP and UDP count towards a rate.
const HEADER_BYTES: u64 = 28;
/// A sender that is this late may catch up.
const SLACK: Time = 50;

/// How fast a client is sent things.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// Bytes a second, but for downloads.
    pub rate: u32,
    /// Bytes a second in a download.
    pub download_rate: u32,
    /// The least server time between snapshots.
    pub snapshot_interval: u32,
}

impl Pace {
    /// Every frame, at any size, as the engines do on a local network.
    pub const UNLIMITED: Self = Self {
        rate: u32::MAX,
        download_rate: u32::MAX,
        snapshot_interval: 0,
    };

    /// What a client asks for with `rate` and `snaps`, within the engines' bounds. Downloads get
    /// 1 MB a second.
    pub fn from_userinfo(userinfo: &[u8]) -> Self {
        let number = |key| info::value(userinfo, key).and_then(|value| text::number::<i64>(value));
        Self {
            rate: number("rate").unwrap_or(3000).clamp(1000, 90_000) as u32,
            download_rate: 1_000_000,
            snapshot_interval: 1000 / number("snaps").unwrap_or(20).clamp(1, 1000) as u32,
        }
    }
}

/// The time that the datagrams so far take at their rates.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Meter {
    clear_at_microsecond: u64,
}

impl Meter {
    pub fn clear_at(&self) -> Time {
        self.clear_at_microsecond / 1000
    }

    pub fn count(&mut self, now: Time, bytes: usize, rate: u32) {
        let start = self
            .clear_at_microsecond
            .max(now.saturating_sub(SLACK) * 1000);
        let taken = (bytes as u64 + HEADER_BYTES) * 1_000_000 / u64::from(rate.max(1));
        self.clear_at_microsecond = start + taken;
    }
}
