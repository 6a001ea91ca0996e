//! Writes an output that has been claimed.

use super::format::{Contents, Format};
use crate::output::{WriteError, ignore_closed};
use crate::stop::{self, Reason};
use crate::sys;
use anyhow::Result;
use same_file::Handle;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Where an output goes.
pub(super) enum Target {
    /// A device, a pipe, or a file that the shell has opened. It is only added to.
    Stream(PathBuf),
    /// Standard output or error, where that is a file. Opening it anew would not share its position.
    Standard(fn() -> io::Result<Handle>),
    /// A regular file, which a draft beside it replaces.
    File {
        path: PathBuf,
        /// Whether the module may make a file of its own by this name.
        is_in_game_folder: bool,
    },
}

impl Target {
    /// Fails as writing would, and changes nothing.
    pub fn try_writing(&self) -> io::Result<()> {
        let Self::File { path, .. } = self else {
            return Ok(());
        };
        // Renaming would replace even a file that its owner has protected.
        if path.exists() {
            File::options().write(true).open(path)?;
        }
        draft_for(path).map(drop)
    }

    fn open(&self) -> io::Result<(File, Option<TempPath>)> {
        match self {
            Self::Stream(path) => Ok((File::options().append(true).open(path)?, None)),
            Self::Standard(stream) => Ok((stream()?.as_file().try_clone()?, None)),
            Self::File { path, .. } => draft_for(path).map(|(file, draft)| (file, Some(draft))),
        }
    }
}

/// A new file in the folder of `path`, with the mode and the owner of any file there.
fn draft_for(path: &Path) -> io::Result<(File, TempPath)> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut names = tempfile::Builder::new();
    names.prefix("qvm-").suffix(".partial");
    // The error would name the draft, which means nothing to the user.
    let made = names.make_in(folder, |path| File::create_new(path));
    let (file, draft) = made.map_err(|error| error.kind())?.into_parts();
    if let Ok(earlier) = fs::metadata(path) {
        sys::copy_owner(&earlier, &file);
        file.set_permissions(earlier.permissions())?;
    }
    Ok((file, draft))
}

/// A file that appears whole or not at all.
pub struct OutputFile {
    /// Its option and its path, for messages.
    name: String,
    target: Target,
    format: Format,
    /// What has been streamed so far, if that is to replace the file. Dropping it removes it.
    draft: Option<TempPath>,
}

impl OutputFile {
    pub(super) fn new(name: String, target: Target, format: Format) -> Self {
        Self {
            name,
            target,
            format,
            draft: None,
        }
    }

    /// Writes all of it at once.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = self.target.open().and_then(|(mut file, draft)| {
            ignore_closed(file.write_all(bytes))?;
            drop(file);
            self.put_in_place(draft)
        });
        written.map_err(|error| self.failed(error))
    }

    /// Opens it to be written piece by piece, for a format that is useful when cut short. If there
    /// is nothing to lose it appears at once, and otherwise at [`finish`](Self::finish).
    pub fn stream(&mut self) -> Result<Streamed> {
        let (file, draft) = self.target.open().map_err(|error| self.failed(error))?;
        self.draft = draft;
        if let Target::File {
            path,
            is_in_game_folder: false,
        } = &self.target
            && !fs::metadata(path).is_ok_and(|earlier| earlier.len() > 0)
        {
            self.finish()?;
        }
        let name = self.name.clone();
        Ok(Streamed { file, name })
    }

    /// Lets what has been streamed replace the earlier file.
    pub fn finish(&mut self) -> Result<()> {
        let draft = self.draft.take();
        self.put_in_place(draft).map_err(|error| self.failed(error))
    }

    /// An error that names it.
    pub fn failed(&self, cause: impl Display) -> anyhow::Error {
        WriteError::new(&self.name, cause).into()
    }

    fn put_in_place(&self, draft: Option<TempPath>) -> io::Result<()> {
        let (Some(draft), Target::File { path, .. }) = (draft, &self.target) else {
            return Ok(());
        };
        if path.is_file() && self.format.judge(path)? == Contents::Foreign {
            let cause = format!("it was written during the run, and is not {}", self.format);
            return Err(io::Error::other(cause));
        }
        Ok(draft.persist(path)?)
    }
}

/// A file that is written as a run goes. An error in writing it stops the run.
pub struct Streamed {
    file: File,
    name: String,
}

impl Write for Streamed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect_err(|error| {
            if error.kind() != io::ErrorKind::Interrupted {
                let message = WriteError::new(&self.name, error).to_string();
                stop::request(Reason::Output(message));
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
