//! The C API. `include/qvm.h` is generated from this crate, and `docs/embedding-c.md` teaches it.

mod config;
mod instance;
mod memory;
mod module;
mod recording;
mod status;

pub use {config::*, instance::*, memory::*, module::*, status::*};
