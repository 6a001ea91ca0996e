//! The protocol, against itself and against real engines.

mod connection;
mod demos;
mod game;
mod link;
mod strangers;
