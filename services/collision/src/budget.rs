//! A cap on work that a file can multiply by referring to the same records many times.

use crate::Damage;

pub(crate) struct Budget {
    spent: usize,
    limit: usize,
    what: &'static str,
}

impl Budget {
    pub fn new(limit: usize, what: &'static str) -> Self {
        Self {
            spent: 0,
            limit,
            what,
        }
    }

    pub fn spend(&mut self, amount: usize) -> Result<(), Damage> {
        self.spent = self.spent.saturating_add(amount);
        Damage::check_limit(self.spent, self.limit, self.what)
    }
}
