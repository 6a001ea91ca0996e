//! The places from which a recording can be taken up again, in bounded memory.

use super::{Progress, TapeIndex, inflater::Mark};
use crate::recording::tape::Tape;

/// How many tapes lie between checkpoints, until those outgrow their budget.
const FIRST_INTERVAL: u64 = 128;

/// All that there is to a replay between two tapes.
pub(super) struct Checkpoint {
    pub progress: Progress,
    pub mark: Mark,
    pub memory: Tape,
}

/// Checkpoints at even intervals. Whenever they grow too large, every other one is dropped.
pub(super) struct Checkpoints {
    /// The one at index `n` comes before tape `n * interval`.
    regular: Vec<Checkpoint>,
    interval: u64,
    budget: usize,
    /// Where the last search ended, since the next is likely to end there too.
    pub latest: Option<Checkpoint>,
}

impl Checkpoints {
    pub fn new(budget: usize) -> Self {
        Self {
            regular: Vec::new(),
            interval: FIRST_INTERVAL,
            budget,
            latest: None,
        }
    }

    pub fn is_due(&self, tape: TapeIndex) -> bool {
        tape.0 == self.regular.len() as u64 * self.interval
    }

    pub fn add(&mut self, checkpoint: Checkpoint) {
        self.regular.push(checkpoint);
        while self.bytes() > self.budget && self.regular.len() > 1 {
            self.interval *= 2;
            self.regular
                .retain(|kept| kept.progress.next.0.is_multiple_of(self.interval));
        }
    }

    pub fn bytes(&self) -> usize {
        let bytes = |checkpoint: &Checkpoint| checkpoint.memory.size() + Mark::BYTES;
        self.regular.iter().map(bytes).sum()
    }

    /// The last one that is not past this tape.
    pub fn nearest(&self, tape: TapeIndex) -> Option<&Checkpoint> {
        let all = self.regular.iter().chain(&self.latest);
        all.filter(|checkpoint| checkpoint.progress.next <= tape)
            .max_by_key(|checkpoint| checkpoint.progress.next)
    }
}
