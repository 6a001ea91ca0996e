//! Checkpoints, which cost in proportion to what has changed.
//!
//! An instance keeps a *baseline*: the tree of its last checkpoint, or of the last that it went back
//! to. Its memory differs from that only in the cards that have been written since.

mod tree;

use qvm_core::{CARD_BYTES, MemoryMut, Program};
use std::{fmt, ops::Range, sync::Arc};
use tree::{Card, Tree};

/// An instance's guest memory and fuel between calls, to [go back to](crate::Instance::roll_back).
///
/// Checkpoints share the memory that they have in common, and cloning one takes constant time. The
/// embedder's state is not part of it.
#[derive(Clone)]
pub struct Checkpoint {
    pub(crate) memory: Contents,
    pub(crate) fuel: u64,
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("fuel", &self.fuel)
            .finish_non_exhaustive()
    }
}

/// What a guest's memory held at one time.
#[derive(Clone)]
pub(crate) struct Contents {
    program: Arc<Program>,
    changed: Tree,
}

/// Where a card lies in `memory`. The last is only the padding.
fn range_of(card: usize, memory: &[u8]) -> Range<usize> {
    let start = card * CARD_BYTES;
    start..memory.len().min(start + CARD_BYTES)
}

/// A card that starts with these bytes.
fn padded(bytes: &[u8]) -> Card {
    let mut card = [0; CARD_BYTES];
    card[..bytes.len()].copy_from_slice(bytes);
    card
}

impl Contents {
    /// Those of a new instance.
    pub fn new(program: &Arc<Program>) -> Self {
        Self {
            program: Arc::clone(program),
            changed: Tree::new(program.memory_size() as usize / CARD_BYTES),
        }
    }

    /// Gives `work` a card's bytes.
    fn with_card<T>(&self, card: usize, work: impl FnOnce(&Card) -> T) -> T {
        if let Some(bytes) = self.changed.get(card) {
            return work(bytes);
        }
        let initialised = self.program.initialised();
        match initialised.get(range_of(card, initialised)) {
            Some(bytes) => work(&padded(bytes)),
            None => work(&[0; CARD_BYTES]),
        }
    }

    /// Brings an instance's baseline up to date with its memory.
    pub fn catch_up(&mut self, mut memory: MemoryMut<'_>) {
        let written = memory.take_written_cards();
        let all = memory.as_ref().all();
        for card in written {
            let now = &all[range_of(card, all)];
            if !self.with_card(card, |before| before.starts_with(now)) {
                self.changed.set(card, Arc::new(padded(now)));
            }
        }
    }

    pub fn is_of(&self, program: &Arc<Program>) -> bool {
        Arc::ptr_eq(&self.program, program)
    }

    /// About how much memory it holds beyond what it shares with `other`.
    pub fn bytes_beyond(&self, other: &Self) -> usize {
        let mut cards = 0;
        self.changed
            .differences(&other.changed, &mut |_| cards += 1);
        cards * (CARD_BYTES + tree::BRANCH_BYTES)
    }

    /// Makes an instance's memory and its baseline equal to `target`, which is of the same file.
    pub fn go_to(&mut self, target: &Self, mut memory: MemoryMut<'_>) {
        let written = memory.take_written_cards();
        let mut memory = memory.unmarked();
        for &card in &written {
            target.restore(card, &mut memory);
        }
        self.changed.differences(&target.changed, &mut |card| {
            if written.binary_search(&card).is_err() {
                target.restore(card, &mut memory);
            }
        });
        self.changed = target.changed.clone();
    }

    /// Comparing first keeps pages that were never written free, and recordings short.
    fn restore(&self, card: usize, memory: &mut MemoryMut<'_>) {
        let range = range_of(card, memory.as_ref().all());
        self.with_card(card, |bytes| {
            let bytes = &bytes[..range.len()];
            if memory.as_ref().all()[range.clone()] != *bytes {
                memory.all_for_writing(&range)[range].copy_from_slice(bytes);
            }
        });
    }
}
