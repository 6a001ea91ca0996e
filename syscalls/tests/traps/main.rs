//! The standard traps, served without a backend's help.

mod adapting;
mod assets;
mod catalog;
mod client_map;
mod describing;
mod forwarding;
mod game_data;
mod guest;
mod marshalling;
mod mistakes;
mod resolving;
