//! Tools for the authors of modules, which watch every instruction that a module executes.
//!
//! Each is an [`Observer`](qvm_runtime::Observer) of a module that was loaded with [`stepping`].

#![forbid(unsafe_code)]

mod coverage;
pub mod debugger;
mod literals;
mod sanitizer;

pub use coverage::{Coverage, CoverageSummary, Tally};
pub use sanitizer::{Finding, FindingKind, Sanitizer};

use qvm_runtime::{Backend, Compilation, Config, Module};

/// Has a module run one instruction at a time, and show each to its observers.
pub fn stepping(config: Config) -> Config {
    config.backend(Backend::Reference).observable(true)
}

/// Has a module's generated code count its blocks, for [`Coverage::follow`]. That needs a
/// [JIT](has_jit).
pub fn counting(config: Config) -> Config {
    config.count_blocks(true).compilation(Compilation::Lazy)
}

/// Whether this build has the JIT, and this system lets it run.
pub fn has_jit() -> bool {
    let image = qvm_core::text::assemble("ENTER 8\nPUSH\nLEAVE 8").expect("it is valid");
    Module::new(&image.encode()).is_ok_and(|module| module.backend() == Backend::Jit)
}
