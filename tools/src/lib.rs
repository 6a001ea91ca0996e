//! Tools for seeing inside a QVM module.
//!
//! | To | Use |
//! |---|---|
//! | Name functions from a q3asm `.map` file | [`Symbols`] |
//! | Find the line of C that an instruction came from | [`Sources`] |
//! | Describe a module, or list its code with names and comments | [`inspect::Analysis`] |
//! | Print each trap as it happens | [`Tracer`] |
//! | Find where the time goes | [`Profiler`] |
//!
//! ```
//! use qvm_tools::{Symbols, inspect::Analysis};
//!
//! let file = qvm_runtime::text::assemble("ENTER 8\nCONST trap(2)\nCALL\nLEAVE 8")?.encode();
//! let report = Analysis::new(&file, Symbols::default())?.report();
//! assert_eq!(report.trap_uses[0].name, Some("G_MILLISECONDS"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod escape;
mod file;
pub mod inspect;
mod profile;
mod sources;
mod string_tables;
mod symbols;
mod trace;

pub use escape::printable;
pub use file::{FileError, MAX_FILE_BYTES, SymbolError, read_file};
pub use profile::{Profile, ProfileRow, Profiler};
pub use sources::{Referent, SourceError, SourceFile, SourceLine, Sources, Variable};
pub use string_tables::string_tables;
pub use symbols::Symbols;
pub use trace::{FilterError, Tracer, TrapFilter};
