//! The flight recorder, which keeps the latest tapes in memory until they are wanted.
//!
//! It has two *legs*, each a copy of guest memory and the tapes after it. When the newer is full, the
//! older is dropped. Nothing is compressed or hashed before it is saved.

use super::file::{self, Noted};
use super::{Interruption, Recorder, Tape};
use crate::Module;
use crate::recording::stored::add_frame;
use qvm_core::Memory;
use std::io::{self, Write};
use std::mem;

#[derive(Default)]
struct Leg {
    start: Tape,
    frames: Vec<u8>,
}

pub(crate) struct Flight {
    module: Module,
    older: Option<Leg>,
    newer: Leg,
    leg_bytes: usize,
}

impl Flight {
    /// Its tapes take about `max_bytes` at most.
    pub fn new(module: &Module, memory: Memory<'_>, max_bytes: usize) -> Self {
        let mut flight = Self {
            module: module.clone(),
            older: None,
            newer: Leg::default(),
            leg_bytes: max_bytes / 2,
        };
        flight.skip(memory);
        flight
    }

    fn start_leg(&mut self, memory: Memory<'_>) {
        // Pages that have been used before cost no faults.
        let mut frames = self.older.take().unwrap_or_default().frames;
        frames.clear();
        let start = Tape::restoring(memory, self.module.program().initialised().len());
        self.older = Some(mem::replace(&mut self.newer, Leg { start, frames }));
    }

    /// Writes a whole recording. `pending` has what the host has written since the last call.
    pub fn save(&self, to: impl Write, pending: &Tape, memory: Memory<'_>) -> io::Result<()> {
        let first = self.older.as_ref().unwrap_or(&self.newer);
        let mut writer = file::open(&self.module, to, &first.start)?;
        for leg in self.older.iter().chain([&self.newer]) {
            writer.frames(&leg.frames)?;
        }
        writer.frame(pending)?;
        file::close(writer, memory)
    }
}

impl Recorder for Flight {
    fn append(&mut self, tape: &Tape, note: Option<Interruption>, memory: Memory<'_>) {
        if add_frame(&mut self.newer.frames, &Noted(tape, note)).is_err() {
            self.skip(memory);
        } else if self.newer.frames.len() >= self.leg_bytes {
            self.start_leg(memory);
        }
    }

    fn skip(&mut self, memory: Memory<'_>) {
        self.start_leg(memory);
        self.older = None;
    }

    fn finish(self: Box<Self>, _memory: Memory<'_>) -> io::Result<()> {
        Ok(())
    }
}
