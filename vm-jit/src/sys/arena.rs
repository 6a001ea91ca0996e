//! Executable memory whose pages are written once, then made executable, and never writable again.

use cranelift_jit::{ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider};
use memmap2::MmapMut;
use std::io;
use wasmtime_internal_jit_icache_coherence::pipeline_flush_mt;

/// Room for code. Dropping it unmaps the code.
pub(crate) struct Arena(ArenaMemoryProvider);

impl Arena {
    /// Finds out whether the system lets this process make memory executable.
    pub fn probe() -> io::Result<()> {
        MmapMut::map_anon(1)?.make_exec()?;
        // On aarch64 Linux, other cores learn of new code by `membarrier`, which a sandbox may deny.
        pipeline_flush_mt().map_err(|error| io::Error::other(format!("membarrier: {error}")))
    }

    pub fn new(bytes: usize) -> io::Result<Self> {
        let arena = ArenaMemoryProvider::new_with_size(bytes);
        arena.map(Self).map_err(io::Error::other)
    }

    /// Makes a copy of the code executable, and gives its address, or `None` if there is no room.
    pub fn add(&mut self, code: &[u8], alignment: usize) -> io::Result<Option<usize>> {
        // The provider panics if it is refused, and a process may forbid this at any time.
        Self::probe()?;
        let kind = JITMemoryKind::Executable;
        let Ok(start) = self.0.allocate(code.len(), alignment as u64, kind) else {
            return Ok(None);
        };
        // SAFETY: The allocation is new, writable and as long as the code.
        unsafe { start.copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        JITMemoryProvider::finalize(&mut self.0, BranchProtection::None)
            .map_err(io::Error::other)?;
        Ok(Some(start.expose_provenance()))
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: Every instance keeps its module's `Code`, and so this, alive. None is left.
        unsafe { JITMemoryProvider::free_memory(&mut self.0) }
    }
}
