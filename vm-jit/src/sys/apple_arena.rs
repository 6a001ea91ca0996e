//! Executable memory on Apple silicon. A hardened process may have one `MAP_JIT` region, which each
//! thread sees as either writable or executable.

use crate::lock;
use range_alloc::RangeAllocator;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Mutex;
use std::{io, ptr};

/// For all modules together. It costs nothing until it is written.
const REGION_BYTES: usize = 1 << 30;

/// The region's free addresses, once it has been mapped.
static FREE: Mutex<Option<RangeAllocator<usize>>> = Mutex::new(None);

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, length: usize);
}

fn with_region<T>(work: impl FnOnce(&mut RangeAllocator<usize>) -> T) -> io::Result<T> {
    let mut free = lock(&FREE);
    let free = match &mut *free {
        Some(free) => free,
        none => none.insert(RangeAllocator::new(map_region()?)),
    };
    Ok(work(free))
}

fn map_region() -> io::Result<Range<usize>> {
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
    // SAFETY: The system chooses the address, so no mapping is replaced.
    let start = unsafe { libc::mmap(ptr::null_mut(), REGION_BYTES, access, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let start = start.expose_provenance();
    Ok(start..start + REGION_BYTES)
}

/// Room for code. Dropping it gives the room back.
pub(crate) struct Arena {
    addresses: Range<usize>,
    first_free: usize,
}

impl Arena {
    /// Finds out whether this process is entitled to the region.
    pub fn probe() -> io::Result<()> {
        with_region(|_| ())
    }

    pub fn new(bytes: usize) -> io::Result<Self> {
        let addresses = with_region(|free| free.allocate_range(bytes))?;
        let addresses = addresses.map_err(|_| io::ErrorKind::OutOfMemory)?;
        Ok(Self {
            first_free: addresses.start,
            addresses,
        })
    }

    /// Makes a copy of the code executable, and gives its address, or `None` if there is no room.
    pub fn add(&mut self, code: &[u8], alignment: usize) -> io::Result<Option<usize>> {
        let address = self.first_free.next_multiple_of(alignment);
        if address + code.len() > self.addresses.end {
            return Ok(None);
        }
        self.first_free = address + code.len();
        let start = ptr::with_exposed_provenance_mut::<u8>(address);
        // SAFETY: These bytes are this arena's, and no code lies in them. This thread runs no
        // generated code while it can write, and other threads are not affected.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            start.copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::pthread_jit_write_protect_np(1);
            sys_icache_invalidate(start.cast(), code.len());
        }
        Ok(Some(address))
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if let Some(free) = &mut *lock(&FREE) {
            free.free_range(self.addresses.clone());
        }
    }
}
