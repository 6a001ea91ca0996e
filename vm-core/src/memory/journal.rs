//! Finds what the host changed in guest memory while the guest was not running.

use std::ops::Range;

/// Bytes are compared in blocks, so that long unchanged stretches go at the speed of `memcmp`.
const BLOCK: usize = 512;
const RUN: usize = 16;

/// The buffers that the host may have written, with their earlier contents.
///
/// Each method takes all the `bytes` of guest memory.
#[derive(Debug, Default)]
pub struct Journal {
    kept: Vec<Range<usize>>,
    open: Vec<Range<usize>>,
    before: Vec<u8>,
}

impl Journal {
    pub(super) fn open(&mut self, bytes: &[u8], range: Range<usize>) {
        if self.open.last() != Some(&range) {
            self.before.extend_from_slice(&bytes[range.clone()]);
            self.open.push(range);
        }
    }

    pub(super) fn keep(&mut self, bytes: &[u8], ranges: Vec<Range<usize>>) {
        self.kept = ranges;
        self.guest_paused(bytes);
    }

    /// Call when the guest stops running: notes the contents of the kept buffers.
    pub fn guest_paused(&mut self, bytes: &[u8]) {
        for index in 0..self.kept.len() {
            self.open(bytes, self.kept[index].clone());
        }
    }

    /// Call before the guest runs again: reports each changed run, as its offset and new bytes.
    pub fn drain(&mut self, bytes: &[u8], mut changed: impl FnMut(usize, &[u8])) {
        let mut rest = &self.before[..];
        for range in self.open.drain(..) {
            let before;
            (before, rest) = rest.split_at(range.len());
            let now = &bytes[range.clone()];
            for (block, (old, new)) in before.chunks(BLOCK).zip(now.chunks(BLOCK)).enumerate() {
                if old != new {
                    changed_runs(old, new, |run| {
                        changed(range.start + block * BLOCK + run.start, &new[run]);
                    });
                }
            }
        }
        self.before.clear();
    }
}

fn changed_runs(old: &[u8], new: &[u8], mut found: impl FnMut(Range<usize>)) {
    let mut start = None;
    for (index, (old, new)) in old.chunks(RUN).zip(new.chunks(RUN)).enumerate() {
        if old != new {
            start.get_or_insert(index * RUN);
        } else if let Some(start) = start.take() {
            found(start..index * RUN);
        }
    }
    if let Some(start) = start {
        found(start..new.len());
    }
}
