//! Writes a recording.

use super::{Event, Interruption, Recorder, Tape, hash};
use crate::Module;
use crate::recording::header::Header;
use crate::recording::stored::{Format, Writer};
use qvm_core::Memory;
use serde::{Serialize, Serializer};
use std::io::{self, Write};
use std::mem;

/// After the header come the module's bytes, and then one tape a frame.
pub(crate) const FORMAT: Format = Format {
    name: "recording",
    magic: b"QVMTAPE\n",
    version: 2,
};

/// How many tapes pass between checks of all memory, at which the file is also flushed.
const CHECKPOINT_INTERVAL: u64 = 256;

/// Counts what passes through it.
struct Counted {
    to: Box<dyn Write + Send>,
    bytes: u64,
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.to.write(bytes)?;
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}

enum State {
    Writing(Writer<Counted>),
    /// It has reached its limit, and has been closed.
    Full,
    /// The first error is kept for `finish`: a full disk must not stop the game.
    Failed(io::Error),
}

/// A recording that is written as it goes.
pub(crate) struct Recording {
    state: State,
    tapes: u64,
    max_bytes: u64,
}

impl Recording {
    pub fn new(
        module: &Module,
        to: Box<dyn Write + Send>,
        start: &Tape,
        max_bytes: u64,
    ) -> io::Result<Self> {
        let mut writer = open(module, Counted { to, bytes: 0 }, start)?;
        writer.flush()?;
        Ok(Self {
            state: State::Writing(writer),
            tapes: 0,
            max_bytes,
        })
    }
}

impl Recorder for Recording {
    fn append(&mut self, tape: &Tape, note: Option<Interruption>, memory: Memory<'_>) {
        let State::Writing(writer) = &mut self.state else {
            return;
        };
        self.tapes += 1;
        let mut written = writer.frame(&Noted(tape, note));
        if self.tapes.is_multiple_of(CHECKPOINT_INTERVAL) {
            written = written
                .and_then(|()| writer.frame(&checkpoint(memory)))
                .and_then(|()| writer.flush());
        }
        if written.is_ok()
            && writer.destination().bytes >= self.max_bytes
            && let State::Writing(writer) = mem::replace(&mut self.state, State::Full)
        {
            written = close(writer, memory);
        }
        if let Err(error) = written {
            self.state = State::Failed(error);
        }
    }

    fn is_full(&self) -> bool {
        matches!(self.state, State::Full)
    }

    fn finish(self: Box<Self>, memory: Memory<'_>) -> io::Result<()> {
        match self.state {
            State::Writing(writer) => close(writer, memory),
            State::Full => Ok(()),
            State::Failed(error) => Err(error),
        }
    }
}

/// A tape's frame, in which a note takes no room unless there is one.
pub(super) struct Noted<'a>(pub &'a Tape, pub Option<Interruption>);

impl Serialize for Noted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self(tape, Some(note)) => (tape, note).serialize(serializer),
            Self(tape, None) => tape.serialize(serializer),
        }
    }
}

/// Writes a recording's first frames. `start` sets all of memory.
pub(super) fn open<W: Write>(module: &Module, to: W, start: &Tape) -> io::Result<Writer<W>> {
    let mut writer = Writer::new(FORMAT, to)?;
    writer.frame(&Header::of(module))?;
    writer.frame(&module.file())?;
    writer.frame(start)?;
    Ok(writer)
}

/// Writes its last.
pub(super) fn close(mut writer: Writer<impl Write>, memory: Memory<'_>) -> io::Result<()> {
    let mut last = checkpoint(memory);
    last.push(Event::End);
    writer.frame(&last)?;
    writer.finish()
}

fn checkpoint(memory: Memory<'_>) -> Tape {
    Tape {
        events: vec![Event::Checkpoint { hash: hash(memory) }],
        ..Tape::default()
    }
}
