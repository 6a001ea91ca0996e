//! Finds a module's bytes in a `.qvm` or a pak.

use crate::Error;
use bstr::{BStr, ByteSlice};
use qvm_filesystem::host::{self, has_extension};
use qvm_filesystem::{Limits, Pak};
use qvm_syscalls::ModuleKind;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// What Tremulous and Jedi Outcast call their game modules.
const OTHER_GAME_NAMES: &[&str] = &["vm/game.qvm", "vm/jk2mpgame.qvm"];

/// How many of a pak's members a message names.
const NAMES_SHOWN: usize = 16;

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

    /// Reads a `.qvm` file, or from a pak the module of this kind or else its only one. Any zip
    /// is a pak, whatever its name.
    pub fn open_kind(path: impl AsRef<Path>, kind: ModuleKind) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.is_dir() {
            let cause = format!("it is a folder: name its vm/{kind}.qvm, or a .pk3 in it");
            return Err(unreadable(path)(io::Error::other(cause)));
        }
        if !is_pak(path) {
            return read_whole(path).map(Self::from_bytes);
        }
        let pak = Pak::open(path)?;
        Ok(Self {
            bytes: pak.read(choose_module(&pak, kind)?)?,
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

fn is_pak(path: &Path) -> bool {
    let starts_as_zip = || {
        let mut start = [0; 4];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == *b"PK\x03\x04"
    };
    // A pipe can be read only once.
    has_extension(path, "pk3") || has_extension(path, "zip") || (path.is_file() && starts_as_zip())
}

/// The name of the member to run.
fn choose_module(pak: &Pak, kind: ModuleKind) -> Result<Vec<u8>, Error> {
    let wanted = format!("vm/{kind}.qvm");
    let other_names = match kind {
        ModuleKind::Qagame => OTHER_GAME_NAMES,
        _ => &[],
    };
    let usual_names = [&[&*wanted], other_names].concat();
    if let Some(name) = usual_names
        .into_iter()
        .find(|name| pak.member(name).is_some())
    {
        return Ok(name.into());
    }
    let names = pak
        .members()
        .iter()
        .map(|it| it.name().to_ascii_lowercase());
    let is_module = |name: &Vec<u8>| is_file_of_type(name, b".qvm");
    let modules = Vec::from_iter(BTreeSet::from_iter(names.filter(is_module)));
    // A zip of a mod's folder has that folder's name before `vm`.
    let is_namesake = |name: &&Vec<u8>| last_part(name) == last_part(wanted.as_bytes());
    let namesakes = Vec::from_iter(modules.iter().filter(is_namesake));
    match (&modules[..], &namesakes[..]) {
        ([only], _) | (_, &[only]) => Ok(only.clone()),
        ([], _) if inner_paks(pak).next().is_some() => {
            let paks = Vec::from_iter(inner_paks(pak).take(NAMES_SHOWN));
            let cause = format!("it holds paks and no module: unpack it, and name one of {paks:?}");
            Err(unreadable(pak.path())(io::Error::other(cause)))
        }
        _ => {
            let shown = modules.iter().take(NAMES_SHOWN);
            Err(Error::NoModule {
                pak: pak.path().into(),
                found: shown.map(|name| name.as_bstr().to_string()).collect(),
                wanted,
            })
        }
    }
}

/// Mods ship as a zip of the folder with their paks. No engine looks into a pak within another.
fn inner_paks(zip: &Pak) -> impl Iterator<Item = &BStr> {
    let names = zip.members().iter().map(|member| member.name().as_bstr());
    names.filter(|name| is_file_of_type(name, b".pk3"))
}

fn is_file_of_type(name: &[u8], extension: &[u8]) -> bool {
    // macOS adds `._NAME` for each file, to hold its metadata.
    name.to_ascii_lowercase().ends_with(extension) && !last_part(name).starts_with(b"._")
}

fn last_part(name: &[u8]) -> &[u8] {
    &name[name.rfind_byteset(b"/\\").map_or(0, |slash| slash + 1)..]
}

/// Reads a file of up to the size that a pak's member may have.
pub(crate) fn read_whole(path: &Path) -> Result<Vec<u8>, Error> {
    host::read(path, Limits::default().file_bytes).map_err(unreadable(path))
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Read {
        path: path.into(),
        cause,
    }
}
