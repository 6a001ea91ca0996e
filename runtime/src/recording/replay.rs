//! Repeats a recording without its engine.

use crate::recording::header::Header;
use crate::recording::stopwatch::Stopwatch;
use crate::recording::stored::Reader;
use crate::recording::tape::{
    Event, Interruption, Mismatch, Outcome, Player, Stop, Tape, file, hash,
};
use crate::runner::Runner;
use crate::{Config, InstanceError, InterruptHandle, Module, Observer, Sampler, StorageError};
use flate2::read::GzDecoder;
use qvm_core::{CallError, Fault, FaultKind, InstructionIndex, LoadError, Machine};
use std::io::Read;
use std::time::Duration;

/// Why a replay failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The recording cannot be read.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// The module inside it is refused.
    #[error("the recorded module is refused: {0}")]
    Load(#[from] LoadError),
    /// No instance could be made.
    #[error(transparent)]
    Instance(#[from] InstanceError),
    /// The guest did not do what was recorded.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// The replay was interrupted, or the backend failed.
    #[error(transparent)]
    Stopped(CallError),
}

impl From<Stop> for ReplayError {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Mismatch(mismatch) => mismatch.into(),
            Stop::Damaged => StorageError::Damaged.into(),
            Stop::Failed(error) => Self::Stopped(error),
        }
    }
}

/// How many faults a report describes. A host that goes on after each may record millions.
const MAX_FAULTS: usize = 100;

/// A call that did not return when it was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordedFault {
    /// Which outermost call it was in, counting from 1, and counting interrupted calls too.
    pub call: u64,
    /// The command of the call that failed. A recording does not keep an interrupted call's.
    pub command: Option<i32>,
    /// Whether a trap had made the call that failed.
    pub is_nested: bool,
    /// What ended it, with a backtrace through any enclosing calls. The failure of a trap, the
    /// module's error trap included, is a [`FaultKind::BadTrapCall`] with the recorded message.
    pub fault: Fault,
}

/// What a replay did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayReport {
    /// Outermost calls of `vmMain`.
    pub calls: u64,
    /// Traps, other than built-in ones.
    pub traps: u64,
    /// Time spent in those calls, which includes playing the traps back but not reading the file.
    pub vm_time: Duration,
    /// The longest of those calls.
    pub longest_call: Duration,
    /// The hash of guest memory at the end, as [`Instance::memory_hash`](crate::Instance::memory_hash).
    pub memory_hash: u64,
    /// Whether the recording was cut short, and so was replayed only up to the cut.
    pub cut_short: bool,
    /// Calls that were interrupted when they were recorded. They cannot be repeated, so memory
    /// was set as they left it, and `calls` leaves them out.
    pub interrupted_calls: u64,
    /// What ended the last recorded call, unless it returned. A trap's failure is a
    /// [`FaultKind::BadTrapCall`] with the recorded message.
    pub last_fault: Option<Fault>,
    /// The first 100 faults and interruptions, in order. A crash is here even if calls follow it,
    /// as an engine's shutdown does. One that a trap passed on from a nested call is here once.
    pub faults: Vec<RecordedFault>,
    /// How many there were in all.
    pub fault_count: u64,
}

impl ReplayReport {
    fn add_fault(&mut self, fault: RecordedFault) {
        self.fault_count += 1;
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(fault);
        }
    }
}

/// A recording that is ready to run. It holds its own copy of the module.
pub struct Replay<R: Read> {
    reader: Reader<GzDecoder<R>>,
    runner: Runner,
}

impl<R: Read> Replay<R> {
    /// Reads a recording's start. Of `config`, whatever changes results is replaced by what the
    /// recording was made with; the backend and the loader's limits are kept.
    pub fn open(recording: R, config: &Config) -> Result<Self, ReplayError> {
        let mut reader = Reader::new(file::FORMAT, recording)?;
        let module = read_module(&mut reader, &mut config.clone())?;
        Ok(Self {
            reader,
            runner: Runner::new(&module)?,
        })
    }

    /// The recorded module.
    pub fn module(&self) -> &Module {
        &self.runner.module
    }

    /// As [`Instance::observe`](crate::Instance::observe).
    pub fn observe(&mut self, observer: impl Observer + 'static) {
        self.runner.observe(Box::new(observer));
    }

    /// As [`Instance::sampler`](crate::Instance::sampler).
    pub fn sampler(&self) -> Sampler {
        self.runner.sampler()
    }

    /// As [`Instance::interrupt_handle`](crate::Instance::interrupt_handle).
    pub fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
        self.runner.interrupt_handle()
    }

    /// As [`Instance::set_timeout`](crate::Instance::set_timeout).
    pub fn set_timeout(&mut self, timeout: Option<Duration>) -> Result<(), InstanceError> {
        self.runner.set_timeout(timeout)
    }

    /// Repeats every call, checking each trap, result, fault and checkpoint. A fault that comes as
    /// it was recorded is no error: it is in the report's [`faults`](ReplayReport::faults).
    pub fn run(mut self) -> Result<ReplayReport, ReplayError> {
        let mut report = ReplayReport::default();
        match self.play(&mut report) {
            Err(ReplayError::Storage(StorageError::Truncated)) => report.cut_short = true,
            other => other?,
        }
        report.memory_hash = hash(self.runner.memory());
        Ok(report)
    }

    fn play(&mut self, report: &mut ReplayReport) -> Result<(), ReplayError> {
        let mut command = 0;
        // The first release wrote no note on a tape that stands in for an interrupted call. Only
        // two other tapes hold no call and set all of memory: the first, and the last but one.
        let mut is_first = true;
        let mut follows_unexplained_restore = false;
        loop {
            let (tape, note): (Tape, Option<Interruption>) = self.reader.frame_with_note()?;
            let mut player = Player::new(&tape, report.calls, command);
            let started = Stopwatch::start();
            player.play(&mut self.runner)?;
            let elapsed = started.elapsed();
            if follows_unexplained_restore && !player.ended {
                self.note_interruption(&Interruption::default(), report);
            }
            follows_unexplained_restore = !is_first && note.is_none() && tape.is_restoring();
            is_first = false;
            if let Some(interruption) = &note {
                self.note_interruption(interruption, report);
            }
            if let Some(Event::Finish { outcome, .. }) = tape.events.last() {
                report.vm_time += elapsed;
                report.longest_call = report.longest_call.max(elapsed);
                report.last_fault = match outcome {
                    Outcome::Returned(_) => None,
                    Outcome::Failed(failure) => {
                        let kind = player
                            .fault
                            .take()
                            .unwrap_or_else(|| failure.as_trap_failure());
                        Some(self.fault_at(kind, &failure.backtrace))
                    }
                };
            }
            for failed in player.failed_calls {
                report.add_fault(RecordedFault {
                    call: player.calls + report.interrupted_calls,
                    command: Some(failed.command),
                    is_nested: failed.is_nested,
                    fault: self.fault_at(failed.kind, &failed.backtrace),
                });
            }
            (report.calls, command) = (player.calls, player.command);
            report.traps += player.traps;
            if player.ended {
                return Ok(self.reader.finish()?);
            }
        }
    }

    fn note_interruption(&self, interruption: &Interruption, report: &mut ReplayReport) {
        report.interrupted_calls += 1;
        let fault = self.fault_at(FaultKind::Interrupted, &interruption.backtrace);
        report.last_fault = Some(fault.clone());
        report.add_fault(RecordedFault {
            call: report.calls + report.interrupted_calls,
            command: None,
            is_nested: false,
            fault,
        });
    }

    fn fault_at(&self, kind: FaultKind, backtrace: &[u32]) -> Fault {
        let mut fault = Fault::from(kind);
        for &instruction in backtrace {
            let at = InstructionIndex(instruction);
            fault.backtrace_mut().push(self.module().program(), at);
        }
        fault
    }
}

/// Reads a recording's first frames, and gives `config` the semantics that it was made with.
pub(crate) fn read_module(
    reader: &mut Reader<impl Read>,
    config: &mut Config,
) -> Result<Module, ReplayError> {
    let header = Header::read(reader)?;
    *config = header.configure(config.clone())?;
    let module = Module::with_config(&reader.frame::<Vec<u8>>()?, config)?;
    if !header.is_of(&module) {
        return Err(StorageError::OtherModule.into());
    }
    Ok(module)
}
