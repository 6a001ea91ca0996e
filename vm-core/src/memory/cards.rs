//! Notes which parts of guest memory may have been written, so that rollback looks only there.
//!
//! Memory is divided into *cards*, and a table after its padding has a byte for each. A mark says
//! that its card **or the next** may have changed. So a store that straddles two cards needs one
//! mark, and generated code makes one for all the fields of a record.

use std::ops::Range;

/// The bytes of memory in one card.
pub const CARD_BYTES: usize = 512;

/// How far past the end of memory the table starts.
pub const CARD_TABLE_GAP: usize = 64;

/// How many marks are tested at once. Every memory has a whole number of such groups.
const GROUP: usize = 64;

/// After the cards of memory come a byte for the padding, and [`Cards::distrust`]'s.
const EXTRA_BYTES: usize = 2;

/// The table of marks. It is empty unless the program was loaded for rollback.
pub struct Cards<'a>(pub(crate) &'a mut [u8]);

impl Cards<'_> {
    /// The length of the table for a memory of this size.
    pub(super) fn table_bytes(memory_size: usize) -> usize {
        memory_size / CARD_BYTES + EXTRA_BYTES
    }

    #[inline]
    pub(super) fn reborrow(&mut self) -> Cards<'_> {
        Cards(self.0)
    }

    /// Notes a write of no more than a card's length.
    #[inline(always)]
    pub fn mark(&mut self, offset: usize) {
        if let Some(mark) = self.0.get_mut(offset / CARD_BYTES) {
            *mark = 1;
        }
    }

    /// Notes a write of any length.
    #[inline(always)]
    pub(super) fn mark_range(&mut self, range: &Range<usize>) {
        if !self.0.is_empty() {
            mark_each(self.0, range.start, range.end);
        }
    }

    /// From now on the host may write without leaving marks.
    pub(super) fn distrust(&mut self) {
        if let Some(is_distrusted) = self.0.last_mut() {
            *is_distrusted = 1;
        }
    }

    /// Clears the marks, for memory that is as new.
    pub(super) fn clear(&mut self) {
        if let Some((_is_distrusted, marks)) = self.0.split_last_mut() {
            marks.fill(0);
        }
    }

    /// Clears the marks, and lists in order every card that may have changed since the last time.
    /// The padding counts as one more card.
    pub(super) fn take(&mut self, memory_size: usize) -> Vec<usize> {
        let padding = memory_size / CARD_BYTES;
        if self.0.last() != Some(&0) {
            return Vec::from_iter(0..=padding);
        }
        // Masking puts the first card after the last, and a store at the end reaches the padding.
        let mut written = vec![0];
        let mut add = |card| {
            if written.last() < Some(&card) {
                written.push(card);
            }
        };
        let (groups, _) = self.0[..padding].as_chunks_mut::<GROUP>();
        for (index, group) in groups.iter_mut().enumerate() {
            if *group == [0; GROUP] {
                continue;
            }
            let mut marked = marked_bits(group);
            while marked != 0 {
                let card = index * GROUP + marked.trailing_zeros() as usize;
                add(card);
                add(card + 1);
                marked &= marked - 1;
            }
            group.fill(0);
        }
        add(padding);
        written
    }
}

/// One bit for each mark of a group.
fn marked_bits(group: &[u8; GROUP]) -> u64 {
    // Multiplying gathers the lowest bit of each of eight bytes in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut bits = 0;
    for (index, marks) in group.as_chunks().0.iter().enumerate() {
        let gathered = u64::from_le_bytes(*marks).wrapping_mul(GATHER) >> 56;
        bits |= gathered << (8 * index);
    }
    bits
}

/// It is out of line so that each trap's own code stays short.
#[inline(never)]
fn mark_each(table: &mut [u8], start: usize, end: usize) {
    if start < end {
        table[start / CARD_BYTES..end.div_ceil(CARD_BYTES)].fill(1);
    }
}
