//! When a module's functions are compiled, on which thread, and where their code is kept.
//!
//! An instance's [`Judge`] asks the module's [`Code`] for a function. That makes a job of one of
//! its `slots`, and does it at once or gives it to the `worker`. `eager` does every function's. The
//! result goes to the `store`, which puts it in `code_memory` and announces its address.
//! `saving` carries all that to the next run, by way of a [`Shelf`].

mod code;
mod code_memory;
mod eager;
mod judge;
mod perf_map;
mod saving;
mod shelf;
mod slots;
mod store;
mod worker;

pub use code::Code;
pub(crate) use judge::Judge;
pub use shelf::Shelf;
