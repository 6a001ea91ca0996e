//! Takes the place of `folder.rs` in WebAssembly, where nothing could keep a name within a folder.

use crate::Error;
use crate::open_file::Contents;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

fn unsupported() -> io::Error {
    let cause = "loose files are not supported in WebAssembly";
    io::Error::new(io::ErrorKind::Unsupported, cause)
}

pub(crate) fn open(folder: &Path, _name: &[u8]) -> Result<Option<Contents>, Error> {
    Err(Error::io(folder)(unsupported()))
}

pub(crate) fn list(_: &Path, _directory: &[u8], _extension: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    Err(unsupported())
}

pub(crate) fn create(
    folder: &Path,
    _name: &[u8],
    _append: bool,
    _created: &mut u64,
    _limit: u64,
) -> Result<(PathBuf, File), Error> {
    Err(Error::io(folder)(unsupported()))
}
