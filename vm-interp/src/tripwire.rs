//! Notices that some bytes of guest memory have changed, even if they are then changed back.

use std::ops::Range;

/// Bytes, and what they held when the wire was laid.
struct Region {
    range: Range<usize>,
    bytes: Vec<u8>,
}

/// Each method takes all of guest memory.
#[derive(Default)]
pub(crate) struct Tripwire {
    regions: Vec<Region>,
    /// From the start of the first region to the end of the last.
    hull: Range<usize>,
    is_tripped: bool,
}

impl Tripwire {
    pub fn over(ranges: &[Range<usize>], memory: &[u8]) -> Self {
        let region = |range: &Range<usize>| Region {
            range: range.clone(),
            bytes: memory[range.clone()].to_vec(),
        };
        let start = ranges.iter().map(|range| range.start).min();
        let end = ranges.iter().map(|range| range.end).max();
        Self {
            regions: ranges.iter().map(region).collect(),
            hull: start.unwrap_or(0)..end.unwrap_or(0),
            is_tripped: false,
        }
    }

    pub fn is_laid(&self) -> bool {
        !self.regions.is_empty()
    }

    /// Call after each store.
    #[inline(always)]
    pub fn note_store(&mut self, written: Range<usize>, memory: &[u8]) {
        if overlap(&written, &self.hull) {
            self.compare(written, memory);
        }
    }

    /// Call whenever something other than a store may have written. Says whether it is tripped.
    #[inline]
    pub fn look(&mut self, memory: &[u8]) -> bool {
        self.note_store(0..memory.len(), memory);
        self.is_tripped
    }

    #[cold]
    #[inline(never)]
    fn compare(&mut self, written: Range<usize>, memory: &[u8]) {
        let has_changed = |region: &Region| {
            overlap(&written, &region.range) && memory[region.range.clone()] != region.bytes
        };
        self.is_tripped = self.is_tripped || self.regions.iter().any(has_changed);
    }
}

#[inline(always)]
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}
