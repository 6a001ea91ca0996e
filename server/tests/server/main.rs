//! The server, with modules written as text, the probe modules and a real game.

mod commands;
mod driving;
mod entities;
mod families;
mod hostile;
mod matches;
mod network;
mod probes;
mod real_game;
mod rig;
mod scripts;
mod services;
mod setup;
mod stock;
