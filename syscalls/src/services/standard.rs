//! Builds the standard trap tables.

use crate::adapter::{Adapted, Words};
use crate::{
    ArgumentKind, Caller, Catalog, Description, Dialect, Dialects, Direction, ModuleKind, Provider,
    Trap, TrapTable, Value, services,
};
use bstr::BStr;
use qvm_core::{Address, CallError};
use std::sync::Arc;

/// A standard table being put together, for an engine whose state is `S`.
///
/// It starts with the traps that need no engine: the built-ins, the vector helpers, the error
/// trap and the dialect's null services. Each method adds one of the [`services`]. Any other trap
/// faults by name.
#[derive(Debug)]
pub struct StandardTraps<S> {
    catalog: Catalog,
    table: TrapTable<S>,
}

/// Serves a call that has been made to look like its declaration. `F` finds the service.
pub(crate) type AdaptedHandler<S, F> =
    fn(&mut Caller<'_, S>, &F, &Catalog, &Adapted) -> Result<i32, CallError>;

impl<S: 'static> StandardTraps<S> {
    /// The table of an engine that has no services, in a built-in dialect.
    pub fn new(module: ModuleKind, dialect: Dialect) -> Self {
        Self::described(module, dialect.into())
    }

    /// The same in any dialect. The services get Quake 3's arguments and structs, whatever the
    /// dialect's are.
    pub fn described(module: ModuleKind, description: Description) -> Self {
        let catalog = description.catalog(module);
        let mut table = TrapTable::new();
        if description.family() == Dialect::Q3 {
            // Urban Terror's modules are otherwise Quake 3's, so this is a likely mistake.
            let is_urts = |trap: &&Trap| trap.module == module && trap.dialects == Dialects::Urt;
            for Trap { number, name, .. } in Trap::all().filter(is_urts) {
                let hint = format!("{name} is in the urt dialect, not in {description}");
                table.unbind(*number, hint);
            }
        }
        for trap in catalog.iter() {
            let (number, name) = (trap.number, trap.name);
            match trap.provider {
                Provider::Builtin(builtin) => table.bind_builtin(number, name, builtin),
                Provider::Null(result) => {
                    let serve = move |caller: &mut Caller<'_, S>| serve_null(caller, trap, result);
                    table.bind_raw(number, name, trap.arguments.len(), serve)
                }
                _ => table.unbind(number, why_unserved(trap)),
            };
        }
        Self { catalog, table }.helpers(|state| state)
    }

    /// Serves the print trap with a closure, in place of a [`Console`](services::Console).
    /// The text is the module's: it may hold any bytes, such as terminal escapes.
    #[must_use]
    pub fn print_with(mut self, print: impl Fn(&mut S, &BStr) + Send + Sync + 'static) -> Self {
        let print = Arc::new(print);
        let print_at = move |caller: &mut Caller<'_, S>, text: i32| {
            let text = caller
                .guest
                .memory()
                .string(Address(text.cast_unsigned()))?;
            print(caller.state, text.into());
            Ok(0)
        };
        self.serve_adapted(services::PRINT, &print_at, |caller, print_at, _, call| {
            print_at(caller, call.words[0])
        });
        self.serve(services::PRINT, move |caller| {
            let text = caller.argument(0);
            print_at(caller, text)
        });
        self
    }

    /// Serves the trap that [`Catalog::named`] finds, if there is one, in place of whatever has
    /// served it so far. The handler gets the dialect's own arguments, checked as by
    /// [`Trap::resolve`] for a server with no clients.
    #[must_use]
    pub fn bind_named(
        mut self,
        name: &str,
        handler: impl Fn(&mut Caller<'_, S>, &[Value]) -> Result<i32, CallError> + Send + Sync + 'static,
    ) -> Self {
        if let Some(trap) = self.catalog.named(name) {
            self.bind(trap, move |caller| {
                let words: Words = caller.arguments();
                let values = trap.resolve(caller.memory(), &words, 0)?;
                handler(caller, &values)
            });
        }
        self
    }

    /// The table, to which other traps can still be added.
    pub fn into_table(self) -> TrapTable<S> {
        self.table
    }

    pub(crate) fn catalog(&self) -> Catalog {
        self.catalog.clone()
    }

    /// Binds the dialect's traps that are called just as these are declared.
    pub(crate) fn serve(
        &mut self,
        declared: &[Trap],
        handler: impl Fn(&mut Caller<'_, S>) -> Result<i32, CallError> + Clone + Send + Sync + 'static,
    ) {
        for described in self.catalog.standing_for(declared) {
            if described.adapter.is_none() {
                self.bind(&described.trap, handler.clone());
            }
        }
    }

    /// Binds those that have other arguments or structs. The handler is a plain function, so that
    /// this is compiled once for a service and not for each of its traps.
    pub(crate) fn serve_adapted<F: Clone + Send + Sync + 'static>(
        &mut self,
        declared: &[Trap],
        service: &F,
        handler: AdaptedHandler<S, F>,
    ) {
        for described in self.catalog.standing_for(declared) {
            let Some(adapter) = &described.adapter else {
                continue;
            };
            let (service, catalog) = (service.clone(), self.catalog());
            self.bind(&described.trap, move |caller| {
                let call = adapter.adapt(caller.memory(), &caller.arguments())?;
                handler(caller, &service, &catalog, &call)
            });
        }
    }

    fn bind(
        &mut self,
        trap: &Trap,
        handler: impl Fn(&mut Caller<'_, S>) -> Result<i32, CallError> + Send + Sync + 'static,
    ) {
        let arity = trap.arguments.len();
        self.table.bind_raw(trap.number, trap.name, arity, handler);
    }
}

fn why_unserved(trap: &Trap) -> String {
    let name = trap.name;
    match trap.provider {
        _ if trap.dialects == Dialects::Q3e => format!("{name} is an extension of Quake3e"),
        Provider::Service(service) => format!("{name} needs the {service} service"),
        Provider::Engine => format!("{name} needs a handler from the engine"),
        _ => format!("{name} is not served by any engine"),
    }
}

/// Checks every argument, and then fills each result buffer with zeros.
fn serve_null<S>(caller: &mut Caller<'_, S>, trap: &Trap, result: i32) -> Result<i32, CallError> {
    let words: Words = caller.arguments();
    let values = trap.resolve(caller.memory(), &words, 0)?;
    let mut memory = caller.memory_mut();
    for (argument, value) in trap.arguments.iter().zip(values.iter()) {
        if let (ArgumentKind::Buffer(buffer), Value::Buffer(range)) = (argument.kind, value)
            && buffer.direction == Direction::Out
        {
            memory.all_for_writing(range)[range.clone()].fill(0);
        }
    }
    Ok(result)
}
