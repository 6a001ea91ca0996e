//! Writes recordings through the engine, which keeps them inside the mod's folder.

use crate::engine::{Ended, Engine, FileMode};
use crate::settings::Recordings;
use qvm_runtime::traps::{ModuleKind, abi::FileHandle};
use qvm_runtime::{CallError, Instance};
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

const LIMIT_REACHED: &str = "the recordings have reached qvm_recordLimit";

struct Pipe(Sender<Vec<u8>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The next of a series of recordings: `STEM-1.rec`, `STEM-2.rec` and so on.
struct Output {
    engine: Engine,
    path: String,
    file: FileHandle,
    /// What the earlier ones have left of the limit.
    room: u64,
}

impl Output {
    /// A client's module adds its kind to the stem. It warns if there is no file to be had.
    fn open(engine: Engine, wanted: &Recordings) -> Result<Option<Self>, Ended> {
        let Recordings { setting, stem, .. } = wanted;
        let stem = match engine.kind {
            ModuleKind::Qagame => stem.clone(),
            kind => format!("{stem}-{kind}"),
        };
        let mut room = wanted.max_bytes;
        let mut number = 0u64;
        let path = loop {
            number += 1;
            let path = format!("{stem}-{number}.rec");
            match engine.file_length(&path)? {
                0 => break path,
                length => room = room.saturating_sub(length),
            }
        };
        if room == 0 {
            engine.warn(&format!("{setting}: {LIMIT_REACHED}; not recording"))?;
            return Ok(None);
        }
        let Some((file, _)) = engine.open(&path, FileMode::Write)? else {
            engine.warn(&format!(
                "{setting}: the engine cannot write {path:?}; not recording"
            ))?;
            return Ok(None);
        };
        Ok(Some(Self {
            engine,
            path,
            file,
            room,
        }))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.engine.write(self.file, bytes);
        written.map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Records a whole level.
pub(crate) struct Recorder {
    output: Output,
    written: Receiver<Vec<u8>>,
}

impl Recorder {
    /// If the engine cannot write the file, the level goes on unrecorded.
    pub fn start<S>(
        engine: Engine,
        wanted: &Recordings,
        instance: &mut Instance<S>,
    ) -> Result<Option<Self>, CallError> {
        let Some(output) = Output::open(engine, wanted)? else {
            return Ok(None);
        };
        let (sender, written) = mpsc::channel();
        let started = instance.record_at_most(Pipe(sender), output.room);
        started.map_err(CallError::host)?;
        engine.print(&format!("recording to {}", output.path))?;
        Ok(Some(Self { output, written }))
    }

    /// Hands the engine what has been recorded so far.
    pub fn flush(&self) -> Result<(), Ended> {
        let Output { engine, file, .. } = self.output;
        self.written
            .try_iter()
            .try_for_each(|bytes| engine.write(file, &bytes))
    }

    pub fn finish<S>(self, instance: &mut Instance<S>) -> Result<(), CallError> {
        let Output { engine, file, .. } = self.output;
        let is_full = instance.is_recording_full();
        let finished = instance.finish_recording();
        self.flush()?;
        engine.close(file)?;
        if is_full {
            engine.warn(&format!(
                "{LIMIT_REACHED}, so {} ends here",
                self.output.path
            ))?;
        }
        finished.map_err(CallError::host)
    }
}

/// Writes what the instance's flight recorder holds.
pub(crate) fn save_flight<S>(
    engine: Engine,
    wanted: &Recordings,
    instance: &mut Instance<S>,
) -> Result<(), Ended> {
    let Some(mut output) = Output::open(engine, wanted)? else {
        return Ok(());
    };
    let saved = instance.save_flight(&mut output);
    engine.close(output.file)?;
    match saved {
        Ok(()) => engine.print(&format!("the last minutes are in {}", output.path)),
        Err(error) => engine.warn(&format!("{}: {error}", output.path)),
    }
}
