//! Tests of the public interface.

mod building;
mod curves;
mod damage;
mod entities;
mod exactness;
mod paks;
mod queries;
mod recording;
mod sample;
mod shortcut;
mod tokens;
