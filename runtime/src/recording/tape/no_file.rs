//! Takes the place of a recording in builds that cannot make one.

use super::{Interruption, Tape};
use qvm_core::Memory;
use std::io;

pub(crate) enum Recording {}

impl Recording {
    pub fn append(&mut self, _tape: &Tape, _note: Option<Interruption>, _memory: Memory<'_>) {
        match *self {}
    }

    pub fn finish(self, _memory: Memory<'_>) -> io::Result<()> {
        match self {}
    }
}
