//! Tools for the authors of modules, which watch every instruction that a module executes.
//!
//! Each is an [`Observer`](qvm_runtime::Observer) of a module that was loaded with [`stepping`].

#![forbid(unsafe_code)]

mod coverage;
pub mod debugger;
mod literals;
mod reachable;
mod sanitizer;

pub use coverage::{Coverage, CoverageSummary, CoveredSanitizer, Tally};
pub use sanitizer::{Finding, FindingKind, Sanitizer};

use qvm_runtime::{Backend, Config};

/// Has a module run one instruction at a time, and show each to its observers.
pub fn stepping(config: Config) -> Config {
    config.backend(Backend::Reference).observable(true)
}

/// Has a module count its blocks, for [`Coverage::follow`]. The JIT and the interpreter can.
pub fn counting(config: Config) -> Config {
    config.count_blocks(true)
}
