//! Loose files. The operator chose the folder, so links are followed to reach it. Everything
//! below is opened relative to it through `cap_std`, which no name or link can leave.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};

use crate::error::check_limit;
use crate::open_file::Contents;
use crate::{Error, name};

/// A module's name as a path below a folder. Leading slashes mean nothing, as in the engines.
fn relative_path(name: &[u8]) -> io::Result<PathBuf> {
    let parts = name::components(name).map(|part| part.to_os_str().map_err(io::Error::other));
    [Ok(OsStr::new("."))].into_iter().chain(parts).collect()
}

fn enter(folder: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(folder, ambient_authority())
}

/// Opens a regular file below `folder`, if there is one of this name.
pub(crate) fn open(folder: &Path, name: &[u8]) -> Result<Option<Contents>, Error> {
    if name.last().is_none_or(name::is_slash) {
        return Ok(None);
    }
    let path = relative_path(name).map_err(Error::io(folder))?;
    let label: PathBuf = folder.join(&path).components().collect();
    let opened = enter(folder).and_then(|dir| {
        // Look before opening, because opening a pipe would block.
        let metadata = dir.metadata(&path)?;
        if !metadata.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok((metadata.len(), dir.open(&path)?.into_std()))
    });
    match opened {
        Ok((size, file)) => Ok(Some(Contents::loose(label, size, file))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(Error::Io { path: label, cause }),
    }
}

/// The files in `directory` that end in `extension`, or its folders if that is `/`. They are
/// sorted, so that a game runs alike on every host.
pub(crate) fn list(folder: &Path, directory: &[u8], extension: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let (dir, directory) = (enter(folder)?, relative_path(directory)?);
    let wants_folders = extension == b"/";
    // The engines list these two, and modules expect to skip them.
    let mut names = if wants_folders {
        vec![b".".to_vec(), b"..".to_vec()]
    } else {
        Vec::new()
    };
    for entry in dir.read_dir(&directory)? {
        let file_name = entry?.file_name();
        let metadata = || dir.metadata(directory.join(&file_name));
        let wanted = if wants_folders {
            metadata().is_ok_and(|found| found.is_dir())
        } else {
            name::ends_with(file_name.as_encoded_bytes(), extension)
                && metadata().is_ok_and(|found| found.is_file())
        };
        if wanted {
            names.push(file_name.into_encoded_bytes());
        }
    }
    names.sort();
    Ok(names)
}

/// Opens a file below `folder` for writing, making the folders that lead to it. What is new is
/// added to `created`, which may not pass `limit`.
pub(crate) fn create(
    folder: &Path,
    name: &[u8],
    append: bool,
    created: &mut u64,
    limit: u64,
) -> Result<(PathBuf, File), Error> {
    name::check_for_writing(name)?;
    let path = relative_path(name).map_err(Error::io(folder))?;
    let label: PathBuf = folder.join(&path).components().collect();
    let dir = fs::create_dir_all(folder)
        .and_then(|()| enter(folder))
        .map_err(Error::io(folder))?;

    // Even a link that stays inside is refused: it could give a pak a harmless name.
    let mut total = *created;
    for step in path.ancestors().filter(|step| step.file_name().is_some()) {
        match dir.symlink_metadata(step) {
            Ok(found) if found.is_symlink() => {
                return Err(Error::refused(
                    name,
                    "a module may not write through a link",
                ));
            }
            Ok(found) if step == path && !found.is_file() => {
                return Err(Error::refused(name, "it is not a regular file"));
            }
            Ok(_) => {}
            Err(_) => total += 1,
        }
    }
    check_limit(total, limit, "files and folders created")?;
    *created = total;

    let mut options = OpenOptions::new();
    options
        .create(true)
        .write(true)
        .append(append)
        .truncate(!append);
    let file = dir
        .create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| dir.open_with(&path, &options))
        .map_err(Error::io(&label))?;
    Ok((label, file.into_std()))
}
