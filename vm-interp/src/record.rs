//! A function's profile as plain data.
//!
//! It names instructions and not steps, so it also fits the same file under other semantics.

use crate::steps::{RegisterStep, Steps};
use qvm_core::InstructionIndex;

/// What has been seen of one function.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Record {
    pub(crate) entries: u32,
    tallies: Vec<Tallied>,
    /// The counts that are not 0, each after its instruction's offset in the function.
    arrivals: Vec<(u32, u32)>,
}

/// A step whose tally is not blank.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Tallied {
    at: u32,
    words: [u32; 2],
}

impl Tallied {
    fn of(step: &RegisterStep) -> Self {
        Self {
            at: step.at.0,
            words: step.tally.words(),
        }
    }
}

impl Record {
    pub(crate) fn of(function: &Steps) -> Self {
        let tallies = function.steps.iter().map(Tallied::of);
        let arrivals = function.arrivals.get().into_iter().flatten();
        let arrivals = (0..).zip(arrivals.map(|counter| counter.get()));
        Self {
            entries: function.entries.get(),
            tallies: tallies.filter(|it| it.words != [0, 0]).collect(),
            arrivals: arrivals.filter(|&(_, count)| count > 0).collect(),
        }
    }

    /// Starts the counts of the same function's new steps from this.
    pub(crate) fn apply_to(&self, function: &Steps) {
        function.entries.set(self.entries);
        for tallied in &self.tallies {
            if let Some(step) = function.tallied_step(InstructionIndex(tallied.at)) {
                function.steps[step].tally.set_words(tallied.words);
            }
        }
        for &(offset, count) in &self.arrivals {
            function.all_arrivals()[offset as usize].set(count);
        }
    }
}
