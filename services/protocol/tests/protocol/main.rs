//! The protocol, against itself and against real engines.

mod connection;
mod demos;
#[cfg(target_os = "linux")]
mod engine;
mod game;
mod link;
mod recorded;
mod strangers;
