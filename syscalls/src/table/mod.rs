//! The trap table: a value that maps trap numbers to closures and built-ins.

mod caller;
mod typed;

pub use caller::Caller;
pub use typed::{Handler, TrapArgument, TrapResult};

use qvm_core::gate::{DirectWay, Paused, Routed, Routes, Serve};
use qvm_core::{
    Arguments, Builtin, Builtins, CallError, FaultKind, Host, Machine, TrapCall, TrapNumber,
};
use std::{borrow::Cow, collections::BTreeMap, fmt, sync::Arc};

/// The most argument words that a trap can declare.
pub const MAX_TRAP_WORDS: usize = 16;

#[derive(Clone, Copy)]
enum Action {
    Host,
    Builtin(Builtin),
    /// Nothing serves the trap; its name is the explanation.
    Unbound,
}

#[derive(Clone)]
struct Entry {
    name: Cow<'static, str>,
    arity: usize,
    action: Action,
}

/// A closure that serves a trap.
struct Bound<F>(F);

impl<S, F> Serve<S, TrapTable<S>> for Bound<F>
where
    F: Fn(&mut Caller<'_, S>) -> Result<i32, CallError> + Send + Sync + 'static,
{
    #[inline(always)]
    fn serve(
        &self,
        state: &mut S,
        table: &TrapTable<S>,
        guest: Paused<'_>,
    ) -> Result<i32, CallError> {
        self.0(&mut Caller {
            state,
            table,
            guest,
        })
    }
}

fn unbound<S>(caller: &mut Caller<'_, S>) -> Result<i32, CallError> {
    let entry = caller.table.entry(caller.trap());
    let explanation = entry.map(|entry| entry.name.to_string());
    Err(FaultKind::UnboundTrap(caller.trap(), explanation.unwrap_or_default()).into())
}

/// Which trap numbers do what, for instances whose embedder's state is `S`. It is cheap to clone.
///
/// A later entry replaces an earlier one with the same number.
pub struct TrapTable<S> {
    entries: Arc<BTreeMap<TrapNumber, Entry>>,
    routes: Routes<S, Self>,
    pub(crate) reset_hooks: Vec<ResetHook<S>>,
}

type ResetHook<S> = Arc<dyn Fn(&mut S) + Send + Sync>;

impl<S> TrapTable<S> {
    /// A table with no traps.
    pub fn new() -> Self {
        Self {
            routes: Routes::new(Bound(|caller: &mut Caller<'_, S>| unbound(caller))),
            entries: Arc::default(),
            reset_hooks: Vec::new(),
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
        self.bind_raw(
            number,
            name,
            H::ARITY,
            #[inline(always)]
            move |caller| handler.serve(caller),
        )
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
        self.insert(number, name.into(), arity.min(MAX_TRAP_WORDS), Action::Host);
        self.routes.insert(number, Bound(handler));
        self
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

    /// Has direct calls go this way, and not to their handlers.
    #[doc(hidden)]
    pub fn set_direct_way(&mut self, way: DirectWay) {
        self.routes.set_direct_way(way);
    }

    /// Tells the services that the module's memory is as new.
    #[doc(hidden)]
    pub fn reset(&self, state: &mut S) {
        self.reset_hooks.iter().for_each(|hook| hook(state));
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
        let builtin = |(number, entry): (_, &Entry)| match entry.action {
            Action::Builtin(builtin) => Some((number, builtin)),
            _ => None,
        };
        self.entries().filter_map(builtin).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (TrapNumber, &Entry)> {
        self.entries.iter().map(|(number, entry)| (*number, entry))
    }

    fn insert(
        &mut self,
        number: TrapNumber,
        name: Cow<'static, str>,
        arity: usize,
        action: Action,
    ) -> &mut Self {
        self.routes.remove(number);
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

    fn entry(&self, number: TrapNumber) -> Option<&Entry> {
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
            routes: self.routes.clone(),
            entries: Arc::clone(&self.entries),
            reset_hooks: self.reset_hooks.clone(),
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
    table: &'a TrapTable<S>,
    state: &'a mut S,
}

impl<'a, S> Dispatcher<'a, S> {
    /// Serves traps from `table`.
    #[inline]
    pub fn new(table: &'a TrapTable<S>, state: &'a mut S) -> Self {
        Self { table, state }
    }
}

impl<S> Host for Dispatcher<'_, S> {
    #[inline]
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        let mut routed = self.table.routes.with(self.state, self.table);
        routed.trap(machine, call)
    }

    #[inline]
    fn routed(&mut self) -> Option<Routed<'_>> {
        Some(self.table.routes.with(self.state, self.table))
    }

    fn arity(&self, number: TrapNumber) -> usize {
        self.table.entry(number).map_or(0, |entry| entry.arity)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("vmMain takes at most 12 arguments after the command, not {0}")]
struct TooManyArguments(usize);

/// The words that `vmMain` receives for a command, or an error if there are over twelve arguments.
#[inline(always)]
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
