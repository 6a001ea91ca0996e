//! The checker accepts what the optimiser makes, and nothing that has been tampered with.

mod corrupted;
mod ranges;
mod traps;
