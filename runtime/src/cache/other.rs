//! Where a user's cache is on Windows, whose folders under it are theirs alone by inheritance.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

#[cfg(windows)]
pub(super) fn user_caches(_variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    known_folders::get_known_folder_path(known_folders::KnownFolder::LocalAppData)
}

#[cfg(not(windows))]
pub(super) fn user_caches(_variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    None
}

pub(super) fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

pub(super) fn check_privacy(_metadata: &Metadata) -> io::Result<()> {
    Ok(())
}

/// Noting its use takes the right to write, if that can be had.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let writable = File::options().read(true).write(true).open(path);
    writable.or_else(|_| File::open(path))
}

pub(super) fn largest_file() -> u64 {
    u64::MAX
}
