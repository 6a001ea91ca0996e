//! Each command's own arguments and output.

pub mod cache;
pub mod check;
pub mod debug;
pub mod demo;
pub mod dialect;
pub mod diff;
mod fill;
pub mod fuzz;
pub mod inspect;
pub mod menu;
pub mod paks;
pub mod play;
pub mod replay;
pub mod run;
pub mod serve;
pub mod test;
pub mod text;
pub mod watch;
