//! Finds and loads a map.

use crate::game_file::{has_extension, read_file};
use crate::{Error, arena};
use qvm_collision::Map;
use qvm_filesystem::{Filesystem, Source};
use std::{path::Path, sync::Arc};

/// A map and the name that the game knows it by.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub name: String,
    pub map: Arc<Map>,
}

impl Level {
    /// The map that a user asked for. Only here can a name reach a file outside the search path.
    pub fn chosen(choice: Option<&str>, files: &mut Filesystem) -> Result<Self, Error> {
        let Some(choice) = choice else {
            return Self::load(arena::NAME, &arena::bsp());
        };
        let path = Path::new(choice);
        if !has_extension(path, "bsp") {
            return Self::named(choice, files);
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_member = path.parent().is_some_and(|up| up == "" || up == "maps") && !path.exists();
        if is_member {
            Self::named(&name, files)
        } else {
            Self::load(&name, &read_file(path)?)
        }
    }

    /// A map on the search path.
    pub fn named(name: &str, files: &mut Filesystem) -> Result<Self, Error> {
        match files.read_file(format!("maps/{name}.bsp")) {
            Ok(bytes) => Self::load(name, &bytes),
            Err(qvm_filesystem::Error::NotFound(_)) => {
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

    fn load(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let map = Map::load(bytes).map_err(|cause| Error::BadMap {
            name: name.into(),
            cause,
        })?;
        Ok(Self {
            name: name.into(),
            map: Arc::new(map),
        })
    }
}
