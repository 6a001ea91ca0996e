//! Real and simulated time.

use crate::abi::CalendarTime;
use crate::services::{Clock, Served};
use std::time::{Instant, SystemTime, UNIX_EPOCH};
use time::OffsetDateTime;

/// Simulated time starts with the year 2000.
const SIMULATED_EPOCH: i64 = 946_684_800;

/// A module that waits for the simulated clock would wait for ever if reading it took no time.
const READS_PER_MILLISECOND: u64 = 1000;

/// The time that a module is told.
#[derive(Clone, Copy, Debug)]
pub enum GameClock {
    /// The host's.
    Real {
        /// When it read 0.
        start: Instant,
    },
    /// The same in every run. Its calendar starts with the year 2000.
    Simulated {
        /// The time that it was last advanced to, in milliseconds.
        level_time: i32,
        /// How often it has been read, which also moves it on.
        reads: u64,
    },
}

impl GameClock {
    /// In a browser the standard library has no clock, so there this is simulated too.
    pub fn real() -> Self {
        if cfg!(all(target_family = "wasm", target_os = "unknown")) {
            return Self::simulated();
        }
        Self::Real {
            start: Instant::now(),
        }
    }

    /// A simulated clock at 0.
    pub fn simulated() -> Self {
        Self::Simulated {
            level_time: 0,
            reads: 0,
        }
    }

    /// Sets a simulated clock. A real one goes by itself.
    pub fn advance_to(&mut self, time: i32) {
        if let Self::Simulated { level_time, .. } = self {
            *level_time = time;
        }
    }
}

impl Clock for GameClock {
    fn milliseconds(&mut self) -> Served<i32> {
        Ok(match self {
            Self::Real { start } => start.elapsed().as_millis() as i32,
            Self::Simulated { level_time, reads } => {
                *reads += 1;
                level_time.wrapping_add((*reads / READS_PER_MILLISECOND) as i32)
            }
        })
    }

    fn real_time(&mut self, calendar: Option<&mut CalendarTime>) -> Served<i32> {
        let seconds = match self {
            Self::Real { .. } => SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |since| since.as_secs() as i64),
            Self::Simulated { .. } => SIMULATED_EPOCH + i64::from(self.milliseconds()? / 1000),
        };
        if let (Some(calendar), Ok(utc)) = (calendar, OffsetDateTime::from_unix_timestamp(seconds))
        {
            *calendar = CalendarTime {
                tm_sec: utc.second().into(),
                tm_min: utc.minute().into(),
                tm_hour: utc.hour().into(),
                tm_mday: utc.day().into(),
                tm_mon: utc.month() as i32 - 1,
                tm_year: utc.year() - 1900,
                tm_wday: utc.weekday().number_days_from_sunday().into(),
                tm_yday: i32::from(utc.ordinal()) - 1,
                tm_isdst: 0,
            };
        }
        Ok(seconds as i32)
    }
}
