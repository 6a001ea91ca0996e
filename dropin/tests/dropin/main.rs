//! The drop-in, in a mock engine and in Debian's ioquake3.

#![cfg(any(
    all(any(target_os = "linux", windows), target_arch = "x86_64"),
    all(target_os = "linux", target_arch = "aarch64")
))]

mod caching;
mod clients;
mod confinement;
mod dialects;
mod following;
mod forwarding;
mod guest;
#[cfg(target_os = "linux")]
mod home;
mod lifecycle;
mod mock;
mod operating;
#[cfg(target_os = "linux")]
mod probing;
mod recording;
#[cfg(target_os = "linux")]
mod screen;
#[cfg(target_os = "linux")]
mod seeded;
#[cfg(target_os = "linux")]
mod stock;
#[cfg(target_os = "linux")]
mod stock_client;
