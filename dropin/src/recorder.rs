//! Writes a recording through the engine, which keeps it inside the mod's folder.

use crate::engine::{Ended, Engine, FileMode};
use qvm_runtime::traps::{ModuleKind, abi::FileHandle};
use qvm_runtime::{CallError, Instance};
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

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

pub(crate) struct Recorder {
    engine: Engine,
    file: FileHandle,
    written: Receiver<Vec<u8>>,
}

impl Recorder {
    /// Records to the first of `STEM-1.rec`, `STEM-2.rec` and so on that does not exist. A client's
    /// module adds its kind to the stem. If the engine cannot write that, the level goes on unrecorded.
    pub fn start<S>(
        engine: Engine,
        stem: &str,
        instance: &mut Instance<S>,
    ) -> Result<Option<Self>, CallError> {
        let stem = match engine.kind {
            ModuleKind::Qagame => stem.to_owned(),
            kind => format!("{stem}-{kind}"),
        };
        let mut number = 0u64;
        let path = loop {
            number += 1;
            let path = format!("{stem}-{number}.rec");
            if !engine.has_file(&path)? {
                break path;
            }
        };
        let Some((file, _)) = engine.open(&path, FileMode::Write)? else {
            engine.warn(&format!(
                "qvm_record: the engine cannot write {path:?}; not recording"
            ))?;
            return Ok(None);
        };
        let (sender, written) = mpsc::channel();
        instance.record(Pipe(sender)).map_err(CallError::host)?;
        engine.print(&format!("recording to {path}"))?;
        Ok(Some(Self {
            engine,
            file,
            written,
        }))
    }

    /// Hands the engine what has been recorded so far.
    pub fn flush(&self) -> Result<(), Ended> {
        self.written
            .try_iter()
            .try_for_each(|bytes| self.engine.write(self.file, &bytes))
    }

    pub fn finish<S>(self, instance: &mut Instance<S>) -> Result<(), CallError> {
        let finished = instance.finish_recording();
        self.flush()?;
        self.engine.close(self.file)?;
        finished.map_err(CallError::host)
    }
}
