//! Reads text files of bounded size.

use std::io;
use std::path::{Path, PathBuf};

/// The largest assembly or symbol file that is read: 256 MiB.
pub const MAX_FILE_BYTES: u64 = 1 << 28;

/// Why a file cannot be used. The message starts with the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// It cannot be read.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// It is over [`MAX_FILE_BYTES`].
    #[error("{}: the file is over the limit of {} MiB", .0.display(), MAX_FILE_BYTES >> 20)]
    TooLarge(PathBuf),
    /// It is a damaged pak.
    #[error(transparent)]
    Pak(#[from] qvm_filesystem::Error),
    /// It is not a symbol file.
    #[error("{0}: {1}")]
    Symbols(String, SymbolError),
}

/// A line of a `.map` file that cannot be understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
#[non_exhaustive]
pub struct SymbolError {
    /// The line, counting from 1.
    pub line: usize,
    pub(crate) cause: &'static str,
}

/// Reads a file or a stream of at most [`MAX_FILE_BYTES`].
pub fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    qvm_filesystem::host::read(path, MAX_FILE_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => FileError::TooLarge(path.into()),
        _ => FileError::Io(path.into(), error),
    })
}
