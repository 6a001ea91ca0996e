//! Random choices.

pub(crate) struct Dice(oorandom::Rand32);

impl Dice {
    pub fn new(seed: u64, stream: u64) -> Self {
        Self(oorandom::Rand32::new_inc(seed, stream))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.rand_range(0..limit as u32) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// There must be something to pick.
    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }
}
