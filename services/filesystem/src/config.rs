use std::path::{Path, PathBuf};

use crate::{Error, host};

/// The engine whose behaviour is reproduced where the two differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// ioquake3.
    #[default]
    Q3,
    /// The Urban Terror 4 engine.
    Urt,
}

/// What to mount. No game folder has to exist.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Whose rules apply.
    pub dialect: Dialect,
    /// The read-only root that holds game folders (`fs_basepath`).
    pub install: Option<PathBuf>,
    /// The user's root (`fs_homepath`). It beats `install`, and is made on the first write.
    /// Without it, nothing can be written.
    pub home: Option<PathBuf>,
    /// The game folder that is searched last: `baseq3` or `q3ut4` by default.
    pub base_game: String,
    /// A game folder searched between `game` and `base_game` (`fs_basegame`).
    pub parent_game: Option<String>,
    /// The mod's folder (`fs_game`).
    pub game: Option<String>,
    /// Single paks, searched in this order before any game folder.
    pub paks: Vec<PathBuf>,
    /// What a module may use.
    pub limits: Limits,
}

impl Config {
    /// No roots: nothing is found and nothing can be written.
    pub fn new(dialect: Dialect) -> Self {
        let base_game = match dialect {
            Dialect::Q3 => "baseq3",
            Dialect::Urt => "q3ut4",
        };
        Self {
            dialect,
            install: None,
            home: None,
            base_game: base_game.into(),
            parent_game: None,
            game: None,
            paks: Vec::new(),
            limits: Limits::default(),
        }
    }

    /// Turns the games' names, as users type them, into those of their folders.
    pub(crate) fn tidied(mut self) -> Result<Self, Error> {
        self.game.take_if(|game| game.is_empty());
        self.parent_game.take_if(|game| game.is_empty());
        let optional = self.game.iter_mut().chain(&mut self.parent_game);
        for game in optional.chain([&mut self.base_game]) {
            let name = game.trim_end_matches(['/', '\\']);
            let name = name.trim_start_matches("./").trim_start_matches(".\\");
            if matches!(name, "" | "." | "..") || name.contains(['/', '\\', ':', '\0']) {
                return Err(Error::GameName(game.clone()));
            }
            let roots = self.install.iter().chain(&self.home);
            let mut spellings = roots.filter_map(|root| host::spelling(root, name).transpose());
            *game = spellings.next().transpose()?.unwrap_or_else(|| name.into());
        }
        Ok(self)
    }

    /// The distinct game folders, in search order. Files are written to the first.
    pub(crate) fn games(&self) -> Vec<&str> {
        let mut games = vec![self.base_game.as_str()];
        for game in self.parent_game.iter().chain(&self.game) {
            if !games.iter().any(|known| known.eq_ignore_ascii_case(game)) {
                games.insert(0, game);
            }
        }
        games
    }
}

/// Bounds on what a module can make the host spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Files open at once: 63 by default, as in the engines.
    pub handles: usize,
    /// The size of a file that is read, unpacked: 256 MiB by default.
    pub file_bytes: u64,
    /// The total size of the pak members open at once: 512 MiB by default.
    pub open_member_bytes: u64,
    /// Bytes written since mounting, with any gaps left by seeking: 256 MiB by default.
    pub written_bytes: u64,
    /// Files and folders made since mounting: 4,096 by default.
    pub created_files: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            handles: 63,
            file_bytes: 256 << 20,
            open_member_bytes: 512 << 20,
            written_bytes: 256 << 20,
            created_files: 4096,
        }
    }
}

/// A game's folder under a root, in whatever case that root has it. It need not exist.
pub(crate) fn game_folder(root: &Path, game: &str) -> Result<PathBuf, Error> {
    Ok(root.join(host::spelling(root, game)?.as_deref().unwrap_or(game)))
}
