//! One module's part of a dialect.

use crate::exports::{Export, ExportCall};
use crate::{Description, ModuleKind, Provider, Trap};
use qvm_core::{Builtins, TrapNumber};

/// The traps and commands of one module in one dialect, with Quake3e's extensions where the
/// dialect has them.
#[derive(Clone, Copy, Debug)]
pub struct Catalog {
    module: ModuleKind,
    description: Description,
}

impl Description {
    /// The traps and commands of one of its modules.
    #[inline]
    pub fn catalog(self, module: ModuleKind) -> Catalog {
        Catalog::new(module, self)
    }
}

impl Catalog {
    /// That of a built-in [`Dialect`](crate::Dialect) or a [`Description`].
    #[inline]
    pub fn new(module: ModuleKind, dialect: impl Into<Description>) -> Self {
        let description = dialect.into();
        Self {
            module,
            description,
        }
    }

    /// Which module it is of.
    pub fn module(&self) -> ModuleKind {
        self.module
    }

    /// Which dialect it is of.
    pub fn description(&self) -> Description {
        self.description
    }

    /// The trap with this number.
    pub fn get(&self, number: TrapNumber) -> Option<&'static Trap> {
        let traps = self.description.traps(self.module);
        let index = traps.binary_search_by_key(&number, |trap| trap.number);
        index.ok().map(|index| &traps[index])
    }

    /// The trap that has this name in the dialect, or else one that stands for the standard trap
    /// of this name.
    pub fn named(&self, name: &str) -> Option<&'static Trap> {
        let own = self.iter().find(|trap| trap.name == name);
        own.or_else(|| self.iter().find(|trap| trap.standard == Some(name)))
    }

    /// Every trap, by rising number.
    pub fn iter(&self) -> impl Iterator<Item = &'static Trap> + use<> {
        self.description.traps(self.module).iter()
    }

    /// The built-in traps, with which the module must be loaded.
    pub fn builtins(&self) -> Builtins {
        let builtin = |trap: &Trap| match trap.provider {
            Provider::Builtin(builtin) => Some((trap.number, builtin)),
            _ => None,
        };
        self.iter().filter_map(builtin).collect()
    }

    /// Every command of `vmMain`, by rising number.
    #[inline]
    pub fn exports(&self) -> impl Iterator<Item = &'static Export> + use<> {
        self.description.exports(self.module).iter()
    }

    /// The command with this number.
    pub fn export(&self, command: i32) -> Option<&'static Export> {
        self.exports().find(|export| export.command == command)
    }

    /// A call from [`exports`](crate::exports) with the dialect's number for its command, if the
    /// dialect has that command.
    #[inline]
    pub fn call(&self, call: ExportCall) -> Option<ExportCall> {
        let standard = Some(call.command());
        let export = self.exports().find(|export| export.standard == standard)?;
        Some(call.with_command(export.command))
    }

    /// The traps that stand for any of these declarations.
    pub(crate) fn standing_for(
        &self,
        declarations: &'static [Trap],
    ) -> impl Iterator<Item = &'static Trap> + use<> {
        self.iter().filter(|trap| trap.stands_for(declarations))
    }
}
