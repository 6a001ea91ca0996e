//! Verification and analysis. Each pass is linear, and they run in this order:
//!
//! 1. `structure` splits the code into functions, and checks operands and their depths.
//! 2. `control` finds where jumps and calls go, with `tables` for switches.
//! 3. `frames` decides what leaves guest memory, from what `frame_use` and `arguments` find.
//! 4. `zero_tests` marks the float branches that ioquake3's rule for NaNs leaves out.

mod arguments;
mod body;
mod control;
mod frame_use;
mod frames;
mod structure;
mod tables;
mod words;
mod zero_tests;

pub(crate) use control::resolve_control;
pub(crate) use frames::place_frames;
pub(crate) use structure::split_functions;
pub(crate) use zero_tests::mark_zero_tests;
