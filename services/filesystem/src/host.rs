//! Files and folders of the host, by the paths that people type.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// Opens a file. If there is none, the error names one that may have been meant.
pub fn open(path: &Path) -> io::Result<File> {
    File::open(path).map_err(|error| with_suggestion(path, error))
}

/// Reads a file or a stream. One of over `limit` bytes is [`ErrorKind::FileTooLarge`].
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    // A pipe or a device states no length.
    let stated = file.metadata()?.len();
    if stated <= limit {
        let mut bytes = Vec::with_capacity(stated as usize);
        let mut file = file.take(limit);
        file.read_to_end(&mut bytes)?;
        if file.into_inner().read(&mut [0])? == 0 {
            return Ok(bytes);
        }
    }
    let cause = format!("it is over the limit of {limit} bytes");
    Err(io::Error::new(ErrorKind::FileTooLarge, cause))
}

/// Whether a path has this extension, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The file at `path`, or the only one whose name differs from that in case alone.
pub fn file_in_any_case(path: &Path) -> Option<PathBuf> {
    let found = if path.exists() {
        path.into()
    } else {
        let name = spelling(path.parent()?, path.file_name()?.to_str()?).ok()??;
        path.with_file_name(name)
    };
    found.is_file().then_some(found)
}

pub(crate) fn with_suggestion(path: &Path, error: io::Error) -> io::Error {
    if error.kind() != ErrorKind::NotFound {
        return error;
    }
    match similar_path(path) {
        Some(meant) => io::Error::new(error.kind(), format!("{error}; did you mean {meant:?}?")),
        None => error,
    }
}

/// A path that exists, and differs only in case, slashes, a `~` or a missing extension.
fn similar_path(typed: &Path) -> Option<PathBuf> {
    let slashed = typed.to_str()?.trim().replace('\\', "/");
    let (mut found, rest) = match slashed.strip_prefix("~/") {
        Some(rest) => (std::env::home_dir()?, rest),
        None => (PathBuf::new(), &*slashed),
    };
    for part in Path::new(rest) {
        if found.join(part).exists() {
            found.push(part);
            continue;
        }
        let is_like = |name: &OsStr| {
            let stem = Path::new(name).file_stem().unwrap_or_default();
            name.eq_ignore_ascii_case(part) || stem.eq_ignore_ascii_case(part)
        };
        // Of `qagame.map` and `qagame.qvm`, this gives the module.
        found.push(names_in(&found, is_like).pop()?);
    }
    (found != typed && found.exists()).then_some(found)
}

/// The names in `folder` that pass a test, sorted. A folder that cannot be listed has none.
fn names_in(folder: &Path, is_wanted: impl Fn(&OsStr) -> bool) -> Vec<OsString> {
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter();
    let names = entries.flatten().flatten().map(|entry| entry.file_name());
    let mut names = Vec::from_iter(names.filter(|name| is_wanted(name)));
    names.sort();
    names
}

/// How `folder` spells `name`: as given if it has that, or else in whatever other case it has it.
pub(crate) fn spelling(folder: &Path, name: &str) -> Result<Option<String>, crate::Error> {
    if folder.join(name).exists() {
        return Ok(Some(name.into()));
    }
    let names = names_in(folder, |other| other.eq_ignore_ascii_case(name));
    match &names[..] {
        [] => Ok(None),
        [only] => Ok(only.to_str().map(String::from)),
        [first, second, ..] => Err(crate::Error::Ambiguous {
            first: folder.join(first),
            second: folder.join(second),
        }),
    }
}
