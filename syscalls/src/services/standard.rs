//! Builds the standard trap tables.

use crate::{Caller, Dialect, Dialects, ModuleKind, Provider, Trap, TrapTable, services};
use bstr::BStr;
use qvm_core::{Address, CallError};

/// A standard table being put together, for an engine whose state is `S`.
///
/// It starts with the traps that need no engine: the built-ins, the vector helpers and the error
/// trap. Each method adds one of the [`services`]. Any other trap faults by name.
#[derive(Debug)]
pub struct StandardTraps<S> {
    module: ModuleKind,
    dialect: Dialect,
    table: TrapTable<S>,
}

impl<S: 'static> StandardTraps<S> {
    /// The table of an engine that has no services.
    pub fn new(module: ModuleKind, dialect: Dialect) -> Self {
        let mut table = TrapTable::new();
        let traps = || Trap::all().filter(|trap| trap.module == module);
        // These come first, as the two dialects may give one number two layouts.
        for Trap {
            number,
            name,
            dialects,
            ..
        } in traps().filter(|t| !t.dialects.admits(dialect))
        {
            table.unbind(
                *number,
                format!("{name} is in the {dialects} dialect, not in {dialect}"),
            );
        }
        for &Trap {
            number,
            name,
            dialects,
            provider,
            ..
        } in traps().filter(|trap| trap.dialects.admits(dialect))
        {
            match provider {
                Provider::Builtin(builtin) => table.bind_builtin(number, name, builtin),
                _ if dialects == Dialects::Q3e => {
                    table.unbind(number, format!("{name} is an extension of Quake3e"))
                }
                Provider::Service(service) => {
                    table.unbind(number, format!("{name} needs the {service} service"))
                }
                _ => table.unbind(number, format!("{name} is not served by any engine")),
            };
        }
        Self {
            module,
            dialect,
            table,
        }
        .helpers(|state| state)
    }

    /// Serves the print trap with a closure, in place of a [`Console`](services::Console).
    /// The text is the module's: it may hold any bytes, such as terminal escapes.
    #[must_use]
    pub fn print_with(mut self, print: impl Fn(&mut S, &BStr) + Send + Sync + 'static) -> Self {
        self.serve(services::PRINT, move |caller| {
            let text = Address(caller.argument(0).cast_unsigned());
            print(caller.state, caller.guest.memory().string(text)?.into());
            Ok(0)
        });
        self
    }

    /// The table, to which other traps can still be added.
    pub fn into_table(self) -> TrapTable<S> {
        self.table
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Binds whichever of `traps` this module and dialect has.
    pub(crate) fn serve(
        &mut self,
        traps: &[Trap],
        handler: impl Fn(&mut Caller<'_, S>) -> Result<i32, CallError> + Send + Sync + 'static,
    ) {
        if let Some(trap) = Trap::among(traps, self.module, self.dialect) {
            self.table
                .bind_raw(trap.number, trap.name, trap.arguments.len(), handler);
        }
    }
}
