//! Executable memory. Pages are written once, then made executable, and never writable again.

use cranelift_jit::{ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider};
use memmap2::MmapMut;
use std::io;

/// Functions start on a cache line, which also aligns their constants.
const ALIGNMENT: usize = 64;

/// Within an arena the system merges adjoining batches, so that a module with many functions cannot
/// use up the process's mappings.
const ARENA_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct CodeMemory {
    arenas: Vec<ArenaMemoryProvider>,
    batches: usize,
}

impl CodeMemory {
    /// Finds out whether the system lets this process make memory executable.
    pub fn probe() -> io::Result<()> {
        MmapMut::map_anon(1)?.make_exec().map(drop)
    }

    /// Makes a batch of functions executable, and returns their addresses.
    pub fn publish(&mut self, functions: &[&[u8]]) -> io::Result<Vec<usize>> {
        // The arena panics if it is refused, and a process may forbid this at any time.
        Self::probe()?;
        // Each batch has its own pages. If all began at a page's start, they would share cache sets.
        self.batches += 1;
        let mut length = self.batches * 7 % 32 * ALIGNMENT;
        let mut place = |code: &&[u8]| {
            let offset = length;
            length = (offset + code.len()).next_multiple_of(ALIGNMENT);
            offset
        };
        let offsets = Vec::from_iter(functions.iter().map(&mut place));
        let (start, arena) = self.allocate(length)?;
        for (code, &offset) in functions.iter().zip(&offsets) {
            // SAFETY: The allocation is new, writable and `length` bytes long, which covers this.
            unsafe {
                start
                    .add(offset)
                    .copy_from_nonoverlapping(code.as_ptr(), code.len())
            };
        }
        JITMemoryProvider::finalize(&mut self.arenas[arena], BranchProtection::None)
            .map_err(io::Error::other)?;
        Ok(offsets
            .into_iter()
            .map(|offset| start as usize + offset)
            .collect())
    }

    /// Writable bytes, and the arena that they are in.
    fn allocate(&mut self, length: usize) -> io::Result<(*mut u8, usize)> {
        let take = |arena: &mut ArenaMemoryProvider| {
            arena.allocate(length, ALIGNMENT as u64, JITMemoryKind::Executable)
        };
        if let Some(Ok(start)) = self.arenas.last_mut().map(take) {
            return Ok((start, self.arenas.len() - 1));
        }
        let arena = ArenaMemoryProvider::new_with_size(length.max(ARENA_BYTES))
            .map_err(io::Error::other)?;
        Ok((take(self.arenas.push_mut(arena))?, self.arenas.len() - 1))
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        for arena in &mut self.arenas {
            // SAFETY: Every instance keeps its module's `Code`, and so this, alive. None is left.
            unsafe { JITMemoryProvider::free_memory(arena) }
        }
    }
}
