//! The snapshots that a client was lately sent.

use crate::Time;
use crate::frames::Sent;
use crate::receiver::KEPT_MESSAGES;

/// A client may overwrite an older snapshot before the delta from it arrives.
const MAX_AGE: i32 = KEPT_MESSAGES as i32 - 4;
const MAX_PING: Time = 999;

struct Entry {
    message: i32,
    sent: Sent,
    sent_at: Time,
    round_trip: Option<Time>,
}

#[derive(Default)]
pub(super) struct History {
    entries: Box<[Option<Entry>; KEPT_MESSAGES]>,
}

impl History {
    pub fn record(&mut self, now: Time, message: i32, sent: Sent) {
        let entry = Entry {
            message,
            sent,
            sent_at: now,
            round_trip: None,
        };
        self.entries[message as usize % KEPT_MESSAGES] = Some(entry);
    }

    pub fn acknowledge(&mut self, now: Time, message: i32) {
        let entry = self.entries[message as usize % KEPT_MESSAGES].as_mut();
        if let Some(entry) = entry.filter(|entry| entry.message == message) {
            entry
                .round_trip
                .get_or_insert(now.saturating_sub(entry.sent_at));
        }
    }

    /// The snapshot in message `old` and its age, if message `new` may be a delta from it.
    pub fn base(&self, old: i32, new: i32) -> Option<(u8, &Sent)> {
        let entry = self.entries[old as usize % KEPT_MESSAGES].as_ref()?;
        let age = new.wrapping_sub(old);
        (entry.message == old && (1..=MAX_AGE).contains(&age)).then_some((age as u8, &entry.sent))
    }

    pub fn latest(&self) -> Option<&Sent> {
        let entry = self
            .entries
            .iter()
            .flatten()
            .max_by_key(|entry| entry.message)?;
        Some(&entry.sent)
    }

    pub fn ping(&self) -> i32 {
        let trips = self
            .entries
            .iter()
            .flatten()
            .filter_map(|entry| entry.round_trip);
        let (total, count) = trips.fold((0, 0), |(total, count), trip| (total + trip, count + 1));
        Time::checked_div(total, count).map_or(MAX_PING, |mean| mean.min(MAX_PING)) as i32
    }
}
