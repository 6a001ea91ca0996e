//! The engine's folders, for the files that are read without the engine's help.

use crate::engine::{Ended, Engine};
use std::ffi::CStr;
use std::fs;
use std::path::{self, Path, PathBuf};

/// The cvars that name the folders under which an engine writes. ioquake3 now has three.
const HOMES: [&CStr; 4] = [
    c"fs_homepath",
    c"fs_homedatapath",
    c"fs_homeconfigpath",
    c"fs_homestatepath",
];

pub(crate) struct Folders {
    pub homes: Vec<PathBuf>,
    pub base: PathBuf,
}

impl Folders {
    pub fn read(engine: Engine) -> Result<Self, Ended> {
        let mut homes = Vec::new();
        for cvar in HOMES {
            let home = engine.cvar(cvar)?;
            if !home.is_empty() {
                homes.push(home.into());
            }
        }
        let base = engine.cvar(c"fs_basepath")?.into();
        Ok(Self { homes, base })
    }

    /// Where a module can write, here or on the engine's own VM. It can choose any game folder in a
    /// home, and follow any link there.
    pub fn open_to_modules(&self) -> Vec<PathBuf> {
        let listings = self.homes.iter().flat_map(fs::read_dir);
        let games = listings.flatten().flatten().map(|entry| entry.path());
        self.homes.iter().cloned().chain(games).collect()
    }

    /// Whether a module could write this file.
    pub fn are_open_to_modules(&self, file: &Path) -> bool {
        let open = self.open_to_modules();
        let open = Vec::from_iter(open.iter().flat_map(fs::canonicalize));
        let Ok(file) = path::absolute(file) else {
            return true;
        };
        let mut ways = file.ancestors().flat_map(fs::canonicalize);
        ways.any(|way| open.iter().any(|folder| way.starts_with(folder)))
    }
}
