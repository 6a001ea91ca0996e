//! The contents of a file that is open for reading, packed or loose.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Error;

/// A panic elsewhere cannot have left a file in a state that matters.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Contents {
    /// Names the file in errors.
    label: PathBuf,
    size: u64,
    backing: Backing,
}

enum Backing {
    Loose(Mutex<File>),
    Packed(Mutex<Unpacking>),
}

/// A member, unpacked only as far as it has been read. What is unpacked is kept, so that seeking
/// back never unpacks it again.
pub(crate) struct Unpacking {
    stream: Box<dyn Read + Send + Sync>,
    unpacked: Vec<u8>,
    /// The engines ignore the flag, so it only explains a failure.
    is_flagged_encrypted: bool,
}

impl Unpacking {
    pub(crate) fn new(stream: Box<dyn Read + Send + Sync>, is_flagged_encrypted: bool) -> Self {
        Self {
            stream,
            unpacked: Vec::new(),
            is_flagged_encrypted,
        }
    }

    fn reach(&mut self, end: u64) -> io::Result<()> {
        match self.unpack_to(end) {
            Err(_) if self.is_flagged_encrypted => Err(io::Error::other("the member is encrypted")),
            outcome => outcome,
        }
    }

    fn unpack_to(&mut self, end: u64) -> io::Result<()> {
        let missing = end.saturating_sub(self.unpacked.len() as u64);
        let found = self
            .stream
            .by_ref()
            .take(missing)
            .read_to_end(&mut self.unpacked)?;
        if (found as u64) < missing {
            let cause = "the member is shorter than the pak's directory says";
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, cause));
        }
        Ok(())
    }
}

impl Contents {
    pub(crate) fn loose(label: PathBuf, size: u64, file: File) -> Self {
        Self {
            label,
            size,
            backing: Backing::Loose(file.into()),
        }
    }

    pub(crate) fn packed(label: PathBuf, size: u64, member: Unpacking) -> Self {
        Self {
            label,
            size,
            backing: Backing::Packed(member.into()),
        }
    }

    /// The size when the file was opened.
    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn is_packed(&self) -> bool {
        matches!(self.backing, Backing::Packed(_))
    }

    /// Fills as much of `buffer` as the file has from `position` on, and returns how much.
    pub(crate) fn read_at(&self, position: u64, buffer: &mut [u8]) -> Result<usize, Error> {
        let mut read = || match &self.backing {
            Backing::Loose(file) => {
                let file = &mut *lock(file);
                file.seek(SeekFrom::Start(position))?;
                let wanted = buffer.len() as u64;
                io::copy(&mut file.take(wanted), &mut &mut *buffer).map(|count| count as usize)
            }
            Backing::Packed(_) if position >= self.size => Ok(0),
            Backing::Packed(member) => {
                let mut member = lock(member);
                member.reach(self.size.min(position + buffer.len() as u64))?;
                (&member.unpacked[position as usize..]).read(buffer)
            }
        };
        read().map_err(Error::io(&self.label))
    }

    pub(crate) fn into_bytes(self) -> Result<Vec<u8>, Error> {
        let bytes = match self.backing {
            Backing::Loose(file) => {
                let mut bytes = Vec::with_capacity(self.size as usize);
                let file = &*lock(&file);
                file.take(self.size).read_to_end(&mut bytes).map(|_| bytes)
            }
            Backing::Packed(member) => {
                let mut member = lock(&member);
                let reached = member.reach(self.size);
                reached.map(|()| std::mem::take(&mut member.unpacked))
            }
        };
        bytes.map_err(Error::io(&self.label))
    }
}
