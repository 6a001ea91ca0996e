//! Windows keeps the bounds of a thread's stack in its environment block, and checks them when it
//! probes the stack or unwinds. So whatever moves to a [`Stack`] must put that one's there.

use super::STACK_BYTES;
use qvm_core::Pages;
use std::{io, path::PathBuf};

const GUARD_BYTES: usize = 64 << 10;

/// A native stack of 8 MiB, with a guard below it. All of it is committed, so generated code needs
/// no probes.
pub struct Stack(Pages);

impl Stack {
    /// It fails only if the system refuses the memory.
    pub fn new() -> io::Result<Self> {
        let pages = Pages::reserve(GUARD_BYTES + STACK_BYTES)?;
        pages.open(GUARD_BYTES..GUARD_BYTES + STACK_BYTES)?;
        Ok(Self(pages))
    }

    /// The aligned address that it grows down from.
    #[inline]
    pub fn top(&self) -> usize {
        self.bottom() + STACK_BYTES
    }

    /// Its lowest usable address.
    #[inline]
    pub fn bottom(&self) -> usize {
        self.0.start().expose_provenance() + GUARD_BYTES
    }
}

/// There is no `perf`.
pub(crate) fn perf_map_path(_process: u32) -> Option<PathBuf> {
    None
}
