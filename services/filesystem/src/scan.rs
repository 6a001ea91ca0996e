//! Finds the paks and folders to search, and puts them in order.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::game_folder;
use crate::usage::Usage;
use crate::{Config, Dialect, Error, Pak, host, name};

/// The folder below Urban Terror's base game that fetched paks go to.
pub(crate) const DOWNLOAD_FOLDER: &str = "download";

/// One place to search.
#[derive(Clone)]
pub(crate) enum Layer {
    Folder(PathBuf),
    Pak(MountedPak),
}

#[derive(Clone)]
pub(crate) struct MountedPak {
    pub pak: Arc<Pak>,
    /// The name of the folder that it is published under.
    pub game: String,
    pub usage: Usage,
}

impl Layer {
    pub(crate) fn pak(&self) -> Option<&MountedPak> {
        match self {
            Self::Folder(_) => None,
            Self::Pak(mounted) => Some(mounted),
        }
    }

    fn from_pak(pak: Pak, game: &str) -> Self {
        Self::Pak(MountedPak {
            pak: pak.into(),
            game: game.into(),
            usage: Usage::default(),
        })
    }
}

/// The result of [`find_paks`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct FoundPaks {
    /// The usable paks, in search order.
    pub paks: Vec<Pak>,
    /// What is wrong with each of the others, which an engine would pass over.
    pub skipped: Vec<Error>,
    /// The paths of the usable paks and of ioquake3's `.pk3dir` folders, in search order.
    pub order: Vec<PathBuf>,
}

/// The pak or `.pk3dir` folder at `path`, or those in the game folder at `path`.
pub fn find_paks(path: impl AsRef<Path>) -> Result<FoundPaks, Error> {
    let path = path.as_ref();
    let mut found = FoundPaks::default();
    if !path.is_dir() {
        found.add(Pak::open(path)?);
    } else if is_pak_folder(path) {
        found.order.push(path.into());
    } else {
        for entry in entries_in_search_order(path).map_err(Error::io(path))? {
            if is_pak_folder(&entry) {
                found.order.push(entry);
            } else if is_pak(&entry) {
                match Pak::open(entry) {
                    Ok(pak) => found.add(pak),
                    Err(error) => found.skipped.push(error),
                }
            }
        }
    }
    Ok(found)
}

impl FoundPaks {
    fn add(&mut self, pak: Pak) {
        self.order.push(pak.path().into());
        self.paks.push(pak);
    }
}

#[derive(Default)]
pub(crate) struct Scan {
    pub layers: Vec<Layer>,
    pub skipped: Vec<Error>,
}

impl Scan {
    pub(crate) fn run(config: &Config) -> Result<Self, Error> {
        if let Some(install) = &config.install {
            let listed =
                fs::read_dir(install).map_err(|error| host::with_suggestion(install, error));
            listed.map_err(Error::io(install))?;
        }
        let mut roots: Vec<_> = config.home.iter().chain(&config.install).collect();
        roots.dedup();
        let games = config.games();

        let mut scan = Self::default();
        for path in &config.paks {
            scan.layers
                .push(Layer::from_pak(Pak::open(path)?, games[0]));
        }
        for game in games {
            for root in &roots {
                let folder = game_folder(root, game)?;
                scan.add_game_folder(config.dialect, &folder, game);
                if config.dialect == Dialect::Urt && game == config.base_game {
                    scan.add_game_folder(
                        config.dialect,
                        &folder.join(DOWNLOAD_FOLDER),
                        DOWNLOAD_FOLDER,
                    );
                }
            }
        }
        Ok(scan)
    }

    fn add_game_folder(&mut self, dialect: Dialect, folder: &Path, game: &str) {
        let entries = entries_in_search_order(folder).unwrap_or_else(|error| {
            if error.kind() != ErrorKind::NotFound {
                self.skipped.push(Error::io(folder)(error));
            }
            Vec::new()
        });
        let mut packed = Vec::new();
        for entry in entries {
            if is_pak(&entry) {
                match Pak::open(entry) {
                    Ok(pak) => packed.push(Layer::from_pak(pak, game)),
                    Err(error) => self.skipped.push(error),
                }
            } else if dialect == Dialect::Q3 && is_pak_folder(&entry) {
                packed.push(Layer::Folder(entry));
            }
        }
        let loose_place = match dialect {
            Dialect::Q3 => 0,
            Dialect::Urt => packed.len(),
        };
        packed.insert(loose_place, Layer::Folder(folder.into()));
        self.layers.append(&mut packed);
    }
}

fn file_name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// A dangling link counts, so that it is reported. What macOS leaves beside a pak does not.
fn is_pak(path: &Path) -> bool {
    let name = file_name(path);
    let is_mac_metadata = || name.starts_with(b"._") && Pak::open(path).is_err();
    name::ends_with(name, ".pk3") && !path.is_dir() && !is_mac_metadata()
}

fn is_pak_folder(path: &Path) -> bool {
    name::ends_with(file_name(path), ".pk3dir") && path.is_dir()
}

/// Later names win. The engines compare C strings of signed bytes, in upper case; names that tie
/// are ordered by their bytes, so that no result depends on the host.
fn entries_in_search_order(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let weight = |&byte: &u8| match byte {
        b'\\' | b':' => b'/'.cast_signed(),
        _ => byte.to_ascii_uppercase().cast_signed(),
    };
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut names = entries.collect::<io::Result<Vec<_>>>()?;
    names.sort_by_cached_key(|name| {
        let weights: Vec<_> = name
            .as_encoded_bytes()
            .iter()
            .chain(&[0])
            .map(weight)
            .collect();
        Reverse((weights, name.clone()))
    });
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}
