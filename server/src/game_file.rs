//! Finds a module's bytes in a `.qvm` or a `.pk3`.

use crate::Error;
use bstr::ByteSlice;
use qvm_filesystem::{Limits, Pak};
use qvm_syscalls::ModuleKind;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A module's file, not yet verified.
#[derive(Clone, Debug)]
pub struct GameFile {
    bytes: Vec<u8>,
    pak: Option<PathBuf>,
}

impl GameFile {
    /// Reads a `.qvm` file, or the qagame module of a `.pk3`. A server searches that pak first.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_kind(path, ModuleKind::Qagame)
    }

    /// Reads a `.qvm` file, or from a `.pk3` the module of this kind or else its only one.
    pub fn open_kind(path: impl AsRef<Path>, kind: ModuleKind) -> Result<Self, Error> {
        let path = path.as_ref();
        if !has_extension(path, "pk3") {
            return read_file(path).map(Self::from_bytes);
        }
        let (pak, wanted) = (Pak::open(path)?, format!("vm/{kind}.qvm"));
        let names = pak
            .members()
            .iter()
            .map(|member| member.name().to_ascii_lowercase());
        let modules = Vec::from_iter(BTreeSet::from_iter(names.filter(|n| n.ends_with(b".qvm"))));
        let bytes = match &modules[..] {
            [only] => pak.read(only)?,
            _ if pak.member(&wanted).is_some() => pak.read(&wanted)?,
            _ => {
                let found = modules
                    .iter()
                    .take(16)
                    .map(|name| name.as_bstr().to_string())
                    .collect();
                return Err(Error::NoModule {
                    pak: path.into(),
                    wanted,
                    found,
                });
            }
        };
        Ok(Self {
            bytes,
            pak: Some(path.into()),
        })
    }

    /// A `.qvm` file that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { bytes, pak: None }
    }

    /// The `.qvm` file's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The pak that it came from.
    pub fn pak(&self) -> Option<&Path> {
        self.pak.as_deref()
    }
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Reads a file of up to the size that a pak's member may have.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let limit = Limits::default().file_bytes;
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        // A pipe or a device states no length.
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
        {
            return Err(io::Error::other(format!(
                "it is over the limit of {limit} bytes"
            )));
        }
        Ok(bytes)
    };
    read().map_err(|cause| Error::Read {
        path: path.into(),
        cause,
    })
}
