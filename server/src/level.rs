//! Finds and loads a map.

use crate::game_file::read_whole;
use crate::{Description, Error, arena, family::Family};
use qvm_collision::{Contents, Map, MapBuilder};
use qvm_filesystem::host::{self, has_extension};
use qvm_filesystem::{Error as FileError, Filesystem, Source};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The handles after these stand for a capsule and a box.
const MAX_INLINE_MODELS: usize = 254;

const FOLDER: &str = "maps/";
const EXTENSION: &str = ".bsp";

/// A map and the name that the game knows it by.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub name: String,
    pub map: Arc<Map>,
}

impl Level {
    /// The map that a user asked for. Only here can a name reach a file outside the search path.
    pub fn chosen(
        choice: Option<&str>,
        files: &mut Filesystem,
        dialect: Description,
    ) -> Result<Self, Error> {
        let Some(choice) = choice else {
            return Self::load(arena::NAME, &arena::bsp(Family::of(dialect)), dialect);
        };
        let path = Path::new(choice);
        let is_bsp = has_extension(path, "bsp");
        if is_bsp && path.exists() {
            return Self::from_file(path, dialect);
        }
        let not_found = match Self::named(&map_name(choice), files, dialect) {
            Err(error @ (Error::NoMap { .. } | Error::Files(FileError::Refused { .. }))) => error,
            found => return found,
        };
        let with_extension = PathBuf::from(format!("{choice}.bsp"));
        let is_on_the_host = Path::new(&map_name(choice)).components().count() > 1;
        if let Some(file) = host::file_in_any_case(if is_bsp { path } else { &with_extension }) {
            Self::from_file(&file, dialect)
        } else if is_bsp && is_on_the_host {
            Self::from_file(path, dialect)
        } else {
            Err(not_found)
        }
    }

    /// A map on the search path, named in any case. The level has the name as it is stored.
    pub fn named(name: &str, files: &mut Filesystem, dialect: Description) -> Result<Self, Error> {
        match files.stored_name(&file_name(name)) {
            Ok(stored) => Self::load(&map_name(&stored), &files.read_file(&stored)?, dialect),
            Err(FileError::NotFound(_)) => {
                let folder = |source| match source {
                    Source::Folder(path) => Some(Path::to_path_buf(path)),
                    _ => None,
                };
                let searched = files.sources().filter_map(folder).collect();
                Err(Error::NoMap {
                    name: name.into(),
                    searched,
                })
            }
            Err(other) => Err(other.into()),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// Whether there is a map of that name. This one may have no file.
    pub fn can_change_to(&self, name: &str, files: &Filesystem) -> bool {
        self.is_named(name) || Self::exists(name, files)
    }

    pub fn exists(name: &str, files: &Filesystem) -> bool {
        files.stored_name(&file_name(name)).is_ok()
    }

    /// A map with nothing in it, but with every inline model that a cgame may ask for.
    pub fn empty(name: &str) -> Self {
        let mut builder = MapBuilder::new();
        for _ in 1..MAX_INLINE_MODELS {
            builder.start_model();
        }
        Self {
            name: name.into(),
            map: Arc::new(builder.build().expect("an empty map is within every limit")),
        }
    }

    /// Where a client looks for it.
    pub fn file_name(&self) -> String {
        file_name(&self.name)
    }

    fn from_file(path: &Path, dialect: Description) -> Result<Self, Error> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::load(&name, &read_whole(path)?, dialect)
    }

    fn load(name: &str, bytes: &[u8], dialect: Description) -> Result<Self, Error> {
        let map = Map::load(bytes).map_err(|cause| Error::BadMap {
            name: name.into(),
            cause,
        })?;
        let body = contents(dialect, "CONTENTS_BODY", Contents::BODY);
        Ok(Self {
            name: name.into(),
            map: Arc::new(map.with_body_contents(body)),
        })
    }
}

/// The bits that a dialect has for some contents.
pub(crate) fn contents(dialect: Description, name: &str, in_quake_3: Contents) -> Contents {
    let own = dialect.constant(name);
    own.map_or(in_quake_3, |bits| Contents(bits.cast_unsigned()))
}

fn file_name(map: &str) -> String {
    format!("{FOLDER}{map}{EXTENSION}")
}

/// A map's name without the folder and the extension that it may come with.
fn map_name(typed: &str) -> String {
    let slashed = typed.trim().replace('\\', "/");
    let mut name = slashed.trim_start_matches("./").trim_start_matches('/');
    if let Some((folder, rest)) = name.split_at_checked(FOLDER.len())
        && folder.eq_ignore_ascii_case(FOLDER)
    {
        name = rest;
    }
    if has_extension(Path::new(name), "bsp") {
        name = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    }
    name.into()
}
