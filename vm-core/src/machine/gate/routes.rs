//! The table of handlers, and how a backend is linked to it.

use super::abi::{DirectWay, Link, ROUTED_TRAPS, TrapFunctions};
use super::functions::{PlainFunction, Route, Serve, THROUGH_HOST, Untyped};
use crate::{CallError, Host, Machine, TrapCall, TrapNumber};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

/// The arrays repeat the routes of the lowest numbers, so that a trap needs no search.
#[derive(Clone)]
struct Table {
    functions: TrapFunctions,
    plain: [PlainFunction; ROUTED_TRAPS],
    /// The addresses of the handlers in `routes` and `fallback`.
    handlers: [*const (); ROUTED_TRAPS],
    routes: BTreeMap<TrapNumber, Route>,
    fallback: Route,
}

// SAFETY: Its pointers are to handlers that it owns, and those are `Send` and `Sync`.
unsafe impl Send for Table {}
// SAFETY: The same.
unsafe impl Sync for Table {}

impl Table {
    fn route(&self, number: TrapNumber) -> &Route {
        self.routes.get(&number).unwrap_or(&self.fallback)
    }

    /// A trap's plain function, and its handler's address.
    #[inline]
    fn plain(&self, number: TrapNumber) -> (PlainFunction, *const ()) {
        if number.index() < ROUTED_TRAPS {
            return (self.plain[number.index()], self.handlers[number.index()]);
        }
        let route = self.route(number);
        (route.plain, route.address())
    }

    fn set(&mut self, number: TrapNumber, route: Option<Route>) {
        match route {
            Some(route) => self.routes.insert(number, route),
            None => self.routes.remove(&number),
        };
        if number.index() < ROUTED_TRAPS {
            self.functions.by_number[number.index()] = self.route(number).function;
            self.plain[number.index()] = self.route(number).plain;
            self.handlers[number.index()] = self.route(number).address();
        }
    }
}

/// The handler of every trap number. It is cheap to clone.
pub struct Routes<S, C> {
    table: Arc<Table>,
    handlers: PhantomData<fn(&mut S, &C)>,
}

impl<S, C> Routes<S, C> {
    /// Sends every trap to `fallback`.
    pub fn new(fallback: impl Serve<S, C>) -> Self {
        let fallback = Route::new(fallback);
        let table = Table {
            functions: TrapFunctions::all(fallback.function),
            plain: [fallback.plain; ROUTED_TRAPS],
            handlers: [fallback.address(); ROUTED_TRAPS],
            routes: BTreeMap::new(),
            fallback,
        };
        Self {
            table: Arc::new(table),
            handlers: PhantomData,
        }
    }

    /// Gives a trap a handler of its own.
    pub fn insert(&mut self, number: TrapNumber, handler: impl Serve<S, C>) {
        Arc::make_mut(&mut self.table).set(number, Some(Route::new(handler)));
    }

    /// Sends a trap to the fallback again.
    pub fn remove(&mut self, number: TrapNumber) {
        Arc::make_mut(&mut self.table).set(number, None);
    }

    /// Gives direct calls a way of their own. Without one they go to their handlers.
    pub fn set_direct_way(&mut self, way: DirectWay) {
        Arc::make_mut(&mut self.table).functions.direct = way;
    }

    /// The handlers together with what they work on.
    #[inline]
    pub fn with<'a>(&'a self, state: &'a mut S, context: &'a C) -> Routed<'a> {
        Routed {
            table: &self.table,
            host: Untyped {
                state: ptr::from_mut(state).cast(),
                context: ptr::from_ref(context).cast(),
            },
        }
    }
}

impl<S, C> Clone for Routes<S, C> {
    fn clone(&self) -> Self {
        Self {
            table: Arc::clone(&self.table),
            handlers: PhantomData,
        }
    }
}

/// A host that is only a table of handlers.
pub struct Routed<'a> {
    table: &'a Table,
    /// Borrowed for `'a`, and of the types that the handlers take.
    host: Untyped,
}

impl Routed<'_> {
    #[inline]
    fn link(&mut self) -> Link {
        Link {
            functions: &raw const self.table.functions,
            handlers: self.table.handlers.as_ptr(),
            state: self.host.state,
            context: self.host.context,
            host: erase_host(self),
        }
    }
}

impl Host for Routed<'_> {
    #[inline]
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        let first_argument = call.argument(machine.memory(), 0);
        let (function, handler) = self.table.plain(call.number);
        // SAFETY: The function was made for this handler, by the `Routes` that borrowed the state
        // and the context with the same types.
        unsafe { function(handler, &self.host, machine, &call, first_argument) }
    }

    #[inline]
    fn routed(&mut self) -> Option<Routed<'_>> {
        Some(Routed { ..*self })
    }

    /// Only whoever watches a host asks this, and a watched host is not routed.
    fn arity(&self, _number: TrapNumber) -> usize {
        0
    }
}

impl Link {
    /// Runs `work` with a link to a host, which is valid until `work` returns.
    #[inline(always)]
    pub fn with<T>(host: &mut dyn Host, work: impl FnOnce(Self) -> T) -> T {
        let mut routed = host.routed();
        let link = match &mut routed {
            Some(routed) => routed.link(),
            None => Self {
                functions: &raw const THROUGH_HOST,
                handlers: ptr::null(),
                state: ptr::null_mut(),
                context: ptr::null(),
                host: erase_host(host),
            },
        };
        work(link)
    }
}

/// Generated code keeps the link, and has no lifetimes.
#[inline]
fn erase_host(host: &mut dyn Host) -> *mut dyn Host {
    // SAFETY: Only the lifetime of a raw pointer changes. Whoever uses it must keep to the borrow.
    unsafe { std::mem::transmute::<*mut (dyn Host + '_), *mut dyn Host>(host) }
}
