//! Unix needs only the stack pointer moved, to go to another stack.

use super::STACK_BYTES;
use corosensei::stack::{DefaultStack, Stack as _};
use std::{io, path::PathBuf};

/// A native stack of 8 MiB, with a moat below it.
pub struct Stack(DefaultStack);

impl Stack {
    /// It fails only if the system refuses the memory.
    pub fn new() -> io::Result<Self> {
        DefaultStack::new(STACK_BYTES).map(Self)
    }

    /// The aligned address that it grows down from.
    #[inline]
    pub fn top(&self) -> usize {
        self.0.base().get()
    }

    /// Its lowest usable address.
    #[inline]
    pub fn bottom(&self) -> usize {
        self.top() - STACK_BYTES
    }
}

/// Where `perf` looks for the names of a process's generated code.
pub(crate) fn perf_map_path(process: u32) -> Option<PathBuf> {
    Some(format!("/tmp/perf-{process}.map").into())
}
