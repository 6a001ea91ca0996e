//! Files that are made up when no folder or pak has them.

use std::collections::{BTreeSet, VecDeque};
use std::io::Cursor;

use crate::open_file::{Contents, Unpacking};
use crate::{Filesystem, name};

/// A module chooses the names, so only so many are kept.
const MAX_NAMES: usize = 256;
const MISSING_NAMES: usize = 3;
/// No game's file has a longer name.
const MAX_NAME_BYTES: usize = 255;

type Maker = fn(&str) -> Option<Vec<u8>>;

#[derive(Default)]
pub(crate) struct StandIns {
    maker: Option<Maker>,
    read: BTreeSet<String>,
    /// The latest files for which there was none, the newest first.
    missing: VecDeque<String>,
}

impl StandIns {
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

impl Filesystem {
    /// Has `maker` asked for each file that is not found, by its name in lower case with forward
    /// slashes. What it gives reads as a pak's member does, but is never listed.
    pub fn set_stand_ins(&mut self, maker: fn(&str) -> Option<Vec<u8>>) {
        self.stand_ins.maker = Some(maker);
    }

    /// The last three files that could not be opened because nothing has them, the newest first.
    pub fn last_missing(&self) -> impl Iterator<Item = &str> {
        self.stand_ins.missing.iter().map(String::as_str)
    }

    /// The sorted names of the first 256 stand-ins that were opened.
    pub fn stand_ins_read(&self) -> impl Iterator<Item = &str> {
        self.stand_ins.read.iter().map(String::as_str)
    }
}
