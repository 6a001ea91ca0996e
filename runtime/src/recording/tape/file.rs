//! Writes a recording.

use super::{Event, Interruption, Tape, hash};
use crate::Module;
use crate::recording::header::Header;
use crate::recording::stored::{Format, Writer};
use qvm_core::Memory;
use std::io::{self, Write};

/// After the header come the module's bytes, and then one tape a frame.
pub(crate) const FORMAT: Format = Format {
    name: "recording",
    magic: b"QVMTAPE\n",
    version: 2,
};

/// How many tapes pass between checks of all memory, at which the file is also flushed.
const CHECKPOINT_INTERVAL: u64 = 256;

pub(crate) struct Recording {
    /// The first error is kept for `finish`: a full disk must not stop the game.
    writer: io::Result<Writer<Box<dyn Write + Send>>>,
    tapes: u64,
}

impl Recording {
    pub fn new(module: &Module, to: Box<dyn Write + Send>, start: &Tape) -> io::Result<Self> {
        let mut writer = Writer::new(FORMAT, to)?;
        writer.frame(&Header::of(module))?;
        writer.frame(&module.file())?;
        writer.frame(start)?;
        writer.flush()?;
        Ok(Self {
            writer: Ok(writer),
            tapes: 0,
        })
    }

    /// Adds a tape, after which memory is as given.
    pub fn append(&mut self, tape: &Tape, note: Option<Interruption>, memory: Memory<'_>) {
        let Ok(writer) = &mut self.writer else { return };
        self.tapes += 1;
        let mut written = match note {
            Some(note) => writer.frame(&(tape, note)),
            None => writer.frame(tape),
        };
        if self.tapes.is_multiple_of(CHECKPOINT_INTERVAL) {
            written = written
                .and_then(|()| writer.frame(&checkpoint(memory)))
                .and_then(|()| writer.flush());
        }
        if let Err(error) = written {
            self.writer = Err(error);
        }
    }

    pub fn finish(self, memory: Memory<'_>) -> io::Result<()> {
        let mut last = checkpoint(memory);
        last.push(Event::End);
        let mut writer = self.writer?;
        writer.frame(&last)?;
        writer.finish()
    }
}

fn checkpoint(memory: Memory<'_>) -> Tape {
    Tape {
        events: vec![Event::Checkpoint { hash: hash(memory) }],
        ..Tape::default()
    }
}
