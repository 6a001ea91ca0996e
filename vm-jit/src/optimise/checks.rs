//! Which checks the forward pass has placed, and where.
//!
//! A check has the same id in every pass, so that what one pass finds out about a loop can name it.
//! So a new body's first values are set aside: one for each checkpoint, then one for each argument.
//!
//! ```text
//! with two checkpoints:    v0, v1: their checks    v2 to v5: the arguments'    v6 on: all else
//! ```

use crate::ir::{BlockId, Body, CheckId, CheckpointId, Value};
use qvm_core::rules;
use rustc_hash::FxHashMap;

/// How many values are set aside for the checks of a body as built.
pub(super) fn reserved_values(built: &Body) -> usize {
    built.checkpoints.len() + rules::VALUE_ARGUMENTS
}

pub(super) struct Checks {
    checkpoints: usize,
    /// For each check, the block in which it has been placed.
    blocks: Vec<Option<BlockId>>,
    /// The latest check of each word that has had one.
    latest: FxHashMap<Value, CheckId>,
}

impl Checks {
    pub fn new(built: &Body) -> Self {
        Self {
            checkpoints: built.checkpoints.len(),
            blocks: vec![None; reserved_values(built)],
            latest: FxHashMap::default(),
        }
    }

    pub fn at_checkpoint(&self, checkpoint: CheckpointId) -> CheckId {
        CheckId(Value(checkpoint.0))
    }

    pub fn of_argument(&self, position: u8) -> CheckId {
        CheckId(Value(self.checkpoints as u32 + u32::from(position)))
    }

    pub fn is_of_argument(&self, check: CheckId) -> bool {
        check.index() >= self.checkpoints
    }

    pub fn note_placed(&mut self, check: CheckId, word: Value, block: BlockId) {
        self.blocks[check.index()] = Some(block);
        self.latest.insert(word, check);
    }

    /// `None` if it has not been placed.
    pub fn block(&self, check: CheckId) -> Option<BlockId> {
        self.blocks[check.index()]
    }

    pub fn latest_of(&self, word: Value) -> Option<CheckId> {
        self.latest.get(&word).copied()
    }
}
