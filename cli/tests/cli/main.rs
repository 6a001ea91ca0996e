//! End-to-end tests of the `qvm` binary.

mod clients;
mod confined;
mod debugging;
mod dialects;
mod endings;
mod examining;
mod harness;
mod matches;
mod names;
mod running;
mod scenarios;
mod usage;
mod workbench;
