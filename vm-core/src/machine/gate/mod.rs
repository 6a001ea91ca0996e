//! The short way from a backend to a trap's handler.
//!
//! Binding a handler makes two functions of its own for it, each with the handler inlined.
//! Generated code reaches its [`TrapFunction`] in one indirect call, and gives it a [`Gate`], which
//! has guest memory and the host's state at hand. [`Host::trap`](crate::Host::trap) reaches the
//! other, which needs no gate, as it has the machine and can return an error.
//!
//! A [direct](crate::direct) call is checked by generated code, and needs no function of its own. It
//! goes to the one [`DirectFunction`] of its host.
//!
//! This is shared by the project's own crates, and may change in any release.

mod abi;
mod failure;
mod functions;
mod paused;
mod routes;

pub use abi::{
    DirectFunction, DirectWay, EngineWords, Gate, Link, Pause, ROUTED_TRAPS, TrapFunction,
    TrapFunctions,
};
pub use failure::TrapFailure;
pub use functions::{Serve, ServeDirect, directly};
pub use paused::Paused;
pub use routes::{Routed, Routes};
