//! Files that are made up when no folder or pak has them.

use std::collections::{BTreeSet, VecDeque};
use std::io::Cursor;

use crate::name;
use crate::open_file::{Contents, Unpacking};

/// A module chooses the names, so only so many are kept.
const MAX_NAMES: usize = 256;
const MISSING_NAMES: usize = 3;
/// No game's file has a longer name.
const MAX_NAME_BYTES: usize = 255;

type Maker = fn(&str) -> Option<Vec<u8>>;

#[derive(Clone, Default)]
pub(crate) struct StandIns {
    maker: Option<Maker>,
    read: BTreeSet<String>,
    /// The latest files for which there was none, the newest first.
    missing: VecDeque<String>,
}

impl StandIns {
    pub fn set_maker(&mut self, maker: Maker) {
        self.maker = Some(maker);
    }

    pub fn last_missing(&self) -> impl Iterator<Item = &str> {
        self.missing.iter().map(String::as_str)
    }

    pub fn read(&self) -> impl Iterator<Item = &str> {
        self.read.iter().map(String::as_str)
    }

    pub fn make(&self, name: &[u8]) -> Option<Contents> {
        let maker = self.maker.filter(|_| name.len() <= MAX_NAME_BYTES)?;
        let name = folded(name);
        let bytes = maker(&name)?;
        let size = bytes.len() as u64;
        let member = Unpacking::new(Box::new(Cursor::new(bytes)), false);
        Some(Contents::packed(name.into(), size, member))
    }

    pub fn open(&mut self, name: &[u8]) -> Option<Contents> {
        let Some(contents) = self.make(name) else {
            self.note_missing(name);
            return None;
        };
        if self.read.len() < MAX_NAMES {
            self.read.insert(folded(name));
        }
        Some(contents)
    }

    fn note_missing(&mut self, name: &[u8]) {
        let name = folded(&name[..name.len().min(MAX_NAME_BYTES)]);
        self.missing.retain(|other| *other != name);
        self.missing.push_front(name);
        self.missing.truncate(MISSING_NAMES);
    }
}

fn folded(name: &[u8]) -> String {
    String::from_utf8_lossy(&name::folded(name)).into()
}
