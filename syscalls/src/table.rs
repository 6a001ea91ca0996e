//! The trap table: a value that maps trap numbers to closures and built-ins.

use crate::{Caller, Handler};
use qvm_core::{
    Arguments, Builtin, Builtins, CallError, FaultKind, Host, Machine, TrapCall, TrapNumber,
};
use std::{borrow::Cow, collections::BTreeMap, fmt, sync::Arc};

/// The most argument words that a trap can declare.
pub const MAX_TRAP_WORDS: usize = 16;

/// Numbers below this are looked up by indexing.
const DENSE: usize = 2048;

type Closure<S> = dyn Fn(&mut Caller<'_, S>) -> Result<i32, CallError> + Send + Sync;

enum Action<S> {
    Host(Arc<Closure<S>>),
    Builtin(Builtin),
    /// Nothing serves the trap; its name is the explanation.
    Unbound,
}

struct Entry<S> {
    name: Cow<'static, str>,
    arity: usize,
    action: Action<S>,
}

impl<S> Clone for Entry<S> {
    fn clone(&self) -> Self {
        let action = match &self.action {
            Action::Host(closure) => Action::Host(Arc::clone(closure)),
            Action::Builtin(builtin) => Action::Builtin(*builtin),
            Action::Unbound => Action::Unbound,
        };
        Self {
            name: self.name.clone(),
            arity: self.arity,
            action,
        }
    }
}

/// Which trap numbers do what, for instances whose embedder's state is `S`. It is cheap to clone.
///
/// A later entry replaces an earlier one with the same number.
pub struct TrapTable<S> {
    entries: Arc<BTreeMap<TrapNumber, Entry<S>>>,
    /// The closures of the entries with low numbers.
    dense: Arc<Vec<Option<Arc<Closure<S>>>>>,
}

impl<S> TrapTable<S> {
    /// A table with no traps.
    pub fn new() -> Self {
        Self {
            dense: Arc::default(),
            entries: Arc::default(),
        }
    }

    /// Serves a trap with a closure that takes a [`Caller`] and typed arguments.
    ///
    /// ```
    /// # use qvm_core::{Address, TrapNumber};
    /// # use qvm_syscalls::{Caller, TrapTable};
    /// let mut traps = TrapTable::new();
    /// traps.bind(TrapNumber(0), "print", |caller: &mut Caller<()>, text: Address| {
    ///     println!("{}", caller.memory().string(text)?.escape_ascii());
    ///     Ok(())
    /// });
    /// ```
    pub fn bind<A, H: Handler<S, A>>(
        &mut self,
        number: TrapNumber,
        name: impl Into<Cow<'static, str>>,
        handler: H,
    ) -> &mut Self {
        self.bind_raw(number, name, H::ARITY, move |caller| handler.serve(caller))
    }

    /// Serves a trap with a closure that reads its own `arity` words, at most
    /// [`MAX_TRAP_WORDS`], from the [`Caller`].
    pub fn bind_raw(
        &mut self,
        number: TrapNumber,
        name: impl Into<Cow<'static, str>>,
        arity: usize,
        handler: impl Fn(&mut Caller<'_, S>) -> Result<i32, CallError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.insert(
            number,
            name.into(),
            arity.min(MAX_TRAP_WORDS),
            Action::Host(Arc::new(handler)),
        )
    }

    /// Makes a trap a built-in, which backends may inline. The module must have been loaded with
    /// the same [`builtins`](Self::builtins).
    pub fn bind_builtin(
        &mut self,
        number: TrapNumber,
        name: impl Into<Cow<'static, str>>,
        builtin: Builtin,
    ) -> &mut Self {
        self.insert(
            number,
            name.into(),
            builtin.arity(),
            Action::Builtin(builtin),
        )
    }

    /// Makes a trap fault, with `explanation` (its name, say) in the message.
    pub fn unbind(
        &mut self,
        number: TrapNumber,
        explanation: impl Into<Cow<'static, str>>,
    ) -> &mut Self {
        self.insert(number, explanation.into(), 0, Action::Unbound)
    }

    /// The name of a trap that is served or built in.
    pub fn name(&self, number: TrapNumber) -> Option<&str> {
        let entry = self
            .entry(number)
            .filter(|entry| !matches!(entry.action, Action::Unbound));
        entry.map(|entry| &*entry.name)
    }

    /// The table's built-in traps.
    pub fn builtins(&self) -> Builtins {
        let builtin = |(number, entry): (_, &Entry<S>)| match entry.action {
            Action::Builtin(builtin) => Some((number, builtin)),
            _ => None,
        };
        self.entries().filter_map(builtin).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (TrapNumber, &Entry<S>)> {
        self.entries.iter().map(|(number, entry)| (*number, entry))
    }

    fn insert(
        &mut self,
        number: TrapNumber,
        name: Cow<'static, str>,
        arity: usize,
        action: Action<S>,
    ) -> &mut Self {
        if number.index() < DENSE {
            let dense = Arc::make_mut(&mut self.dense);
            dense.resize(dense.len().max(number.index() + 1), None);
            dense[number.index()] = match &action {
                Action::Host(closure) => Some(Arc::clone(closure)),
                _ => None,
            };
        }
        Arc::make_mut(&mut self.entries).insert(
            number,
            Entry {
                name,
                arity,
                action,
            },
        );
        self
    }

    fn entry(&self, number: TrapNumber) -> Option<&Entry<S>> {
        self.entries.get(&number)
    }
}

impl<S> Default for TrapTable<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> Clone for TrapTable<S> {
    fn clone(&self) -> Self {
        Self {
            dense: Arc::clone(&self.dense),
            entries: Arc::clone(&self.entries),
        }
    }
}

impl<S> fmt::Debug for TrapTable<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(
                self.entries()
                    .map(|(number, entry)| (number.0, &entry.name)),
            )
            .finish()
    }
}

/// A table with its state, as a backend's [`Host`].
pub struct Dispatcher<'a, S> {
    dense: &'a [Option<Arc<Closure<S>>>],
    table: &'a TrapTable<S>,
    state: &'a mut S,
}

impl<'a, S> Dispatcher<'a, S> {
    /// Serves traps from `table`.
    #[inline]
    pub fn new(table: &'a TrapTable<S>, state: &'a mut S) -> Self {
        Self {
            dense: &table.dense,
            table,
            state,
        }
    }

    #[cold]
    #[inline(never)]
    fn rare_trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        match self.table.entry(call.number) {
            Some(Entry {
                action: Action::Host(closure),
                ..
            }) => closure(&mut Caller {
                state: self.state,
                table: self.table,
                machine,
                call,
            }),
            entry => {
                let explanation = entry
                    .map(|entry| entry.name.to_string())
                    .unwrap_or_default();
                Err(FaultKind::UnboundTrap(call.number, explanation).into())
            }
        }
    }
}

impl<S> Host for Dispatcher<'_, S> {
    #[inline]
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        let Some(Some(closure)) = self.dense.get(call.number.index()) else {
            return self.rare_trap(machine, call);
        };
        closure(&mut Caller {
            state: self.state,
            table: self.table,
            machine,
            call,
        })
    }

    fn arity(&self, number: TrapNumber) -> usize {
        self.table.entry(number).map_or(0, |entry| entry.arity)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("vmMain takes at most 12 arguments after the command, not {0}")]
struct TooManyArguments(usize);

/// The words that `vmMain` receives for a command, or an error if there are over twelve arguments.
#[inline]
pub fn entry_arguments(command: i32, arguments: &[i32]) -> Result<Arguments, CallError> {
    let mut words = Arguments::default();
    if arguments.len() >= words.len() {
        return Err(CallError::host(TooManyArguments(arguments.len())));
    }
    words[0] = command;
    words[1..]
        .iter_mut()
        .zip(arguments)
        .for_each(|(word, argument)| *word = *argument);
    Ok(words)
}
