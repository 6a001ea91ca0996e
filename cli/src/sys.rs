//! All that depends on the system.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{self, Path, PathBuf};

/// Calls `heard` on another thread, with the number of each SIGINT, SIGTERM and SIGHUP.
#[cfg(unix)]
pub fn listen_for_signals(mut heard: impl FnMut(u8) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // Once SIGXFSZ is caught, a write past `ulimit -f` is an error like any other.
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    // Under `nohup`, the run is meant to outlive its terminal.
    if !is_ignored(SIGHUP) {
        signals.add_signal(SIGHUP)?;
    }
    let listen = move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            heard(signal as u8);
        }
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "signal-hook cannot tell how a signal is handled"
)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: It is a C struct of integers and nullable pointers, for which zeros are valid.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: With no new action this changes nothing, and only fills in the struct.
    let status = unsafe { libc::sigaction(signal, std::ptr::null(), &raw mut action) };
    status == 0 && action.sa_sigaction == libc::SIG_IGN
}

/// Calls `heard` on another thread, with SIGINT's number for each Ctrl-C.
#[cfg(windows)]
pub fn listen_for_signals(mut heard: impl FnMut(u8) + Send + 'static) -> io::Result<()> {
    const SIGINT: u8 = 2;
    ctrlc::set_handler(move || heard(SIGINT)).map_err(io::Error::other)
}

/// Whether a path leads to something that is neither a regular file nor a folder.
pub fn is_device(path: &Path) -> bool {
    // Windows has no metadata for `NUL` and its like, but puts them under this prefix.
    let is_reserved = |full: PathBuf| full.as_os_str().as_encoded_bytes().starts_with(br"\\.\");
    if cfg!(windows) && path::absolute(path).is_ok_and(is_reserved) {
        return true;
    }
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Whether the entries of a folder, by its real path, are the files that a process has open.
pub fn lists_open_files(folder: &Path) -> bool {
    let is_in_proc = folder.starts_with("/proc") && folder.ends_with("fd");
    cfg!(unix) && (is_in_proc || folder == Path::new("/dev/fd"))
}

/// A file's name, such that two which the system's usual filesystem takes for one are equal.
pub fn comparable_name(name: OsString) -> OsString {
    if cfg!(any(windows, target_os = "macos")) {
        name.to_string_lossy().to_lowercase().into()
    } else {
        name
    }
}

/// Gives a file the group and the owner of another, as far as the user may.
#[cfg(unix)]
pub fn copy_owner(from: &Metadata, to: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    let _ = fchown(to, None, Some(from.gid()));
    let _ = fchown(to, Some(from.uid()), None);
}

/// A new file has the rights that its folder gives.
#[cfg(windows)]
pub fn copy_owner(_from: &Metadata, _to: &File) {}
