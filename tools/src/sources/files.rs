//! Finds the `.asm` files that a user means, and the C files that they name.

use super::SourceError;
use super::assembly::{self, Unit};
use crate::{FileError, read_file};
use qvm_filesystem::host::has_extension;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// The most `.asm` files that are read.
const MAX_FILES: usize = 4096;

/// Where a unit was read from.
pub(super) struct Origin {
    pub path: PathBuf,
    /// A file that was only found in a folder may belong to another module.
    pub is_named: bool,
}

/// Reads each file, and each `.asm` file in or below each folder.
pub(super) fn read_units(paths: &[PathBuf]) -> Result<(Vec<Origin>, Vec<Unit>), SourceError> {
    let mut origins = Vec::new();
    for path in paths {
        let is_named = !path.is_dir();
        let files = match is_named {
            true => vec![path.clone()],
            false => assembly_in(path)?,
        };
        origins.extend(files.into_iter().map(|path| Origin { path, is_named }));
    }
    if origins.len() > MAX_FILES {
        return Err(SourceError::new(format!(
            "there are over {MAX_FILES} .asm files"
        )));
    }
    // A file may be given twice, by itself and by its folder.
    origins.sort_by_cached_key(|it| (fs::canonicalize(&it.path).ok(), !it.is_named));
    origins.dedup_by_key(|it| fs::canonicalize(&it.path).unwrap_or_else(|_| it.path.clone()));
    let units = origins.iter().map(|origin| read_unit(&origin.path));
    let units = units.collect::<Result<_, _>>()?;
    Ok((origins, units))
}

fn assembly_in(folder: &Path) -> Result<Vec<PathBuf>, SourceError> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|error| FileError::Io(folder.into(), error.into()))?;
        if has_extension(entry.path(), "asm") && entry.path().is_file() {
            files.push(entry.into_path());
        }
        if files.len() > MAX_FILES {
            break;
        }
    }
    if files.is_empty() {
        let folder = folder.display();
        return Err(SourceError::new(format!("{folder} holds no .asm file")));
    }
    Ok(files)
}

fn read_unit(path: &Path) -> Result<Unit, SourceError> {
    let text = read_file(path)?;
    assembly::read(&String::from_utf8_lossy(&text)).map_err(|(line, complaint)| {
        SourceError::new(format!("{}:{line}: {complaint}", path.display()))
    })
}

/// q3lcc names a C file from the folder that it ran in. That is usually the `.asm` file's own, or
/// one above it, or the present one.
pub(super) fn find_c_file(name: &str, assembly: &Path) -> PathBuf {
    let assembly = fs::canonicalize(assembly).unwrap_or_default();
    let folders = assembly.ancestors().skip(1).chain([Path::new(".")]);
    let mut found = folders.filter_map(|folder| fs::canonicalize(folder.join(name)).ok());
    found.next().unwrap_or_else(|| name.into())
}
