use std::io;
use std::path::{Path, PathBuf};

use crate::Handle;

/// Why the filesystem refused. Control characters in names are escaped in every message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No searched source has the file.
    #[error("{0:?} was not found")]
    NotFound(String),
    /// The name may not be read or written.
    #[error("{name:?} is refused: {reason}")]
    Refused {
        /// The name that was asked for.
        name: String,
        /// The rule that it breaks.
        reason: &'static str,
    },
    /// A game's name is not that of a single folder.
    #[error("the game {0:?} must be the name of one folder in the base or home path, not a path")]
    GameName(String),
    /// The archive cannot be used.
    #[error("{path:?} is not a usable pak: {cause}")]
    BadPak {
        /// The archive.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The host refused, or a member's data is damaged.
    #[error("{path:?}: {cause}")]
    Io {
        /// The file or folder; for a member, its name under its pak's path.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A file is over [`Limits::file_bytes`](crate::Limits::file_bytes).
    #[error("{name:?} has {size} bytes; the limit for a file is {limit}")]
    TooLarge {
        /// The file.
        name: String,
        /// Its size, unpacked.
        size: u64,
        /// The limit.
        limit: u64,
    },
    /// Another of the [`Limits`](crate::Limits), or one of the protocol's, would be passed.
    #[error("over the limit of {limit} {what}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// The limit.
        limit: u64,
    },
    /// The handle names no open file.
    #[error("file handle {} is not open", .0.0)]
    BadHandle(Handle),
    /// A file open for reading was written, or the reverse.
    #[error("file handle {} is not open for {wanted}", .handle.0)]
    WrongMode {
        /// The handle.
        handle: Handle,
        /// `reading` or `writing`.
        wanted: &'static str,
    },
    /// A word in a list of checksums is not one.
    #[error("{0:?} is not a checksum")]
    BadChecksum(String),
    /// A name matches several files or folders, but none in its own case.
    #[error("both {first:?} and {second:?} exist: give the name in the case of one of them")]
    #[non_exhaustive]
    Ambiguous {
        /// One of them.
        first: PathBuf,
        /// Another.
        second: PathBuf,
    },
}

impl Error {
    pub(crate) fn not_found(name: &[u8]) -> Self {
        Self::NotFound(String::from_utf8_lossy(name).into())
    }

    pub(crate) fn refused(name: &[u8], reason: &'static str) -> Self {
        Self::Refused {
            name: String::from_utf8_lossy(name).into(),
            reason,
        }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Io {
            path: path.into(),
            cause,
        }
    }
}

pub(crate) fn check_limit(amount: u64, limit: u64, what: &'static str) -> Result<(), Error> {
    if amount > limit {
        return Err(Error::Limit { what, limit });
    }
    Ok(())
}

pub(crate) fn check_file_size(name: &[u8], size: u64, limit: u64) -> Result<(), Error> {
    // The traps report lengths as signed words.
    let limit = limit.min(i32::MAX as u64);
    if size > limit {
        let name = String::from_utf8_lossy(name).into();
        return Err(Error::TooLarge { name, size, limit });
    }
    Ok(())
}
