//! Windows keeps the bounds of a thread's stack in its environment block, and checks them when it
//! probes the stack or unwinds. So whatever moves to a [`Stack`] must put that one's there.

use super::STACK_BYTES;
use qvm_core::Pages;
use std::{io, path::PathBuf};

const MOAT_BYTES: usize = 64 << 10;

/// A native stack of 8 MiB, with a moat below it. All of it is committed, so generated code needs
/// no probes.
pub struct Stack(Pages);

impl Stack {
    /// It fails only if the system refuses the memory.
    pub fn new() -> io::Result<Self> {
        let pages = Pages::reserve(MOAT_BYTES + STACK_BYTES)?;
        pages.open(MOAT_BYTES..MOAT_BYTES + STACK_BYTES)?;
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
        self.0.start().expose_provenance() + MOAT_BYTES
    }
}

/// There is no `perf`.
pub(crate) fn perf_map_path(_process: u32) -> Option<PathBuf> {
    None
}
