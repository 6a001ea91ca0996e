//! Where a path leads, whatever links and spellings are on the way.

use crate::sys;
use same_file::Handle;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

/// As on Linux.
const MAX_LINKS: usize = 40;

/// What tells one regular file from every other.
#[derive(PartialEq, Eq)]
pub(super) enum Identity {
    Existing(Handle),
    /// The file that would be made in this folder, under this name.
    Absent(Handle, OsString),
}

impl Identity {
    /// `None` unless there is a regular file to read. Opening a pipe would disturb its other end.
    pub fn of_file(path: &Path) -> Option<Self> {
        Self::of_open(path.is_file().then(|| Handle::from_path(path))?)
    }

    /// `None` for a terminal, a pipe or another device, which any number of streams may share.
    pub fn of_open(handle: io::Result<Handle>) -> Option<Self> {
        let handle = handle.ok()?;
        let is_file = handle.as_file().metadata().ok()?.is_file();
        is_file.then_some(Self::Existing(handle))
    }
}

/// What an output's path leads to.
pub(super) enum Place {
    /// A device or a pipe, which is written to and never replaced.
    Device,
    /// A regular file that the shell has opened, by a name such as `/dev/stdout`.
    Redirected,
    /// A regular file, which need not exist, by a path that has no link in it.
    File(PathBuf),
}

impl Place {
    pub fn of(path: &Path) -> io::Result<Self> {
        let last_byte = path.as_os_str().as_encoded_bytes().last();
        let ends_as_folder = last_byte.is_some_and(|&byte| path::is_separator(byte.into()));
        if ends_as_folder || path.is_dir() {
            return Err(io::Error::other("it is a folder"));
        }
        if sys::is_device(path) {
            return Ok(Self::Device);
        }
        // The last link may dangle, so that `canonicalize` cannot follow it.
        let mut path = path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let (folder, name) = split(&path)?;
            if sys::lists_open_files(&folder) {
                return Ok(Self::Redirected);
            }
            path = folder.join(name);
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("its links go round in a circle"))
    }

    /// The identity of the file at `path`, which led here.
    pub fn identity(&self, path: &Path) -> io::Result<Option<Identity>> {
        match self {
            Self::Device => Ok(None),
            Self::File(real) if !real.try_exists()? => {
                let (folder, name) = split(real)?;
                let name = sys::comparable_name(name);
                Ok(Some(Identity::Absent(Handle::from_path(folder)?, name)))
            }
            Self::File(_) | Self::Redirected => {
                Ok(Some(Identity::Existing(Handle::from_path(path)?)))
            }
        }
    }
}

/// The real path of a file's folder, and the file's name.
fn split(path: &Path) -> io::Result<(PathBuf, OsString)> {
    let missing = || io::Error::other("its folder does not exist");
    let (folder, name) = path.parent().zip(path.file_name()).ok_or_else(missing)?;
    match fs::canonicalize(folder) {
        Ok(folder) => Ok((folder, name.into())),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(missing()),
        Err(error) => Err(error),
    }
}
