//! Keeps a command's outputs from destroying anything.
//!
//! A command lists its [`Inputs`], and closes the list to get its [`Outputs`]. Claiming a path from
//! those, for a [`Format`], is the only way to an [`OutputFile`]. So every output is checked, and
//! before anything runs.

mod format;
mod inputs;
mod output_file;
mod outputs;
mod place;

pub use format::Format;
pub use inputs::Inputs;
pub use output_file::OutputFile;
pub use outputs::Outputs;
