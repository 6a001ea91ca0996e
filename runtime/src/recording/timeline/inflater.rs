//! Reads a gzip stream, and can go back to any place that it has marked.

use crate::StorageError;
use flate2::bufread::GzDecoder;
use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

/// The stream's checksum is not checked. A recording has its own, of guest memory.
pub(super) struct Inflater {
    file: BufReader<File>,
    state: Box<InflateState>,
}

/// A place in the stream.
pub(super) struct Mark {
    offset: u64,
    state: Box<InflateState>,
}

impl Mark {
    pub const BYTES: usize = size_of::<InflateState>();
}

impl Inflater {
    pub fn new(mut file: BufReader<File>) -> Result<Self, StorageError> {
        // Making a decoder reads the gzip header, and no more.
        if GzDecoder::new(&mut file).header().is_none() {
            return Err(StorageError::Damaged);
        }
        Ok(Self {
            file,
            state: InflateState::new_boxed(DataFormat::Raw),
        })
    }

    pub fn mark(&mut self) -> io::Result<Mark> {
        Ok(Mark {
            offset: self.file.stream_position()?,
            state: self.state.clone(),
        })
    }

    pub fn go_to(&mut self, mark: &Mark) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(mark.offset))?;
        self.state.clone_from(&mark.state);
        Ok(())
    }
}

impl Read for Inflater {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        loop {
            let input = self.file.fill_buf()?;
            let is_exhausted = input.is_empty() || output.is_empty();
            let done = inflate(&mut self.state, input, output, MZFlush::None);
            self.file.consume(done.bytes_consumed);
            if done.bytes_written > 0 || is_exhausted || done.status == Ok(MZStatus::StreamEnd) {
                return Ok(done.bytes_written);
            }
            if done.status.is_err() {
                return Err(io::ErrorKind::InvalidData.into());
            }
        }
    }
}
