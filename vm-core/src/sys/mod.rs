//! All that depends on the system: pages of memory, threads, forks, the floating-point mode, and
//! the convention of generated code's calls.

mod float_mode;
pub mod fork;
#[cfg_attr(all(unix, not(target_family = "wasm")), path = "os/unix.rs")]
#[cfg_attr(any(target_family = "wasm", not(unix)), path = "os/other.rs")]
mod os;
#[cfg_attr(all(unix, not(target_family = "wasm")), path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(any(target_family = "wasm", not(any(unix, windows))), path = "heap.rs")]
mod pages;
mod thread;

pub use float_mode::FloatMode;
pub use os::memory_left;
pub use pages::Pages;
pub use thread::QuietThread;

/// Gives a function, or a function's type, the calling convention of generated code. On x86-64 that
/// is System V's even on Windows, so that every system runs the same machine code.
#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! with_code_convention {
    (unsafe fn($($parameters:tt)*) $($result:tt)*) => {
        unsafe extern "sysv64" fn($($parameters)*) $($result)*
    };
    ($(#[$attribute:meta])* $visibility:vis unsafe fn $($rest:tt)*) => {
        $(#[$attribute])* $visibility unsafe extern "sysv64" fn $($rest)*
    };
}

/// Gives a function, or a function's type, the calling convention of generated code.
#[cfg(not(target_arch = "x86_64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! with_code_convention {
    (unsafe fn($($parameters:tt)*) $($result:tt)*) => {
        unsafe extern "C" fn($($parameters)*) $($result)*
    };
    ($(#[$attribute:meta])* $visibility:vis unsafe fn $($rest:tt)*) => {
        $(#[$attribute])* $visibility unsafe extern "C" fn $($rest)*
    };
}

/// Catches a panic for a function in that convention. Windows calls a frame's handlers in its own
/// convention, so there they get a frame that has it.
#[cfg_attr(windows, inline(never))]
#[cfg_attr(not(windows), inline(always))]
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> std::thread::Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
}
