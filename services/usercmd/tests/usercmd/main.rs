//! The usercmd path against results recorded from real engines, and against bad input.

mod codec;
mod delivery;
mod packets;
mod table;
