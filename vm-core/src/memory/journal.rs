//! Finds what the host changed in guest memory while the guest was not running.

use std::ops::Range;

/// A run of changed bytes is made of pieces of this size.
const PIECE: usize = 16;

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
    #[inline]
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
    #[inline]
    pub fn guest_paused(&mut self, bytes: &[u8]) {
        for index in 0..self.kept.len() {
            self.open(bytes, self.kept[index].clone());
        }
    }

    /// Reports each changed run, as its offset and new bytes.
    #[inline]
    pub fn report(&self, bytes: &[u8], mut changed: impl FnMut(usize, &[u8])) {
        let mut rest = &self.before[..];
        for range in &self.open {
            let before;
            (before, rest) = rest.split_at(range.len());
            let now = &bytes[range.clone()];
            if before != now {
                changed_runs(before, now, |run| {
                    changed(range.start + run.start, &now[run])
                });
            }
        }
    }

    /// Takes the open buffers as they are, so that only later changes count.
    pub fn settle(&mut self, bytes: &[u8]) {
        self.before.clear();
        for range in &self.open {
            self.before.extend_from_slice(&bytes[range.clone()]);
        }
    }

    /// Call before the guest runs again: [reports](Self::report), and closes the buffers.
    #[inline]
    pub fn drain(&mut self, bytes: &[u8], changed: impl FnMut(usize, &[u8])) {
        self.report(bytes, changed);
        self.open.clear();
        self.before.clear();
    }
}

#[inline]
fn changed_runs(old: &[u8], new: &[u8], mut found: impl FnMut(Range<usize>)) {
    let (old_pieces, old_rest) = old.as_chunks::<PIECE>();
    let (new_pieces, new_rest) = new.as_chunks::<PIECE>();
    let mut start = None;
    for (index, (old, new)) in old_pieces.iter().zip(new_pieces).enumerate() {
        if old != new {
            start.get_or_insert(index * PIECE);
        } else if let Some(start) = start.take() {
            found(start..index * PIECE);
        }
    }
    let rest_start = new.len() - new_rest.len();
    if !old_rest.iter().eq(new_rest) {
        found(start.unwrap_or(rest_start)..new.len());
    } else if let Some(start) = start {
        found(start..rest_start);
    }
}
