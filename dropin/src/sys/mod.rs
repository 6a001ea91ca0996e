//! All that depends on the CPU or the system. Most of it moves between the engine's stack and the
//! game's.
//!
//! A side that is not running has pushed its callee-saved registers and a return address, and left
//! its stack pointer in [`Stacks`]. [`switch`] resumes the other side. [`trap`] is the cheap half:
//! it borrows the free part of the engine's stack for one call, and then resumes the game. Calls
//! and returns stay paired, so the CPU predicts them. [`direct`] does the same for generated code.

#[cfg_attr(unix, path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[macro_use]
mod os;

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;

pub(crate) use arch::{direct, prepare, switch, trap};
pub(crate) use os::{first_environment, stay_loaded};
use std::cell::Cell;

/// The engine's trap function. It takes the trap's number, then its arguments.
pub type Syscall = unsafe extern "C" fn(isize, ...) -> isize;

/// The most arguments that a trap has.
pub(crate) const MAX_ARGUMENTS: usize = 13;

/// A trap as the engine takes it: the number, then integers, float bits and host addresses.
pub(crate) type Words = [isize; 1 + MAX_ARGUMENTS];

/// Where each side has stopped.
#[repr(C)]
pub(crate) struct Stacks {
    /// The stack pointer of the innermost call of `vmMain`.
    pub engine: Cell<usize>,
    /// The game's. It is 0 while the game runs, and when there is none.
    pub game: Cell<usize>,
    /// Changes when a game ends. A trap that returns after that has no game to resume, and resumes
    /// the call of `vmMain` that it was made in.
    pub generation: Cell<u64>,
    pub syscall: Cell<Option<Syscall>>,
}

/// What the game is resumed with: the result of its trap, or `None` after a [`switch`].
pub(crate) type Resumed = Option<i32>;
