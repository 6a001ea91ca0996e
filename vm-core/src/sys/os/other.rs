//! Systems that have no signal masks, forks or caps on address space.

/// Just runs `work`.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// None is ever called.
pub fn call_around_forks(
    _before: extern "C" fn(),
    _in_parent: extern "C" fn(),
    _in_child: extern "C" fn(),
) {
}

/// Keeps whichever library has this code in memory, however often the host frees it.
#[cfg(windows)]
pub fn stay_loaded() {
    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    };
    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    let inside = stay_loaded as *const u16;
    // SAFETY: With these flags the address is not read. It is in a loaded module, so this succeeds.
    unsafe { GetModuleHandleExW(flags, inside, &mut std::ptr::null_mut()) };
}

/// Nothing is ever unloaded.
#[cfg(not(windows))]
pub fn stay_loaded() {}

/// How many more bytes the process may map, or `None` if that has no cap.
pub fn memory_left() -> Option<u64> {
    None
}
