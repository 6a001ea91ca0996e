//! The drop-in, in a mock engine and in Debian's ioquake3.

#![cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod clients;
mod dialects;
mod forwarding;
mod guest;
mod home;
mod lifecycle;
mod mock;
mod operating;
mod screen;
mod seeded;
mod stock;
mod stock_client;
