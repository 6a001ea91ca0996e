//! Demo files, which hold what one player saw.

mod reading;
mod writing;

pub use reading::{Demo, is_demo};
pub(crate) use writing::Recorder;
