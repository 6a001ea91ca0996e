//! Pages from the heap, for WebAssembly. Only the interpreters run there, and they check every
//! access, so all of it is accessible.

use std::alloc::{self, Layout};
use std::{io, ops::Range, ptr};

/// Enough for any value that is kept there.
const ALIGNMENT: usize = 16;

/// Zeroed memory that never moves.
#[derive(Debug)]
pub struct Pages {
    /// An exposed address.
    start: usize,
    layout: Layout,
}

impl Pages {
    /// The heap has no inaccessible pages to make a moat of.
    pub fn affordable_moat() -> u64 {
        0
    }

    /// Allocates all of it.
    pub fn reserve(length: usize) -> io::Result<Self> {
        let refused = io::ErrorKind::OutOfMemory;
        let layout = Layout::from_size_align(length.max(1), ALIGNMENT).map_err(|_| refused)?;
        // SAFETY: The size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            return Err(refused.into());
        }
        Ok(Self {
            start: start.expose_provenance(),
            layout,
        })
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start)
    }

    /// It is open already.
    pub fn open(&self, _range: Range<usize>) -> io::Result<()> {
        Ok(())
    }

    /// Huge pages are not to be had for the asking here.
    pub fn prefer_huge(&self, _range: Range<usize>) {}

    /// The heap takes no part of an allocation back.
    ///
    /// # Safety
    /// Nothing may borrow the range.
    pub unsafe fn discard(&self, _range: Range<usize>) -> bool {
        false
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: It was allocated with this layout, and nothing else owns it.
        unsafe { alloc::dealloc(self.start(), self.layout) };
    }
}
