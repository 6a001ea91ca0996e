//! What a compiler reports of the loads and stores that it made.

use std::ops::AddAssign;

/// How the loads and stores in compiled code are kept within guest memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accesses {
    /// Those to which the optimiser left their mask.
    pub masked: u64,
    /// Those that have no mask, and that the checker accepted.
    pub proved: u64,
    /// Those whose mask the optimiser dropped in a function that the checker rejected.
    pub rejected: u64,
    /// The functions that the checker rejected. Each was compiled again, with every mask.
    pub rejected_functions: u64,
}

impl AddAssign for Accesses {
    fn add_assign(&mut self, other: Self) {
        self.masked += other.masked;
        self.proved += other.proved;
        self.rejected += other.rejected;
        self.rejected_functions += other.rejected_functions;
    }
}
