//! What Unix does to a process as a whole: signals, forks, unloading and caps on memory.

use rustix::process::{Resource, getrlimit};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, ptr};

/// A thread brings these on itself. If they were blocked, the host's crash handler would not run.
const FAULTS: [c_int; 6] = [
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
];

/// A thread's signal mask, which dropping this puts back.
struct SavedMask(libc::sigset_t);

impl Drop for SavedMask {
    fn drop(&mut self) {
        // SAFETY: It only reads the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

/// Runs `work` with every signal blocked but for faults.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let mut blocked = MaybeUninit::<libc::sigset_t>::zeroed();
    let mut before = MaybeUninit::<libc::sigset_t>::zeroed();
    // SAFETY: Both sets are ours to write, and any bits are a valid set.
    let _saved = unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in FAULTS {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
        SavedMask(before.assume_init())
    };
    work()
}

/// Has the first called before each fork, and one of the others after it.
pub fn call_around_forks(
    before: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: extern "C" fn(),
) {
    // SAFETY: The functions take nothing, and the system forgets them if they are unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Keeps whichever library has this code in memory, however often the host calls `dlclose`.
pub fn stay_loaded() {
    static IS_KEPT: AtomicBool = AtomicBool::new(false);
    if IS_KEPT.swap(true, Ordering::Relaxed) {
        return;
    }
    let Some(library) = file_at(stay_loaded as *const c_void) else {
        return;
    };
    if is_program(&library) {
        return;
    }
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: The name is that of a file that is loaded, and these flags load no other.
    unsafe {
        if libc::dlopen(library.dli_fname, flags).is_null() {
            // The host is not to find an error of ours.
            libc::dlerror();
        }
    }
}

/// The program or library that lies at an address.
fn file_at(address: *const c_void) -> Option<libc::Dl_info> {
    let mut file = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: It writes only the answer, of which zeros are a valid one, and reads no address.
    unsafe { (libc::dladdr(address, file.as_mut_ptr()) != 0).then(|| file.assume_init()) }
}

/// The program is never unloaded, and `dlopen` would search the disk for its name.
#[cfg(target_os = "linux")]
fn is_program(file: &libc::Dl_info) -> bool {
    // SAFETY: It takes only a number.
    let headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    let program = file_at(ptr::without_provenance(headers as usize));
    program.is_some_and(|program| program.dli_fbase == file.dli_fbase)
}

#[cfg(not(target_os = "linux"))]
fn is_program(_file: &libc::Dl_info) -> bool {
    false
}

/// How many more bytes the process may map, or `None` if that has no cap.
pub fn memory_left() -> Option<u64> {
    let left = |resource, field| {
        let cap = getrlimit(resource).current?;
        // Where the system does not say, this is a guess.
        let used = bytes_in_status(field).unwrap_or(cap / 2);
        Some(cap.saturating_sub(used))
    };
    let each = [
        left(Resource::As, "VmSize:"),
        left(Resource::Data, "VmData:"),
    ];
    each.into_iter().flatten().min()
}

fn bytes_in_status(field: &str) -> Option<u64> {
    // The process's name is in it, and may be any bytes.
    let status = fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    let kibibytes: u64 = value.strip_suffix("kB")?.trim().parse().ok()?;
    Some(kibibytes << 10)
}
