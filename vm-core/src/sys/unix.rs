//! Pages from `mmap`.

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};
use std::{io, ops::Range, ptr};

/// Under a cap on address space, one moat takes no more than this share of it.
const SHARE_OF_CAP: u64 = 256;

/// Address space that is reserved as a whole, and made accessible in parts.
#[derive(Debug)]
pub struct Pages {
    /// An exposed address.
    start: usize,
    length: usize,
}

impl Pages {
    /// The largest moat that leaves the rest of the process enough address space.
    pub fn affordable_moat() -> u64 {
        let cap = getrlimit(Resource::As).current;
        cap.map_or(u64::MAX, |cap| cap / SHARE_OF_CAP)
    }

    /// None of it is accessible yet.
    pub fn reserve(length: usize) -> io::Result<Self> {
        let flags = MapFlags::PRIVATE;
        #[cfg(target_os = "linux")]
        let flags = flags | MapFlags::NORESERVE;
        // SAFETY: The system chooses the address, so no mapping is replaced.
        let start =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), length, ProtFlags::empty(), flags) }?;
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

    fn address_of(&self, range: &Range<usize>) -> *mut std::ffi::c_void {
        assert!(range.start <= range.end && range.end <= self.length);
        self.start().wrapping_add(range.start).cast()
    }

    /// Makes a range readable and writable. It must start on a page.
    pub fn open(&self, range: Range<usize>) -> io::Result<()> {
        let access = MprotectFlags::READ | MprotectFlags::WRITE;
        // SAFETY: The range is within this reservation, and only gains access.
        Ok(unsafe { mm::mprotect(self.address_of(&range), range.len(), access) }?)
    }

    /// Asks for a range to be in huge pages, where the system has them.
    pub fn prefer_huge(&self, range: Range<usize>) {
        let _start = self.address_of(&range);
        #[cfg(target_os = "linux")]
        // SAFETY: The range is within this reservation, and its contents stay as they are.
        let _ = unsafe { mm::madvise(_start, range.len(), mm::Advice::LinuxHugepage) };
    }

    /// Zeroes a range by giving its pages back, and says whether the system could.
    ///
    /// # Safety
    /// Nothing may borrow the range.
    #[cfg(target_os = "linux")]
    pub unsafe fn discard(&self, range: Range<usize>) -> bool {
        let advice = mm::Advice::LinuxDontNeed;
        // SAFETY: On Linux this zeroes private anonymous pages, which the caller allows.
        unsafe { mm::madvise(self.address_of(&range), range.len(), advice) }.is_ok()
    }

    /// Other systems do not promise that discarded pages are zero.
    ///
    /// # Safety
    /// Nothing may borrow the range.
    #[cfg(not(target_os = "linux"))]
    pub unsafe fn discard(&self, _range: Range<usize>) -> bool {
        false
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: This is the whole of a mapping that nothing else owns.
        let _ = unsafe { mm::munmap(self.start().cast(), self.length) };
    }
}
