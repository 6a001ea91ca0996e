//! The standard traps, served without a backend's help.

mod catalog;
mod client_map;
mod guest;
mod marshalling;
mod resolving;
