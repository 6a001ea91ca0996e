//! Where a user's cache is on Unix, and what makes it theirs alone.

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, geteuid, getrlimit};
use std::ffi::OsString;
use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

const IN_HOME: &str = if cfg!(target_os = "macos") {
    "Library/Caches"
} else {
    ".cache"
};

/// It takes the environment from its caller, as an engine's may have been changed by a module.
pub(super) fn user_caches(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let absolute = |name| {
        variable(name)
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
    };
    absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(IN_HOME)))
}

/// Under `sudo` the home may be another user's, who could then not use what was made in it.
pub(super) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find_map(|it| it.metadata().ok());
    let is_borrowed = |owner: u32| owner != 0 && owner != geteuid().as_raw();
    if nearest.is_some_and(|metadata| is_borrowed(metadata.uid())) {
        return Err(io::Error::other("it belongs to another user"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub(super) fn check_privacy(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() != geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    let permissions = Mode::from_raw_mode(metadata.mode() as _);
    if permissions.intersects(Mode::WGRP | Mode::WOTH) {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

/// It follows no link, and waits for no pipe.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// Writing more would kill the process with a signal.
pub(super) fn largest_file() -> u64 {
    getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
}
