//! A module's open files.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::error::check_limit;
use crate::open_file::{Contents, lock};
use crate::{Error, Handle};

#[derive(Clone, Default)]
pub(crate) struct HandleTable {
    pub slots: Vec<Option<OpenFile>>,
    pub written_bytes: u64,
    pub created_files: u64,
}

#[derive(Clone)]
pub(crate) struct OpenFile {
    pub position: u64,
    pub access: Access,
}

/// Clones share the file, and seek before each use.
#[derive(Clone)]
pub(crate) enum Access {
    Read(Arc<Contents>),
    Write(Arc<Output>),
}

pub(crate) struct Output {
    pub path: PathBuf,
    pub file: Mutex<File>,
    pub append: bool,
}

impl Output {
    /// Asks the host, as another handle may have changed the file.
    pub fn size(&self) -> Result<u64, Error> {
        let metadata = lock(&self.file).metadata();
        Ok(metadata.map_err(Error::io(&self.path))?.len())
    }
}

impl HandleTable {
    pub fn slot(&mut self, handle: Handle) -> Option<&mut Option<OpenFile>> {
        self.slots
            .get_mut(usize::try_from(handle.0).ok()?.checked_sub(1)?)
    }

    pub fn file(&mut self, handle: Handle) -> Result<&mut OpenFile, Error> {
        self.slot(handle)
            .and_then(Option::as_mut)
            .ok_or(Error::BadHandle(handle))
    }

    /// The index of the lowest free slot.
    pub fn vacancy(&mut self, limit: usize) -> Result<usize, Error> {
        if let Some(index) = self.slots.iter().position(Option::is_none) {
            return Ok(index);
        }
        check_limit(self.slots.len() as u64 + 1, limit as u64, "open files")?;
        self.slots.push(None);
        Ok(self.slots.len() - 1)
    }

    pub fn open_member_bytes(&self) -> u64 {
        let size = |file: &OpenFile| match &file.access {
            Access::Read(contents) if contents.is_packed() => contents.size(),
            _ => 0,
        };
        self.slots.iter().flatten().map(size).sum()
    }
}
