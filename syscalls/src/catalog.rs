//! Finds the standard traps among their declarations.

use crate::{Dialect, ModuleKind, Provider, Trap};
use qvm_core::{Builtins, TrapNumber};
use std::collections::BTreeMap;

/// The traps of one module in one dialect, with Quake3e's extensions, by number.
#[derive(Clone, Debug)]
pub struct Catalog(BTreeMap<TrapNumber, &'static Trap>);

impl Catalog {
    /// Gathers them. Keep the result if you look up many.
    pub fn new(module: ModuleKind, dialect: Dialect) -> Self {
        let traps = Trap::all().filter(|t| t.module == module && t.dialects.admits(dialect));
        Self(traps.map(|trap| (trap.number, trap)).collect())
    }

    /// The trap with this number.
    pub fn get(&self, number: TrapNumber) -> Option<&'static Trap> {
        self.0.get(&number).copied()
    }

    /// Every trap, by rising number.
    pub fn iter(&self) -> impl Iterator<Item = &'static Trap> + '_ {
        self.0.values().copied()
    }

    /// The built-in traps, with which the module must be loaded.
    pub fn builtins(&self) -> Builtins {
        let builtin = |trap: &Trap| match trap.provider {
            Provider::Builtin(builtin) => Some((trap.number, builtin)),
            _ => None,
        };
        self.iter().filter_map(builtin).collect()
    }
}
