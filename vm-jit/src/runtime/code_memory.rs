//! Executable memory. Pages are written once, then made executable, and never writable again.

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider};
use std::io;

/// Functions start on a cache line, which also aligns their constants.
const ALIGNMENT: usize = 64;

pub(crate) struct CodeMemory {
    provider: SystemMemoryProvider,
    batches: usize,
}

impl CodeMemory {
    pub fn new() -> Self {
        Self { provider: SystemMemoryProvider::new(), batches: 0 }
    }

    /// Makes a batch of functions executable, and returns their addresses.
    pub fn publish(&mut self, functions: &[&[u8]]) -> io::Result<Vec<usize>> {
        // Each batch has its own pages. If all began at a page's start, they would share cache sets.
        self.batches += 1;
        let mut length = self.batches * 7 % 32 * ALIGNMENT;
        let mut place = |code: &&[u8]| {
            let offset = length;
            length = (offset + code.len()).next_multiple_of(ALIGNMENT);
            offset
        };
        let offsets = Vec::from_iter(functions.iter().map(&mut place));
        let start = self.provider.allocate(length, ALIGNMENT as u64, JITMemoryKind::Executable)?;
        for (code, &offset) in functions.iter().zip(&offsets) {
            // SAFETY: The allocation is new, writable and `length` bytes long, which covers this.
            unsafe { start.add(offset).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        }
        self.provider.finalize(BranchProtection::None).map_err(io::Error::other)?;
        Ok(offsets.into_iter().map(|offset| start as usize + offset).collect())
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        // SAFETY: Every instance keeps its module's `Code`, and so this, alive. None is left.
        unsafe { self.provider.free_memory() }
    }
}
