//! Binds a table's traps to a stock engine.

use super::call::{StockEngine, Undeclared, forward};
use super::{direct, spare};
use crate::declare::{Signature, Visitor};
use crate::{Catalog, Trap, TrapTable, services};
use qvm_core::direct::DirectTraps;

/// The most words that a stock engine takes after a trap's number.
const ENGINE_WORDS: usize = 13;

/// Forwards each trap that a stock engine may be given, and that this one `has`. The engine must
/// speak the catalog's dialect.
pub fn bind<E: StockEngine>(
    table: &mut TrapTable<E>,
    catalog: Catalog,
    has: &dyn Fn(&Trap) -> bool,
) {
    let wanted = catalog.iter().filter(|it| it.is_forwarded && has(it));
    let (declared, others): (Vec<_>, _) = wanted.partition(|trap| trap.is_as_declared());
    for trap in others {
        match check(trap) {
            Ok(()) => bind_as::<E, Undeclared, ENGINE_WORDS>(table, trap, catalog),
            Err(cause) => {
                let explanation = format!("{} is not forwarded: {cause}", trap.name);
                table.unbind(trap.number, explanation);
            }
        }
    }
    services::visit(&mut Binder {
        table,
        catalog,
        traps: declared,
    });
}

/// Those of the same traps that generated code may forward by itself.
pub fn direct_traps(catalog: Catalog, has: &dyn Fn(&Trap) -> bool) -> DirectTraps {
    let is_bound = |trap: &&Trap| trap.is_forwarded && has(trap) && check(trap).is_ok();
    let describe = |trap: &Trap| Some((trap.number, direct::with_precautions(trap)?));
    DirectTraps {
        traps: catalog
            .iter()
            .filter(is_bound)
            .filter_map(describe)
            .collect(),
        translates: true,
    }
}

struct Binder<'a, E> {
    table: &'a mut TrapTable<E>,
    catalog: Catalog,
    traps: Vec<&'static Trap>,
}

impl<E: StockEngine> Visitor for Binder<'_, E> {
    fn visit<T: Signature, const N: usize>(&mut self) {
        for trap in self.traps.iter().filter(|it| it.stands_for(T::TRAPS)) {
            bind_as::<E, T, N>(self.table, trap, self.catalog);
        }
    }
}

fn bind_as<E: StockEngine, T: Signature, const N: usize>(
    table: &mut TrapTable<E>,
    trap: &'static Trap,
    catalog: Catalog,
) {
    let dialect = catalog.description();
    table.bind_raw(
        trap.number,
        trap.name,
        trap.arguments.len(),
        #[inline(always)]
        move |caller| forward::<E, T, N>(caller, trap, dialect),
    );
}

/// Fails, with the cause, if no call of the trap could be made safe.
fn check(trap: &Trap) -> Result<(), &'static str> {
    if trap.arguments.len() > ENGINE_WORDS {
        return Err("it has more arguments than an engine takes");
    }
    if trap.arguments.iter().any(spare::is_outgrown_by) {
        return Err("the elements of its result are too large");
    }
    let mut inspected = trap.precautions.iter().flat_map(|it| it.inspected_struct());
    match &trap.adapter {
        Some(adapter) if inspected.any(|at| adapter.words[at].conversion.is_some()) => {
            Err("its precaution does not know the dialect's struct")
        }
        _ => Ok(()),
    }
}
