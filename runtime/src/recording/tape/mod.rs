//! Lockstep, recording and replay, which all work on a tape of what crossed the guest's boundary.

#[cfg(feature = "storage")]
pub(crate) mod file;
#[cfg(feature = "storage")]
pub(crate) mod flight;
mod mismatch;
mod player;
mod tap;

pub use mismatch::{Difference, Mismatch};
pub(crate) use player::{Player, Stop};
pub(crate) use tap::{Tap, Tapped};

use qvm_core::{CallError, FaultKind, Memory};
#[cfg(feature = "storage")]
use serde::{Deserialize, Serialize};
use std::{any::Any, io};

/// Where an instance's tapes are kept.
pub(crate) trait Recorder: Any + Send {
    /// Adds a tape, after which memory is as given.
    fn append(&mut self, tape: &Tape, note: Option<Interruption>, memory: Memory<'_>);

    /// Whether it takes no more.
    fn is_full(&self) -> bool {
        false
    }

    /// Hears that the last call was too long for its tape, and has left memory as given.
    fn skip(&mut self, _memory: Memory<'_>) {}

    /// Ends it, and reports any error that it has had.
    fn finish(self: Box<Self>, memory: Memory<'_>) -> io::Result<()>;
}

/// Recordings store these, so variants and fields keep their order, and new ones go last.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "storage", derive(Serialize, Deserialize))]
pub(crate) enum Event {
    /// The host wrote the tape's next `length` bytes here.
    Write { offset: u32, length: u32 },
    /// The host called `vmMain` with the tape's next `words` words, and then zeros.
    Call { words: u8, fuel: u64 },
    /// The guest called a trap with the tape's next `words` words.
    Trap { number: u32, words: u8, fuel: u64 },
    /// The trap returned.
    Resume { result: i32 },
    /// The trap failed.
    Refuse,
    /// The call ended.
    Finish { outcome: Outcome, fuel: u64 },
    /// The host reset the instance.
    Reset,
    /// Guest memory had this hash.
    Checkpoint { hash: u64 },
    /// The recording was closed.
    End,
}

impl Event {
    fn failure(&self) -> Option<&TapedFailure> {
        match self {
            Self::Finish {
                outcome: Outcome::Failed(failure),
                ..
            } => Some(failure),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "storage", derive(Serialize, Deserialize))]
pub(crate) enum Outcome {
    Returned(i32),
    Failed(Box<TapedFailure>),
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "storage", derive(Serialize, Deserialize))]
pub(crate) struct TapedFailure {
    /// The kind and its detail as numbers, since wording may change between releases.
    code: (u8, i64),
    pub message: String,
    pub backtrace: Vec<u32>,
}

impl TapedFailure {
    /// The recorded message, without the place that a fault adds to it again.
    pub fn as_trap_failure(&self) -> FaultKind {
        let cause = self.message.rsplit_once(" (at instruction ");
        FaultKind::BadTrapCall(cause.map_or(&*self.message, |(cause, _)| cause).into())
    }
}

impl Outcome {
    pub fn of(result: &Result<i32, CallError>) -> Self {
        let error = match result {
            Ok(result) => return Self::Returned(*result),
            Err(error) => error,
        };
        let code = match error.fault().map(|fault| fault.kind()) {
            Some(FaultKind::DivisionByZero) => (1, 0),
            Some(FaultKind::StackOverflow) => (2, 0),
            Some(FaultKind::CallDepth) => (3, 0),
            Some(FaultKind::Reentry) => (4, 0),
            Some(FaultKind::BadJump(target)) => (5, (*target).into()),
            Some(FaultKind::BadCall(target)) => (6, (*target).into()),
            Some(FaultKind::BadBuffer(address, length)) => (7, length << 32 | i64::from(address.0)),
            Some(FaultKind::UnterminatedString(address)) => (8, address.0.into()),
            Some(FaultKind::OutOfBounds(address)) => (9, address.0.into()),
            Some(FaultKind::OutOfFuel) => (10, 0),
            _ => (0, 0),
        };
        Self::Failed(Box::new(TapedFailure {
            code,
            message: error.to_string(),
            backtrace: stored_backtrace(error),
        }))
    }
}

fn stored_backtrace(error: &CallError) -> Vec<u32> {
    let frames = error
        .fault()
        .map_or(&[][..], |fault| fault.backtrace().frames());
    frames.iter().map(|frame| frame.instruction.0).collect()
}

/// Where a call was interrupted. It is a note on the tape that stands in for that call.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "storage", derive(Serialize, Deserialize))]
pub(crate) struct Interruption {
    pub backtrace: Vec<u32>,
}

impl Interruption {
    pub fn of(result: &Result<i32, CallError>) -> Self {
        let backtrace = result.as_ref().err().map(stored_backtrace);
        Self {
            backtrace: backtrace.unwrap_or_default(),
        }
    }
}

/// The events up to the end of one outermost call.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "storage", derive(Serialize, Deserialize))]
pub(crate) struct Tape {
    pub events: Vec<Event>,
    words: Vec<i32>,
    #[cfg_attr(feature = "storage", serde(with = "serde_bytes"))]
    bytes: Vec<u8>,
}

impl Tape {
    const PAGE: usize = 4096;

    /// The tape that turns any instance's memory into `memory`.
    pub fn restoring(memory: Memory<'_>, initialised: usize) -> Self {
        let mut tape = Self::default();
        tape.push(Event::Reset);
        for (index, page) in memory.all().chunks(Self::PAGE).enumerate() {
            let offset = index * Self::PAGE;
            if offset < initialised || page != &[0; Self::PAGE][..page.len()] {
                tape.write(offset, page);
            }
        }
        tape
    }

    pub fn push(&mut self, event: Event) {
        self.events.push(event);
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.push(Event::Write {
            offset: offset as u32,
            length: bytes.len() as u32,
        });
        self.bytes.extend_from_slice(bytes);
    }

    /// Whether it only sets memory, and all within `size` bytes.
    pub fn only_restores(&self, size: usize) -> bool {
        let mut total = 0;
        let fits = self.events.iter().all(|event| match *event {
            Event::Write { offset, length } => {
                total += u64::from(length);
                u64::from(offset) + u64::from(length) <= size as u64
            }
            _ => *event == Event::Reset,
        });
        fits && total == self.bytes.len() as u64
    }

    /// Whether it holds no call, and only sets all of memory.
    pub fn is_restoring(&self) -> bool {
        let is_write = |event: &Event| matches!(event, Event::Write { .. });
        matches!(&self.events[..], [Event::Reset, rest @ ..] if rest.iter().all(is_write))
    }

    /// Whether a call on it ended in anything but a result.
    pub fn has_failure(&self) -> bool {
        self.events.iter().any(|event| event.failure().is_some())
    }

    /// The command and arguments of its outermost call, without any zeros at their end.
    pub fn call(&self) -> Option<&[i32]> {
        self.events.iter().find_map(|event| match *event {
            Event::Call { words, .. } => self.words.get(..words.into()),
            _ => None,
        })
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.events[..]) + size_of_val(&self.words[..]) + self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.words.clear();
        self.bytes.clear();
    }
}

/// A hash of all guest memory that is the same on every CPU and in every release.
pub(crate) fn hash(memory: Memory<'_>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(memory.all())
}
