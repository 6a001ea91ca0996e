//! Fuzz targets as plain functions, and the program generator that property tests share.
//!
//! A target panics when it finds a bug. See `docs/fuzzing.md`.

#![deny(unsafe_code)]

mod case;
mod compare;
mod contents;
mod generate;
mod host;
mod rollback;
mod settings;
mod shape;
mod shrink;
pub mod targets;

pub use case::Case;
pub use generate::{Manners, generate};
pub use settings::Settings;
pub use shape::Shape;
pub use shrink::shrink;

/// Input for the generator, the same for a seed on every machine.
pub fn random_input(seed: u64) -> Vec<u8> {
    let mut random = oorandom::Rand32::new(seed);
    (0..random.rand_range(200..2400))
        .map(|_| random.rand_u32() as u8)
        .collect()
}
