//! Pages from `VirtualAlloc`. Only those that are opened count against the system's memory.

use std::{io, ops::Range, ptr};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

/// Address space that is reserved as a whole, and made accessible in parts.
#[derive(Debug)]
pub struct Pages {
    /// An exposed address.
    start: usize,
    length: usize,
}

impl Pages {
    /// Windows does not cap address space.
    pub fn affordable_moat() -> u64 {
        u64::MAX
    }

    /// None of it is accessible yet.
    pub fn reserve(length: usize) -> io::Result<Self> {
        // SAFETY: The system chooses the address, so no mapping is replaced.
        let start = unsafe { VirtualAlloc(ptr::null(), length, MEM_RESERVE, PAGE_NOACCESS) };
        if start.is_null() {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            start: start.expose_provenance(),
            length,
        })
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start)
    }

    /// Makes a range readable and writable. It must start on a page.
    pub fn open(&self, range: Range<usize>) -> io::Result<()> {
        assert!(range.start <= range.end && range.end <= self.length);
        let address = self.start().wrapping_add(range.start).cast();
        // SAFETY: The range is within this reservation, and only gains access.
        let opened = unsafe { VirtualAlloc(address, range.len(), MEM_COMMIT, PAGE_READWRITE) };
        if opened.is_null() {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    }

    /// Huge pages are not to be had for the asking here.
    pub fn prefer_huge(&self, _range: Range<usize>) {}

    /// Pages that were given back might be refused when asked for again, so none are.
    ///
    /// # Safety
    /// Nothing may borrow the range.
    pub unsafe fn discard(&self, _range: Range<usize>) -> bool {
        false
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: This is the whole of a reservation that nothing else owns.
        unsafe { VirtualFree(self.start().cast(), 0, MEM_RELEASE) };
    }
}
