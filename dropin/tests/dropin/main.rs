//! The drop-in, in a mock engine and in Debian's ioq3ded.

#![cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod forwarding;
mod guest;
mod lifecycle;
mod mock;
mod operating;
mod seeded;
mod stock;
