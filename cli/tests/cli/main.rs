//! End-to-end tests of the `qvm` binary.

mod examining;
mod harness;
mod matches;
mod running;
mod usage;
