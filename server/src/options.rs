//! What a server is given to work with.

use crate::{Description, Error, GameFile};
use qvm_console::{CvarFlags, CvarTable};
use qvm_filesystem::{Config, Filesystem};
use std::path::{Path, PathBuf};

/// Where a server finds its files, and how it is set up. The default needs no files at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The folder that holds the game folders. It is only read.
    pub basepath: Option<PathBuf>,
    /// The folder under which the module may write. Without one, nothing is written to disk.
    pub homepath: Option<PathBuf>,
    /// The game folder: its name in any case, or its path. It is searched before those that the cvars `fs_basegame` and
    /// `com_basegame` name, of which the last is `baseq3`, `q3ut4` or the dialect's own by default.
    pub game: Option<String>,
    /// A map's name, or the path of a `.bsp` file. Without one, the built-in arena is used.
    pub map: Option<String>,
    /// The engine whose behaviour the module expects, such as `Dialect::Urt.into()`.
    pub dialect: Description,
    /// Cvars to set before the module starts, as names and values. A later one wins.
    pub cvars: Vec<(String, String)>,
}

impl Options {
    pub(crate) fn cvar(&self, name: &str) -> Option<&str> {
        let found = self
            .cvars
            .iter()
            .rfind(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The cvars that an engine starts with: its own, as names, defaults and flags, and then those
    /// of the dialect and of these options. `game` is the mod's folder.
    pub fn first_cvars(
        &self,
        own: &[(&str, &str, CvarFlags)],
        game: &str,
    ) -> Result<CvarTable, Error> {
        let refuse = |cause: qvm_console::Error| Error::BadOption(cause.to_string());
        let mut cvars = CvarTable::default();
        for &(name, default, flags) in own {
            let default = self.dialect.cvar(name).unwrap_or(default);
            cvars.declare(name, default, flags).map_err(refuse)?;
        }
        for (name, default) in self.dialect.cvars() {
            let flags = CvarFlags::empty();
            cvars.declare(name, default, flags).map_err(refuse)?;
        }
        for (name, value) in &self.cvars {
            cvars.preset(name, value).map_err(refuse)?;
        }
        cvars.assign("fs_game", game).map_err(refuse)?;
        Ok(cvars)
    }

    /// Mounts the search path of a module.
    pub fn mount(&self, file: &GameFile) -> Result<Filesystem, Error> {
        let root =
            |given: &Option<PathBuf>, cvar| given.clone().or(self.cvar(cvar).map(Into::into));
        let mut config = Config::new(self.dialect.into());
        config.install = root(&self.basepath, "fs_basepath");
        config.home = root(&self.homepath, "fs_homepath");
        config.game = self.game.clone().or(self.cvar("fs_game").map(Into::into));
        if let Some((parent, name)) = config.game.as_deref().and_then(split_folder) {
            let install = config.install.get_or_insert_with(|| parent.clone());
            if install.canonicalize().ok() == parent.canonicalize().ok() {
                config.game = Some(name);
            }
        }
        config.parent_game = self.cvar("fs_basegame").map(Into::into);
        config.base_game = self
            .cvar("com_basegame")
            .or(self.dialect.cvar("com_basegame"))
            .map_or(config.base_game, Into::into);
        config.paks.extend(file.pak().map(Into::into));
        Ok(Filesystem::mount(config)?)
    }
}

/// The parent and the name of a folder that exists, if `game` is the path of one.
fn split_folder(game: &str) -> Option<(PathBuf, String)> {
    let path = Path::new(game);
    let parent = path.parent().filter(|&up| up != "" && path.is_dir())?;
    Some((parent.into(), path.file_name()?.to_str()?.into()))
}
