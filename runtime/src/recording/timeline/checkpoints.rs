//! The places from which a recording can be taken up again, in bounded memory.

use super::{Progress, TapeIndex, inflater::Mark};

/// How many tapes lie between checkpoints, until those outgrow their budget.
const FIRST_INTERVAL: u64 = 128;

/// All that there is to a replay between two tapes.
pub(super) struct Checkpoint {
    pub progress: Progress,
    pub mark: Mark,
    pub guest: crate::Checkpoint,
}

/// Checkpoints at even intervals. Whenever they grow too large, every other one is dropped.
pub(super) struct Checkpoints {
    /// The one at index `n` comes before tape `n * interval`.
    regular: Vec<Checkpoint>,
    interval: u64,
    budget: usize,
    /// What the regular ones hold, of which each shares much with the one before.
    bytes: usize,
    /// Where the last search ended, since the next is likely to end there too.
    pub latest: Option<Checkpoint>,
}

impl Checkpoints {
    pub fn new(budget: usize) -> Self {
        Self {
            regular: Vec::new(),
            interval: FIRST_INTERVAL,
            budget,
            bytes: 0,
            latest: None,
        }
    }

    pub fn is_due(&self, tape: TapeIndex) -> bool {
        tape.0 == self.regular.len() as u64 * self.interval
    }

    pub fn add(&mut self, checkpoint: Checkpoint) {
        self.regular.push(checkpoint);
        self.bytes += self.bytes_of(self.regular.len() - 1);
        while self.bytes > self.budget && self.regular.len() > 1 {
            self.interval *= 2;
            self.regular
                .retain(|kept| kept.progress.next.0.is_multiple_of(self.interval));
            self.bytes = (0..self.regular.len()).map(|at| self.bytes_of(at)).sum();
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first is of a new instance.
    fn bytes_of(&self, index: usize) -> usize {
        let memory = |index: usize| &self.regular[index].guest.memory;
        Mark::BYTES + memory(index).bytes_beyond(memory(index.saturating_sub(1)))
    }

    /// The last one that is not past this tape.
    pub fn nearest(&self, tape: TapeIndex) -> Option<&Checkpoint> {
        let index = (tape.0 / self.interval) as usize;
        let regular = self.regular.get(index).or(self.regular.last());
        let all = regular.into_iter().chain(&self.latest);
        all.filter(|checkpoint| checkpoint.progress.next <= tape)
            .max_by_key(|checkpoint| checkpoint.progress.next)
    }
}
