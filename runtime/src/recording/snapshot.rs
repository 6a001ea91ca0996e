//! A saved instance.

use crate::recording::header::Header;
use crate::recording::stored::{Format, Reader, Writer};
use crate::recording::tape::Tape;
use crate::{Config, Module, StorageError};
use std::io::{self, Read, Write};

/// After the header come two frames: the fuel, and the tape that restores memory.
const FORMAT: Format = Format {
    name: "snapshot",
    magic: b"QVMSNAP\n",
    version: 2,
};

/// An instance's guest memory and fuel, between calls. The embedder's state is not part of it.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) header: Header,
    pub(crate) fuel: u64,
    pub(crate) memory: Tape,
}

impl Snapshot {
    /// Writes it, compressed, in a format that every later release reads.
    pub fn write_to(&self, to: impl Write) -> io::Result<()> {
        let mut writer = Writer::new(FORMAT, to)?;
        writer.frame(&self.header)?;
        writer.frame(&self.fuel)?;
        writer.frame(&self.memory)?;
        writer.finish()
    }

    /// Reads what [`write_to`](Self::write_to) wrote.
    pub fn read_from(from: impl Read) -> Result<Self, StorageError> {
        let mut reader = Reader::new(FORMAT, from)?;
        let snapshot = Self {
            header: Header::read(&mut reader)?,
            fuel: reader.frame()?,
            memory: reader.frame()?,
        };
        reader.finish()?;
        Ok(snapshot)
    }

    /// Gives `config` the semantics that the snapshot was made under. A module that is loaded with
    /// them goes on from it exactly as the saved instance would have.
    pub fn configure(&self, config: Config) -> Result<Config, StorageError> {
        self.header.configure(config)
    }

    pub(crate) fn check(&self, module: &Module, memory_bytes: usize) -> Result<(), StorageError> {
        let made_with = self.configure(Config::new())?.semantics;
        // Between calls the models differ only in the dead part of the stack, so either can go on.
        let has_other_frames = made_with.frame_model != module.program().config().frame_model;
        if !self.header.is_of(module) {
            Err(StorageError::OtherModule)
        } else if has_other_frames && module.0.is_frame_model_chosen {
            Err(StorageError::OtherFrameModel)
        } else if !self.memory.only_restores(memory_bytes) {
            Err(StorageError::Damaged)
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot")
            .field("fuel", &self.fuel)
            .finish_non_exhaustive()
    }
}
