//! Forwards traps to an engine that trusts whatever a native module gives it.

use super::described::Forwarding;
use super::engine::{Checked, StockEngine};
use super::ledger::Verdict;
use super::stand_in::StandIn;
use super::translate::{for_each_position, translate_argument};
use crate::declare::{Signature, Visitor};
use crate::description::Described;
use crate::guard::Guard;
use crate::{Caller, Catalog, Description, ModuleKind, Trap, TrapTable, services};
use qvm_core::CallError;

/// Forwards each trap that needs a service, and that the engine `has`. So it does with those of the
/// dialect's own traps that are marked for that. The engine must speak the dialect.
pub fn bind<E: StockEngine>(
    table: &mut TrapTable<E>,
    module: ModuleKind,
    dialect: impl Into<Description>,
    has: &dyn Fn(&Trap) -> bool,
) {
    let catalog = dialect.into().catalog(module);
    let mut binder = Binder {
        table,
        catalog,
        has,
    };
    services::visit(&mut binder);
    for described in binder.catalog.all_described() {
        if described.standard.is_none() && binder.is_wanted(described) {
            // Nothing says what else the engine does for it.
            binder.bind_described(described, &[Guard::WritesGameData]);
        }
    }
}

struct Binder<'a, E> {
    table: &'a mut TrapTable<E>,
    catalog: Catalog,
    has: &'a dyn Fn(&Trap) -> bool,
}

impl<E: StockEngine> Binder<'_, E> {
    fn is_wanted(&self, described: &Described) -> bool {
        described.is_forwarded && (self.has)(&described.trap)
    }

    /// Binds those of a signature's traps that the dialect has changed, and gives the others.
    fn bind_changed(&mut self, declared: &[Trap], guards: &'static [Guard]) -> Vec<&'static Trap> {
        let mut unchanged = Vec::new();
        for described in self.catalog.standing_for(declared) {
            match described.adapter {
                _ if !self.is_wanted(described) => {}
                Some(_) => self.bind_described(described, guards),
                None => unchanged.push(&described.trap),
            }
        }
        unchanged
    }

    fn bind_described(&mut self, described: &'static Described, guards: &'static [Guard]) {
        let Trap {
            number,
            name,
            arguments,
            ..
        } = described.trap;
        match Forwarding::new(described, guards, self.catalog.description()) {
            Ok(forwarding) => {
                let forward = move |caller: &mut Caller<'_, E>| forwarding.forward(caller);
                self.table.bind_raw(number, name, arguments.len(), forward)
            }
            Err(cause) => self
                .table
                .unbind(number, format!("{name} is not forwarded: {cause}")),
        };
    }
}

impl<E: StockEngine> Visitor for Binder<'_, E> {
    fn visit<T: Signature, const N: usize>(&mut self) {
        let dialect = self.catalog.description();
        for trap in self.bind_changed(T::TRAPS, T::GUARDS) {
            self.table.bind_raw(
                trap.number,
                trap.name,
                N,
                #[inline(always)]
                move |caller| forward::<E, T, N>(caller, trap, dialect),
            );
        }
    }
}

/// Forwards a trap that the module calls as it is declared.
#[inline(always)]
fn forward<E: StockEngine, T: Signature, const N: usize>(
    caller: &mut Caller<'_, E>,
    trap: &Trap,
    dialect: Description,
) -> Result<i32, CallError> {
    let number = caller.trap();
    let mut given = caller.fresh_arguments::<N>();
    let (mut memory, engine) = caller.parts();
    let ledger = engine.ledger();
    if const { !T::GUARDS.is_empty() } {
        match ledger.check(T::GUARDS[0], T::ARGUMENTS, dialect, &mut memory, &mut given) {
            Ok(Verdict::Forward) => {}
            Ok(Verdict::Answer(result)) => return Ok(result),
            Err(objection) => return Err(objection.against(trap.name).into()),
        }
    }

    let mut words = [0; N];
    let mut stand_in = None;
    for_each_position!(position < N => {
        let argument = &T::ARGUMENTS[position];
        let max_clients = ledger.max_clients;
        let checked = translate_argument(argument, position, &given, &mut memory, max_clients)?;
        words[position] = checked.word;
        if let Some(buffer) = checked.buffer
            && let Some(needed) = StandIn::needed(argument, Guard::shared_bytes(T::GUARDS, position), buffer)
        {
            words[position] = needed.prepare(&memory, &mut ledger.spare);
            stand_in = Some(needed);
        }
    });
    if let Some(StandIn::Empty { count: Some(count) }) = stand_in {
        words[count] = 1;
    }
    if const { writes_game_data(T::GUARDS) } {
        ledger.open_game_data(&mut memory);
    }

    let result = E::send(caller, Checked { number, words })?;

    if const { matches!(T::GUARDS, [first, ..] if first.acts_afterwards()) } {
        let (mut memory, engine) = caller.parts();
        let ledger = engine.ledger();
        ledger.finish(T::GUARDS[0], &mut memory, &given, result)?;
    }
    if let Some(stand_in) = stand_in {
        let (mut memory, engine) = caller.parts();
        stand_in.copy_back(&mut memory, &mut engine.ledger().spare);
    }
    Ok(result)
}

const fn writes_game_data(guards: &[Guard]) -> bool {
    matches!(guards, [.., Guard::WritesGameData])
}
