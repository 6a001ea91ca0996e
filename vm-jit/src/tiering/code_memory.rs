//! Places a module's functions in executable memory.

use crate::sys::Arena;
use std::io;

/// Functions start on a cache line, which also aligns their constants.
const ALIGNMENT: usize = 64;

/// Within an arena the system merges adjoining batches, so that a module with many functions cannot
/// use up the process's mappings. An arena is a whole number of these.
const ARENA_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct CodeMemory {
    arenas: Vec<Arena>,
    batches: usize,
}

impl CodeMemory {
    /// Makes a batch of functions executable, and returns their addresses.
    pub fn publish(&mut self, functions: &[&[u8]]) -> io::Result<Vec<usize>> {
        // A batch may get its own pages. If all began at a page's start, they would share cache sets.
        self.batches += 1;
        let mut batch = vec![0; self.batches * 7 % 32 * ALIGNMENT];
        let mut offsets = Vec::new();
        for code in functions {
            offsets.push(batch.len());
            batch.extend_from_slice(code);
            batch.resize(batch.len().next_multiple_of(ALIGNMENT), 0);
        }
        let start = self.add(&batch)?;
        Ok(offsets.into_iter().map(|offset| start + offset).collect())
    }

    fn add(&mut self, batch: &[u8]) -> io::Result<usize> {
        if let Some(arena) = self.arenas.last_mut()
            && let Some(start) = arena.add(batch, ALIGNMENT)?
        {
            return Ok(start);
        }
        let arena = Arena::new(batch.len().next_multiple_of(ARENA_BYTES))?;
        let start = self.arenas.push_mut(arena).add(batch, ALIGNMENT)?;
        start.ok_or(io::ErrorKind::OutOfMemory.into())
    }
}
