//! A replay that can go back, for the debugger. It is no part of the stable API.
//!
//! A recording is a row of tapes, each with at most one outermost call. Two machines take turns at
//! them: the reference machine shows every instruction, and the JIT passes over the tapes that
//! nobody looks at. Going back is restoring a checkpoint, and passing over the tapes after it.

mod checkpoints;
mod halted;
mod inflater;

pub use halted::Halted;

use crate::engine::Engine;
use crate::recording::replay::read_module;
use crate::recording::stored::Reader;
use crate::recording::tape::{Interruption, Player, Tape, file};
use crate::runner::Runner;
use crate::{
    Backend, Config, InstanceError, InterruptHandle, Module, Observer, ReplayError, StorageError,
};
use checkpoints::{Checkpoint, Checkpoints};
use inflater::Inflater;
use qvm_core::{Machine, Memory};
use std::{fs::File, io::BufReader};

/// The position of a tape in its recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TapeIndex(pub u64);

/// Whether observers see a tape's call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// They see it.
    Always,
    /// They see it only if it failed when it was recorded.
    IfItFails,
    /// It runs on the fast machine.
    Never,
}

/// What came of playing the next tape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Played {
    /// It went as it was recorded.
    Repeated,
    /// Its call was interrupted when it was recorded, so memory was only set as that left it.
    Interrupted,
    /// There is none, as the recording was closed.
    End,
    /// There is none, as the file stops.
    CutShort,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    next: TapeIndex,
    calls: u64,
    command: i32,
    is_closed: bool,
}

/// A recording that can be played from any tape.
pub struct Timeline {
    reader: Reader<Inflater>,
    watched: Runner,
    fast: Runner,
    /// Whether `watched` has the present memory, or else `fast`.
    is_watching: bool,
    progress: Progress,
    /// Whether a tape was left half played, so that only a checkpoint can be gone on from.
    is_astray: bool,
    checkpoints: Checkpoints,
    /// The note on the tape that was played last.
    interruption: Option<Interruption>,
}

impl Timeline {
    /// `config` is for the fast machine, as in [`Replay::open`](crate::Replay::open). Checkpoints
    /// take up to `budget` bytes, and one or two more copies of guest memory.
    pub fn open(recording: File, config: &Config, budget: usize) -> Result<Self, ReplayError> {
        let mut recording = BufReader::new(recording);
        file::FORMAT.read_start(&mut recording)?;
        let mut reader = Reader::over(Inflater::new(recording)?);
        let mut config = config.clone().interruptible(true).observable(false);
        let fast = read_module(&mut reader, &mut config)?;
        let stepping = config.backend(Backend::Reference).observable(true);
        let watched = Module::with_config(fast.file(), &stepping)?;
        Ok(Self {
            reader,
            watched: Runner::new(&watched)?,
            fast: Runner::new(&fast)?,
            is_watching: false,
            progress: Progress::default(),
            is_astray: false,
            checkpoints: Checkpoints::new(budget),
            interruption: None,
        })
    }

    /// The module that the watched machine runs.
    pub fn module(&self) -> &Module {
        &self.watched.module
    }

    /// Adds an observer to the watched machine.
    pub fn observe(&mut self, observer: impl Observer + 'static) {
        self.watched.observe(Box::new(observer));
    }

    /// Stops the fast machine. An observer can stop the other.
    pub fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
        self.fast.interrupt_handle()
    }

    /// The tape that is played next.
    pub fn position(&self) -> TapeIndex {
        self.progress.next
    }

    /// Guest memory, as the last tape left it.
    pub fn memory(&self) -> Memory<'_> {
        self.runner().memory()
    }

    /// The size of the regular checkpoints.
    pub fn checkpoint_bytes(&self) -> usize {
        self.checkpoints.bytes()
    }

    /// Plays the next tape. After an error, only [`seek`](Self::seek) can go on.
    pub fn play(&mut self, watch: Watch) -> Result<Played, ReplayError> {
        if self.progress.is_closed {
            return Ok(Played::End);
        }
        if self.checkpoints.is_due(self.position()) {
            let checkpoint = self.checkpoint()?;
            self.checkpoints.add(checkpoint);
        }
        self.is_astray = true;
        let (tape, note): (Tape, Option<Interruption>) = match self.reader.frame_with_note() {
            Err(StorageError::Truncated) => return Ok(Played::CutShort),
            read => read?,
        };
        let is_watched = watch == Watch::Always || watch == Watch::IfItFails && tape.has_failure();
        if is_watched != self.is_watching {
            let memory = self.runner().restoring_tape();
            self.is_watching = is_watched;
            Player::new(&memory, 0, 0).play(self.runner_mut())?;
        }
        let mut player = Player::new(&tape, self.progress.calls, self.progress.command);
        player.play(self.runner_mut())?;
        self.is_astray = false;
        self.progress = Progress {
            next: TapeIndex(self.position().0 + 1),
            calls: player.calls,
            command: player.command,
            is_closed: player.ended,
        };
        self.interruption = note;
        Ok(match self.interruption {
            Some(_) => Played::Interrupted,
            None => Played::Repeated,
        })
    }

    /// Just after [`Played::Interrupted`], the guest as that call left it, if the tape says where.
    pub fn halted(&mut self) -> Option<Halted<'_>> {
        let backtrace = &self.interruption.as_ref()?.backtrace;
        // Both machines have the same functions, so the idle one lends its program.
        let (holder, other) = match self.is_watching {
            true => (&mut self.watched, &self.fast),
            false => (&mut self.fast, &self.watched),
        };
        Halted::new(other.module.program(), holder, backtrace)
    }

    /// Goes to the start of a tape that has been reached before. Observers see nothing of it.
    pub fn seek(&mut self, tape: TapeIndex) -> Result<(), ReplayError> {
        let Some(nearest) = self.checkpoints.nearest(tape) else {
            return Ok(());
        };
        let start = nearest.progress.next;
        if self.is_astray || !(start..=tape).contains(&self.progress.next) {
            self.reader
                .stream
                .go_to(&nearest.mark)
                .map_err(StorageError::Io)?;
            // The tape that is sought is about to be watched.
            self.is_watching = start == tape;
            let runner = match self.is_watching {
                true => &mut self.watched,
                false => &mut self.fast,
            };
            Player::new(&nearest.memory, 0, 0).play(runner)?;
            self.progress = nearest.progress;
            self.is_astray = false;
        }
        while self.position() < tape {
            if let Played::End | Played::CutShort = self.play(Watch::Never)? {
                return Err(StorageError::Truncated.into());
            }
        }
        if start != tape {
            self.checkpoints.latest = Some(self.checkpoint()?);
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<Checkpoint, StorageError> {
        Ok(Checkpoint {
            progress: self.progress,
            mark: self.reader.stream.mark()?,
            // A clone has no spare capacity.
            memory: self.runner().restoring_tape().clone(),
        })
    }

    fn runner(&self) -> &Runner {
        match self.is_watching {
            true => &self.watched,
            false => &self.fast,
        }
    }

    fn runner_mut(&mut self) -> &mut dyn Engine {
        match self.is_watching {
            true => &mut self.watched,
            false => &mut self.fast,
        }
    }
}
