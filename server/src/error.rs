//! Why the server could not start or go on.

use qvm_runtime::{CallError, Fault, InstanceError, LoadError};
use qvm_syscalls::abi::ClientNumber;
use std::{io, path::PathBuf};

/// Why the server could not start or go on. Text from modules, maps and paks is escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {path:?}: {cause}")]
    Read {
        /// The file.
        path: PathBuf,
        /// What the host said.
        cause: io::Error,
    },
    /// A pak holds no module, or several of which none is the one that was wanted.
    #[error("{pak:?} has no {wanted}{}", other_modules(found))]
    NoModule {
        /// The pak.
        pak: PathBuf,
        /// The member that was looked for.
        wanted: String,
        /// Its `.qvm` members.
        found: Vec<String>,
    },
    /// The loader refused the module.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The module could not be instantiated.
    #[error(transparent)]
    Instance(#[from] InstanceError),
    /// A folder or pak could not be used.
    #[error(transparent)]
    Files(#[from] qvm_filesystem::Error),
    /// No folder or pak on the search path has the map.
    #[error("the map {name:?} was not found{}", places(searched))]
    NoMap {
        /// The name that was asked for.
        name: String,
        /// The game folders.
        searched: Vec<PathBuf>,
    },
    /// A map is damaged.
    #[error("the map {name:?} is refused: {cause}")]
    BadMap {
        /// The map.
        name: String,
        /// What is wrong with it.
        cause: qvm_collision::MapError,
    },
    /// An option is out of range, or contradicts another.
    #[error("{0}")]
    BadOption(String),
    /// A demo could not be read or written.
    #[error("the demo: {0}")]
    Demo(qvm_protocol::Error),
    /// A console command could not be run. Holds why.
    #[error("{}", .0.escape_debug())]
    Command(String),
    /// The game has not been started, or has been shut down.
    #[error("the game is not running")]
    NotRunning,
    /// Every slot has a client. Holds how many there are.
    #[error("all {0} slots are taken: set sv_maxclients")]
    Full(usize),
    /// The server has no such slot.
    #[error("there is no slot {0}")]
    NoClient(ClientNumber),
    /// The game would not let a player join.
    #[error("the game refused player {player}: {reason:?}")]
    Refused {
        /// The player's slot.
        player: usize,
        /// What the game said.
        reason: String,
    },
    /// A call of the module faulted, or the console could not be written.
    #[error(transparent)]
    Call(#[from] CallError),
}

impl Error {
    /// The module's fault, with its backtrace, if that is what this is.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Call(error) => error.fault(),
            _ => None,
        }
    }
}

fn other_modules(found: &[String]) -> String {
    match found {
        [] => ", nor any other module".into(),
        _ => format!("; its modules are {found:?}"),
    }
}

fn places(searched: &[PathBuf]) -> String {
    match searched {
        [] => ": give a basepath to search, or the path of a .bsp file".into(),
        _ => format!(" in {searched:?} or the paks there"),
    }
}
