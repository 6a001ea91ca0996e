//! The Quake 3 search path over folders and pk3 archives.
//!
//! ```
//! use qvm_filesystem::{Config, Dialect, Filesystem, OpenMode};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut config = Config::new(Dialect::Q3);
//! config.home = Some(folder.path().into());
//! let mut files = Filesystem::mount(config)?;
//!
//! let (log, _length) = files.open("games.log", OpenMode::Append)?;
//! files.write(log, b"InitGame\n")?;
//! files.close(log)?;
//! assert_eq!(files.read_file("games.log")?, b"InitGame\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The names of files are bytes, as modules and paks give them; `&str` works too.

#![forbid(unsafe_code)]
// What only folders need is left over there.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod checksum;
mod config;
mod downloads;
mod error;
mod file_traps;
#[cfg_attr(target_family = "wasm", path = "no_folder.rs")]
mod folder;
mod handle;
mod handle_table;
#[doc(hidden)]
pub mod host;
mod listing;
mod name;
mod open_file;
mod pak;
mod pure_list;
mod purity;
mod scan;
mod search;
mod stand_ins;
mod usage;
mod zip;

pub use checksum::Checksum;
pub use config::{Config, Dialect, Limits};
pub use downloads::{Download, Downloads, Withheld};
pub use error::Error;
pub use handle::{Handle, OpenMode, SeekOrigin};
pub use listing::Listing;
pub use name::may_name_code;
pub use pak::{Member, Pak};
pub use purity::{PakList, PureCheck, Rejection, Verdict};
pub use scan::{FoundPaks, find_paks};
pub use search::{Filesystem, Source};
