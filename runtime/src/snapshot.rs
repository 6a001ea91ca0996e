//! A saved instance.

use crate::stored::{Format, Header, Reader, Writer};
use crate::tape::Tape;
use crate::{Module, StorageError};
use std::io::{self, Read, Write};

/// After the header come two frames: the fuel, and the tape that restores memory.
const FORMAT: Format = Format {
    name: "snapshot",
    magic: b"QVMSNAP\n",
    version: 1,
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
            header: reader.frame()?,
            fuel: reader.frame()?,
            memory: reader.frame()?,
        };
        reader.finish()?;
        Ok(snapshot)
    }

    pub(crate) fn check(&self, module: &Module, memory_bytes: usize) -> Result<(), StorageError> {
        let mut made_with = qvm_core::Config::default();
        self.header.apply(&mut made_with)?;
        if self.header.module_sha256 != module.sha256() {
            Err(StorageError::OtherModule)
        } else if made_with.frame_model != module.program().config().frame_model {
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
