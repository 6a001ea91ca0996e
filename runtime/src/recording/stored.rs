//! What recordings and snapshots share on disk.
//!
//! A file is an 8-byte magic, a little-endian `u32` version, and a gzip stream of frames. A frame
//! is a little-endian `u32` length and that many bytes of postcard. The first is the
//! [header](crate::recording::header).

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Serialize, de::DeserializeOwned};
use std::io::{self, Read, Write};

const MAX_FRAME_BYTES: u32 = 1 << 31;

/// Why a recording or a snapshot cannot be made or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    /// The file is not of the named kind.
    #[error("not a qvm {0}")]
    WrongKind(&'static str),
    /// A later release wrote it, with this version of the format or of the semantics.
    #[error("it has version {0}, which needs a newer qvm")]
    TooNew(u32),
    /// It ends too early.
    #[error("the file is cut short")]
    Truncated,
    /// Its contents make no sense.
    #[error("the file is damaged")]
    Damaged,
    /// It belongs to a different module.
    #[error("it was made from another module")]
    OtherModule,
    /// It was made under another frame model than the one that the embedder chose.
    #[error("it was made with another frame model")]
    OtherFrameModel,
    /// A recording must repeat on every CPU.
    #[error("recording needs a module loaded with canonical NaNs")]
    NeedsCanonicalNans,
    /// There is nothing to save, as none has been started.
    #[error("no flight recorder is running")]
    NoFlightRecorder,
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub name: &'static str,
    pub magic: &'static [u8; 8],
    pub version: u32,
}

/// Has postcard add to a vector. Its own ways to do so take a call for each byte.
struct Appended<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appended<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Encodes a frame after those in `frames`.
pub(crate) fn add_frame(frames: &mut Vec<u8>, value: &impl Serialize) -> io::Result<()> {
    let start = frames.len();
    frames.extend(0_u32.to_le_bytes());
    postcard::serialize_with_flavor(value, Appended(frames)).map_err(io::Error::other)?;
    let (length_word, contents) = frames[start..].split_at_mut(size_of::<u32>());
    let length = u32::try_from(contents.len()).ok();
    let length = length.filter(|&bytes| bytes <= MAX_FRAME_BYTES);
    length_word.copy_from_slice(&length.ok_or(io::ErrorKind::FileTooLarge)?.to_le_bytes());
    Ok(())
}

pub(crate) struct Writer<W: Write> {
    stream: GzEncoder<W>,
    frame: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(format: Format, mut to: W) -> io::Result<Self> {
        to.write_all(format.magic)?;
        to.write_all(&format.version.to_le_bytes())?;
        Ok(Self {
            stream: GzEncoder::new(to, Compression::new(2)),
            frame: Vec::new(),
        })
    }

    pub fn frame(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.frame.clear();
        add_frame(&mut self.frame, value)?;
        self.stream.write_all(&self.frame)
    }

    /// Writes what [`add_frame`] has made.
    pub fn frames(&mut self, frames: &[u8]) -> io::Result<()> {
        self.stream.write_all(frames)
    }

    pub fn destination(&self) -> &W {
        self.stream.get_ref()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }

    pub fn finish(self) -> io::Result<()> {
        self.stream.finish()?.flush()
    }
}

/// Reads the frames of a stream that is already inflated.
pub(crate) struct Reader<S> {
    pub stream: S,
    frame: Vec<u8>,
}

fn read_error(error: io::Error) -> StorageError {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => StorageError::Truncated,
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => StorageError::Damaged,
        _ => StorageError::Io(error),
    }
}

impl Format {
    /// Reads and checks what comes before the gzip stream.
    pub fn read_start(self, from: &mut impl Read) -> Result<(), StorageError> {
        let mut magic = Vec::new();
        from.by_ref().take(8).read_to_end(&mut magic)?;
        if magic != self.magic {
            return Err(StorageError::WrongKind(self.name));
        }
        match read_word(from)? {
            0 => Err(StorageError::Damaged),
            version if version > self.version => Err(StorageError::TooNew(version)),
            _ => Ok(()),
        }
    }
}

impl<R: Read> Reader<GzDecoder<R>> {
    pub fn new(format: Format, mut from: R) -> Result<Self, StorageError> {
        format.read_start(&mut from)?;
        Ok(Self::over(GzDecoder::new(from)))
    }
}

impl<S: Read> Reader<S> {
    pub fn over(stream: S) -> Self {
        Self {
            stream,
            frame: Vec::new(),
        }
    }

    pub fn frame<T: DeserializeOwned>(&mut self) -> Result<T, StorageError> {
        postcard::from_bytes(self.frame_bytes()?).map_err(|_| StorageError::Damaged)
    }

    /// A frame, and the note that may follow its value. Readers that know of no note skip it.
    pub fn frame_with_note<T: DeserializeOwned, N: DeserializeOwned>(
        &mut self,
    ) -> Result<(T, Option<N>), StorageError> {
        let damaged = |_| StorageError::Damaged;
        let (value, rest) = postcard::take_from_bytes(self.frame_bytes()?).map_err(damaged)?;
        let note = (!rest.is_empty()).then(|| postcard::from_bytes(rest));
        Ok((value, note.transpose().map_err(damaged)?))
    }

    fn frame_bytes(&mut self) -> Result<&[u8], StorageError> {
        let length = read_word(&mut self.stream)?;
        if length > MAX_FRAME_BYTES {
            return Err(StorageError::Damaged);
        }
        self.frame.clear();
        self.stream
            .by_ref()
            .take(length.into())
            .read_to_end(&mut self.frame)
            .map_err(read_error)?;
        if self.frame.len() < length as usize {
            return Err(StorageError::Truncated);
        }
        Ok(&self.frame)
    }

    /// Checks that nothing follows, and the stream's checksum.
    pub fn finish(&mut self) -> Result<(), StorageError> {
        match self.stream.read(&mut [0]).map_err(read_error)? {
            0 => Ok(()),
            _ => Err(StorageError::Damaged),
        }
    }
}

fn read_word(from: &mut impl Read) -> Result<u32, StorageError> {
    let mut word = [0; 4];
    from.read_exact(&mut word).map_err(read_error)?;
    Ok(u32::from_le_bytes(word))
}
