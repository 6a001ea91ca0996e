//! Compiled code that is kept on disk, for later starts.

mod entry;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod sys;

pub use entry::CacheEntry;
pub(crate) use entry::Place;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

/// The entries that were used longest ago are removed, to keep a cache below this size.
const MAX_BYTES: u64 = 256 << 20;

/// A file that is still half written after this long was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// A folder in which modules keep their compiled code, so that a later start runs at full speed from
/// its first call. It never changes a result, and no error of its own fails a load or a call.
///
/// ```no_run
/// use qvm_runtime::{CodeCache, Config};
/// let config = Config::new().cache(CodeCache::user());
/// ```
///
/// **What is in it is run as native code**, so no module may be able to write there. On Unix it is
/// used only if it is the user's own, and nobody else can write it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeCache {
    folder: PathBuf,
}

impl CodeCache {
    /// `qvm` in the user's folder for caches, if they have one.
    pub fn user() -> Option<Self> {
        Self::of_user(|name| env::var_os(name))
    }

    /// A folder of your choice. It is made when first needed.
    pub fn at(folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        // The process may go to another working folder.
        let folder = path::absolute(folder).unwrap_or_else(|_| folder.into());
        Self { folder }
    }

    /// Reads the value of the option `cache`: `user`, `off` or a folder. `variable` gives the
    /// environment's values.
    #[doc(hidden)]
    pub fn named(value: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Option<Self> {
        let word = value.to_string_lossy().trim().to_ascii_lowercase();
        match &*word {
            "" | "user" | "on" | "true" | "1" => Self::of_user(variable),
            "off" | "none" | "false" | "0" => None,
            _ => Some(Self::at(value)),
        }
    }

    fn of_user(variable: impl Fn(&str) -> Option<OsString>) -> Option<Self> {
        Some(Self::at(sys::user_caches(variable)?.join("qvm")))
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether it lies in a folder, or is reached through it. Links are followed.
    pub fn is_within(&self, folder: &Path) -> bool {
        let Ok(folder) = path::absolute(folder) else {
            return false;
        };
        let folder = resolved(&folder);
        let mut ways = self.folder.ancestors().map(resolved);
        ways.any(|way| way.starts_with(&folder))
    }

    /// Makes its folder if need be, and says why code cannot be kept there, if so.
    pub fn prepare(&self) -> io::Result<()> {
        sys::create_private_folder(&self.folder)?;
        self.check_privacy()
    }

    fn check_privacy(&self) -> io::Result<()> {
        sys::check_privacy(&fs::metadata(&self.folder)?)
    }

    /// What it holds, the most recently used first.
    pub fn entries(&self) -> io::Result<Vec<CacheEntry>> {
        let files = self.files()?.into_iter();
        let mut entries = Vec::from_iter(files.filter_map(CacheEntry::read));
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        Ok(entries)
    }

    /// Removes every entry, and gives their number. Any other file stays.
    pub fn clear(&self) -> io::Result<usize> {
        let entries = self.entries()?;
        for entry in &entries {
            remove(&entry.path)?;
        }
        self.remove_abandoned()?;
        Ok(entries.len())
    }

    /// Makes room for a new entry of this size.
    fn make_room(&self, bytes: u64) -> io::Result<()> {
        let mut total = bytes;
        for entry in self.entries()? {
            total += entry.bytes;
            if total > MAX_BYTES {
                remove(&entry.path)?;
            }
        }
        self.remove_abandoned()
    }

    fn remove_abandoned(&self) -> io::Result<()> {
        for path in self.files()?.iter().filter(|it| entry::is_unfinished(it)) {
            let modified = fs::metadata(path).and_then(|it| it.modified());
            let age = modified.ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED_AFTER) {
                remove(path)?;
            }
        }
        Ok(())
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        match fs::read_dir(&self.folder) {
            Ok(files) => files.map(|file| Ok(file?.path())).collect(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}

/// Another process may have been quicker.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// An absolute path without links, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let resolve = |existing: &Path| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(fs::canonicalize(existing).ok()?.join(rest))
    };
    path.ancestors().find_map(resolve).unwrap_or(path.into())
}
