//! The service traits, implemented on this project's services. Each needs its cargo feature.
//!
//! | Feature | Service | Implemented on |
//! |---|---|---|
//! | `collision` | `World`, `MapModels` | `GameWorld`, `ClientMap` |
//! | `filesystem` | `Files` | `qvm_filesystem::Filesystem` |
//! | `usercmd` | `Usercmds` | `[qvm_usercmd::Client]`, one for each slot |

#[cfg(feature = "collision")]
mod client_map;
#[cfg(feature = "filesystem")]
mod files;
#[cfg(feature = "usercmd")]
mod usercmds;
#[cfg(feature = "collision")]
mod world;

#[cfg(feature = "collision")]
pub use {client_map::ClientMap, world::GameWorld};

/// Blames the module for what a service refused.
#[cold]
fn refused(cause: impl ToString) -> qvm_core::CallError {
    qvm_core::FaultKind::BadTrapCall(cause.to_string()).into()
}
