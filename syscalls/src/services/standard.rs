//! Builds the standard trap tables.

use crate::adapter::{Adapted, Words};
use crate::{
    Caller, Catalog, Description, Dialect, Direction, ModuleKind, Provider, Trap, TrapTable, Value,
    services,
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

impl<S: 'static> StandardTraps<S> {
    /// The table of an engine that has no services, in a built-in [`Dialect`] or a [`Description`].
    /// The services get Quake 3's arguments and structs, whatever the dialect's are.
    pub fn new(module: ModuleKind, dialect: impl Into<Description>) -> Self {
        let catalog = Catalog::new(module, dialect);
        let dialect = catalog.description();
        let mut table = TrapTable::new();
        if dialect.family() == Dialect::Q3 {
            // Urban Terror's modules are otherwise Quake 3's, so this is a likely mistake.
            let quake3 = Catalog::new(module, Dialect::Q3);
            let urt = Catalog::new(module, Dialect::Urt).iter();
            for Trap { number, name, .. } in urt.filter(|it| quake3.get(it.number).is_none()) {
                let hint = format!("{name} is in the urt dialect, not in {dialect}");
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
        self.serve(
            services::PRINT,
            Arc::new(print),
            |caller, print, _, adapted| {
                let text = adapted.map_or(caller.argument(0), |call| call.words[0]);
                let text = caller
                    .guest
                    .memory()
                    .string(Address(text.cast_unsigned()))?;
                print(caller.state, text.into());
                Ok(0)
            },
        );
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

    pub(crate) fn on_reset(&mut self, hook: impl Fn(&mut S) + Send + Sync + 'static) {
        self.table.reset_hooks.push(Arc::new(hook));
    }

    /// Binds the dialect's traps that stand for these declarations. `F` finds the service.
    pub(crate) fn serve<F: Clone + Send + Sync + 'static>(
        &mut self,
        declared: &'static [Trap],
        service: F,
        handler: impl Fn(&mut Caller<'_, S>, &F, Catalog, Option<&Adapted>) -> Result<i32, CallError>
        + Copy
        + Send
        + Sync
        + 'static,
    ) {
        let catalog = self.catalog;
        for trap in catalog.standing_for(declared) {
            let service = service.clone();
            match &trap.adapter {
                None => self.bind(
                    trap,
                    #[inline(always)]
                    move |caller| handler(caller, &service, catalog, None),
                ),
                Some(adapter) => self.bind(trap, move |caller| {
                    let call =
                        adapter.adapt(trap.arguments, caller.memory(), &caller.arguments())?;
                    handler(caller, &service, catalog, Some(&call))
                }),
            }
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
        _ if trap.is_extension() => format!("{name} is an extension of Quake3e"),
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
        if let (Some(Direction::Out), Value::Buffer(range)) = (argument.direction(), value) {
            memory.all_for_writing(range)[range.clone()].fill(0);
        }
    }
    Ok(result)
}
