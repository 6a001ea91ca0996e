//! End-to-end tests of the `qvm` binary.

mod caching;
mod clients;
mod confined;
mod debugging;
mod demos;
mod dialects;
mod endings;
mod examining;
mod fuzzing;
mod harness;
mod idleness;
mod matches;
mod names;
mod outputs;
mod replaying;
mod running;
#[cfg(unix)]
mod saving;
mod scenarios;
#[cfg(target_os = "linux")]
mod serving;
mod usage;
mod workbench;
