//! Verification and analysis, in the order in which they run. Each pass is linear.

mod control;
mod frame_use;
mod frames;
mod structure;
mod tables;

pub(crate) use control::resolve_control;
pub(crate) use frames::place_frames;
pub(crate) use structure::split_functions;
