//! What has proved wrong, in any of a module's code.

use crate::ir::Guess;
use crate::lock;
use qvm_core::FunctionIndex;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

/// All that later code must not take for granted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Mistakes {
    guesses: FxHashSet<Guess>,
    /// The functions that have reached a part that was left out of their code.
    omissions: FxHashSet<FunctionIndex>,
}

#[derive(Default)]
pub(crate) struct Refuted(Mutex<Mistakes>);

impl Refuted {
    pub fn add_guess(&self, guess: Guess) {
        lock(&self.0).guesses.insert(guess);
    }

    pub(super) fn has_guess(&self, guess: Guess) -> bool {
        lock(&self.0).guesses.contains(&guess)
    }

    pub fn add_omission(&self, function: FunctionIndex) {
        lock(&self.0).omissions.insert(function);
    }

    pub(super) fn has_omission(&self, function: FunctionIndex) -> bool {
        lock(&self.0).omissions.contains(&function)
    }

    pub fn all(&self) -> Mistakes {
        lock(&self.0).clone()
    }

    pub fn add_all(&self, mistakes: Mistakes) {
        let mut known = lock(&self.0);
        known.guesses.extend(mistakes.guesses);
        known.omissions.extend(mistakes.omissions);
    }
}
