//! Trap tables: the way from a guest's trap to a host's service.

#![forbid(unsafe_code)]

mod caller;
mod table;
mod typed;

pub use caller::Caller;
pub use table::{Dispatcher, MAX_TRAP_WORDS, TrapTable, entry_arguments};
pub use typed::{Handler, TrapArgument, TrapResult};

/// The built-in traps of a qagame module.
pub fn qagame_builtins() -> qvm_core::Builtins {
    use qvm_core::{Builtin, TrapNumber};
    let numbers = [100, 101, 102, 103, 104, 105, 106, 110, 111].map(TrapNumber);
    numbers.into_iter().zip(Builtin::ALL.iter().copied()).collect()
}
