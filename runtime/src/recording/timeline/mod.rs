//! A replay that can go back, for the debugger. It is no part of the stable API.
//!
//! A recording is a row of tapes, each with at most one outermost call. The reference machine shows
//! every instruction of those that matter, and faster ones pass over the rest. Going back is
//! restoring a checkpoint, and passing over the tapes after it.

mod checkpoints;
mod halted;
mod inflater;
mod machines;

pub use halted::Halted;

use crate::recording::replay::read_module;
use crate::recording::stored::Reader;
use crate::recording::tape::{Interruption, Player, Tape, file};
use crate::{Config, InstanceError, InterruptHandle, Module, Observer, ReplayError, StorageError};
use checkpoints::{Checkpoint, Checkpoints};
use inflater::Inflater;
use machines::{Machines, Role};
use qvm_core::{InstructionIndex, Machine, Memory};
use std::{fs::File, io::BufReader, ops::Range};

/// The position of a tape in its recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TapeIndex(pub u64);

/// What makes a call worth watching, other than that it failed when it was recorded.
#[derive(Clone, Debug, Default)]
pub struct Lookout {
    /// It executes one of these.
    pub instructions: Vec<InstructionIndex>,
    /// It or its host changes one of these bytes of memory, if only for a moment.
    pub bytes: Vec<Range<usize>>,
}

/// Whether observers see a tape's call.
#[derive(Clone, Copy)]
pub enum Watch<'a> {
    /// They see it.
    Always,
    /// They see it if it is worth watching. To find out, it is first played unseen.
    For(&'a Lookout),
    /// They see it if this holds of its command and arguments, of which zeros at the end are left out.
    If(&'a dyn Fn(&[i32]) -> bool),
    /// It runs on the fast machine.
    Never,
}

impl Watch<'_> {
    fn role_for(self, tape: &Tape) -> Role {
        match self {
            Self::Always => Role::Watched,
            Self::For(_) if tape.has_failure() => Role::Watched,
            Self::For(lookout) if !lookout.bytes.is_empty() => Role::Wary,
            Self::If(holds) if tape.call().is_some_and(holds) => Role::Watched,
            _ => Role::Fast,
        }
    }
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
    machines: Machines,
    /// As the watched machine has it.
    module: Module,
    progress: Progress,
    /// Whether a tape was left half played, so that only a checkpoint can be gone on from.
    is_astray: bool,
    checkpoints: Checkpoints,
    /// The note on the tape that was played last.
    interruption: Option<Interruption>,
}

impl Timeline {
    /// `config` is for the fast machine, as in [`Replay::open`](crate::Replay::open). Checkpoints
    /// take up to about `budget` bytes.
    pub fn open(recording: File, config: &Config, budget: usize) -> Result<Self, ReplayError> {
        let mut recording = BufReader::new(recording);
        file::FORMAT.read_start(&mut recording)?;
        let mut reader = Reader::over(Inflater::new(recording)?);
        let mut config = Machines::configure(config);
        let fast = read_module(&mut reader, &mut config)?;
        let machines = Machines::new(&fast, &config)?;
        Ok(Self {
            reader,
            module: machines.get(Role::Watched).module.clone(),
            machines,
            progress: Progress::default(),
            is_astray: false,
            checkpoints: Checkpoints::new(budget),
            interruption: None,
        })
    }

    /// The module that the watched machine runs.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Adds an observer to the watched machine.
    pub fn observe(&mut self, observer: impl Observer + 'static) {
        self.machines
            .get_mut(Role::Watched)
            .observe(Box::new(observer));
    }

    /// Stops the machines that nobody watches. An observer can stop the other.
    pub fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
        self.machines.interrupt_handle()
    }

    /// The tape that is played next.
    pub fn position(&self) -> TapeIndex {
        self.progress.next
    }

    /// Guest memory, as the last tape left it.
    pub fn memory(&self) -> Memory<'_> {
        self.machines.holder().memory()
    }

    /// The size of the regular checkpoints.
    pub fn checkpoint_bytes(&self) -> usize {
        self.checkpoints.bytes()
    }

    /// Plays the next tape. After an error, only [`seek`](Self::seek) can go on.
    pub fn play(&mut self, watch: Watch<'_>) -> Result<Played, ReplayError> {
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
        let role = watch.role_for(&tape);
        let mut player = Player::new(&tape, self.progress.calls, self.progress.command);
        match watch {
            Watch::For(lookout) if role != Role::Watched => {
                if self.is_worth_watching(&mut player, role, lookout)? {
                    self.seek(self.position())?;
                    return self.play(Watch::Always);
                }
            }
            _ => player.play(self.machines.turn_to(role))?,
        }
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

    /// Plays a tape unseen, to find out.
    fn is_worth_watching(
        &mut self,
        player: &mut Player<'_>,
        role: Role,
        lookout: &Lookout,
    ) -> Result<bool, ReplayError> {
        let machines = &mut self.machines;
        machines.turn_to(role);
        machines.wary().lay_tripwire(&lookout.bytes);
        let earlier_runs = machines.runs(role, &lookout.instructions);
        player.play(machines.holder_mut())?;
        let has_run = machines.runs(role, &lookout.instructions) != earlier_runs;
        Ok(has_run || machines.wary().is_tripped())
    }

    /// Just after [`Played::Interrupted`], the guest as that call left it, if the tape says where.
    pub fn halted(&mut self) -> Option<Halted<'_>> {
        let backtrace = &self.interruption.as_ref()?.backtrace;
        Halted::new(self.module.program(), self.machines.holder_mut(), backtrace)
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
            self.machines.go_to(&nearest.guest);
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
            guest: self.machines.holder_mut().checkpoint(),
        })
    }
}
