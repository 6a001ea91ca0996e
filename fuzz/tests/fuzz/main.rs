//! Seeded property tests, the corpora and past findings.

mod corpora;
mod harness;
mod properties;
