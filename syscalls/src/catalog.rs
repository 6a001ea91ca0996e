//! One module's part of a dialect.

use crate::description::{Described, Interface};
use crate::exports::{Export, ExportCall};
use crate::{Description, Dialect, ModuleKind, Provider, Trap};
use qvm_core::{Builtins, TrapNumber};

/// The traps and commands of one module in one dialect, with Quake3e's extensions where the
/// dialect has them. It is cheap to make and to clone.
#[derive(Clone, Debug)]
pub struct Catalog {
    module: ModuleKind,
    description: Description,
}

impl Description {
    /// The traps and commands of one of its modules.
    #[inline]
    pub fn catalog(self, module: ModuleKind) -> Catalog {
        Catalog {
            module,
            description: self,
        }
    }
}

impl Catalog {
    /// That of a built-in dialect. [`Description::catalog`] gives that of any.
    pub fn new(module: ModuleKind, dialect: Dialect) -> Self {
        Description::from(dialect).catalog(module)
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
        Some(&self.described(number)?.trap)
    }

    /// The trap that has this name in the dialect, or else one that stands for the standard trap
    /// of this name.
    pub fn named(&self, name: &str) -> Option<&'static Trap> {
        let own = self.iter().find(|trap| trap.name == name);
        own.or_else(|| Some(&self.standing_for_name(name).next()?.trap))
    }

    /// The standard trap for which the one with this number stands. A dialect's own has none.
    pub fn standard(&self, number: TrapNumber) -> Option<&'static Trap> {
        self.described(number)?.standard
    }

    /// Every trap, by rising number.
    pub fn iter(&self) -> impl Iterator<Item = &'static Trap> + '_ {
        self.all_described().iter().map(|described| &described.trap)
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
    pub fn exports(&self) -> impl Iterator<Item = &'static Export> + use<> {
        self.interface().exports.iter()
    }

    /// The command with this number.
    pub fn export(&self, command: i32) -> Option<&'static Export> {
        self.exports().find(|export| export.command == command)
    }

    /// A call from [`exports`](crate::exports) with the dialect's number for its command, if the
    /// dialect has that command.
    #[inline]
    pub fn call(&self, call: ExportCall) -> Option<ExportCall> {
        let standard = usize::try_from(call.command()).ok()?;
        let command = (*self.interface().commands.get(standard)?)?;
        Some(call.with_command(command))
    }

    #[inline]
    fn interface(&self) -> &'static Interface {
        self.description.interface(self.module)
    }

    pub(crate) fn all_described(&self) -> &'static [Described] {
        &self.interface().traps
    }

    pub(crate) fn described(&self, number: TrapNumber) -> Option<&'static Described> {
        let traps = self.all_described();
        let index = traps.binary_search_by_key(&number, |it| it.trap.number);
        index.ok().map(|index| &traps[index])
    }

    /// The traps that stand for any of these declarations.
    pub(crate) fn standing_for(&self, declarations: &[Trap]) -> Vec<&'static Described> {
        let mut found = Vec::new();
        for declared in declarations {
            // Two declarations of one name differ in the engines that have them.
            let is_this = |standard: &Trap| standard.dialects == declared.dialects;
            let named = self.standing_for_name(declared.name);
            found.extend(named.filter(|it| it.standard.is_some_and(is_this)));
        }
        found
    }

    fn standing_for_name(&self, name: &str) -> impl Iterator<Item = &'static Described> + use<> {
        let interface = self.interface();
        let indices = interface.by_standard_name.get(name).into_iter().flatten();
        indices.map(|&index| &interface.traps[index])
    }
}
