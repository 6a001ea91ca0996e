//! The short way from generated code to a trap's handler.
//!
//! Binding a handler makes a [`TrapFunction`] of its own for it, with the handler inlined. A
//! backend reaches that in one indirect call, and gives it a [`Gate`], which has guest memory and
//! the host's state at hand. A backend that only knows of [`Host::trap`] ends in the same function.
//!
//! This is shared by the project's own crates, and may change in any release.

use crate::{
    Address, Bounds, CallError, GuestMemory, Host, Machine, Memory, MemoryMut, TrapCall,
    TrapNumber, rules, sys, with_code_convention,
};
use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::{array, ptr, slice};

/// Traps with numbers below this have a place in a table of [`TrapFunctions`].
pub const ROUTED_TRAPS: usize = 1024;

/// Serves one trap. The first three parameters are the fields of a [`Pause`]. The last is the first
/// argument, which saves its trip through guest memory.
pub type TrapFunction =
    with_code_convention!(unsafe fn(i64, *const (), u64, TrapNumber, *mut Gate, i32) -> i32);

/// What generated code indexes by a trap's number.
pub type TrapFunctions = [TrapFunction; ROUTED_TRAPS];

/// Where a guest stopped to call out.
#[derive(Clone, Copy)]
pub struct Pause {
    /// The guest's stack pointer in the low half. The high half is the backend's.
    pub cursor: i64,
    /// The backend's, for backtraces.
    pub frame: *const (),
    /// The same.
    pub site: u64,
}

/// Why a trap gave no result.
pub enum Failure {
    /// It returned this error.
    Error(CallError),
    /// It panicked with this payload.
    Panic(Box<dyn Any + Send>),
}

impl Failure {
    /// Runs `work`, so that neither an error nor a panic goes further.
    #[inline(always)]
    pub fn catch<T>(work: impl FnOnce() -> Result<T, CallError>) -> Result<T, Self> {
        match sys::catch_panic(work) {
            Ok(result) => result.map_err(Self::Error),
            Err(panic) => Err(Self::Panic(panic)),
        }
    }

    /// Gives the error, or goes on panicking.
    pub fn resume(self) -> CallError {
        match self {
            Self::Error(error) => error,
            Self::Panic(panic) => resume_unwind(panic),
        }
    }
}

/// All that a trap needs during one run of guest code.
pub struct Gate {
    /// Written by each trap.
    pub pause: Pause,
    /// Set by a trap that fails.
    pub failure: Option<Failure>,
    /// Guest memory with its padding, or null if only the machine may give it out.
    base: *mut u8,
    length: usize,
    bounds: Bounds,
    link: Link,
    machine: *mut dyn Machine,
    /// Leaves the guest after a failure. Without it, the trap's function returns.
    leave: Option<unsafe fn(*mut Self) -> !>,
}

/// A host, as the trap functions of its table take it.
///
/// `state` and `context` lie apart so that they are not copied in one load, which would wait for the
/// two stores that have just made them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Link {
    state: *mut (),
    functions: *const TrapFunctions,
    context: *const (),
    /// Indexed by a trap's number, like `functions`.
    handlers: *const *const (),
    host: *mut dyn Host,
}

impl Link {
    /// Runs `work` with a link to a host, which is valid until `work` returns.
    #[inline(always)]
    pub fn with<T>(host: &mut dyn Host, work: impl FnOnce(Self) -> T) -> T {
        static THROUGH_HOST: TrapFunctions = [through_host; ROUTED_TRAPS];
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

    /// The table to call traps through.
    #[inline]
    pub fn functions(self) -> *const TrapFunctions {
        self.functions
    }

    /// The host itself, for everything else.
    #[inline]
    pub fn host(self) -> *mut dyn Host {
        self.host
    }
}

#[inline]
fn erase_host(host: &mut dyn Host) -> *mut dyn Host {
    // SAFETY: Only the lifetime of a raw pointer changes. Whoever uses it must keep to the borrow.
    unsafe { std::mem::transmute::<*mut (dyn Host + '_), *mut dyn Host>(host) }
}

impl Gate {
    const NOWHERE: Pause = Pause {
        cursor: 0,
        frame: ptr::null(),
        site: 0,
    };

    /// A gate for the functions of `link`. Whoever calls one promises that the link and the machine
    /// are valid and not otherwise in use, that `memory` is the machine's, and that `leave` may
    /// skip the frame of the trap's function, which by then holds nothing to drop.
    #[inline]
    pub fn new(
        link: Link,
        machine: *mut dyn Machine,
        memory: &GuestMemory,
        leave: unsafe fn(*mut Self) -> !,
    ) -> Self {
        let view = memory.view();
        Self {
            pause: Self::NOWHERE,
            failure: None,
            base: memory.base(),
            length: view.bytes.len(),
            bounds: view.bounds,
            link,
            machine,
            leave: Some(leave),
        }
    }

    /// The link that it was made with.
    #[inline]
    pub fn link(&self) -> Link {
        self.link
    }

    /// The body of every trap function.
    ///
    /// # Safety
    /// The gate must be valid, as [`Gate::new`] describes.
    #[inline(always)]
    unsafe fn pass(
        gate: *mut Self,
        pause: Pause,
        number: TrapNumber,
        first_argument: i32,
        serve: impl FnOnce(Paused<'_>) -> Result<i32, CallError>,
    ) -> i32 {
        // SAFETY: The caller promises the gate.
        unsafe { (*gate).pause = pause };
        let arguments = Address(pause.cursor as u32).offset(rules::FIRST_ARGUMENT);
        let guest = Paused {
            gate,
            call: TrapCall { number, arguments },
            first_argument,
            machine: PhantomData,
        };
        match Failure::catch(|| serve(guest)) {
            Ok(result) => result,
            // SAFETY: The same, and the handler is done with it.
            Err(failure) => unsafe { Self::fail(gate, failure) },
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn fail(gate: *mut Self, failure: Failure) -> i32 {
        // SAFETY: The caller promises the gate. The failure has moved, so nothing is left to drop.
        unsafe {
            (*gate).failure = Some(failure);
            match (*gate).leave {
                Some(leave) => leave(gate),
                None => 0,
            }
        }
    }
}

with_code_convention!(
    /// Serves any trap of a host that has no table, or that is being watched.
    unsafe fn through_host(
        cursor: i64,
        frame: *const (),
        site: u64,
        number: TrapNumber,
        gate: *mut Gate,
        first_argument: i32,
    ) -> i32 {
        let pause = Pause {
            cursor,
            frame,
            site,
        };
        // SAFETY: The caller promises the gate, and so its host.
        unsafe {
            let host = &mut *(*gate).link.host;
            Gate::pass(gate, pause, number, first_argument, |mut guest| {
                let call = guest.call;
                host.trap(guest.machine_mut(), call)
            })
        }
    }
);

with_code_convention!(
    /// Serves a trap with a handler of type `F`.
    unsafe fn through_handler<S, C, F: Serve<S, C>>(
        cursor: i64,
        frame: *const (),
        site: u64,
        number: TrapNumber,
        gate: *mut Gate,
        first_argument: i32,
    ) -> i32 {
        let pause = Pause {
            cursor,
            frame,
            site,
        };
        // SAFETY: The caller promises the gate, whose link came from the `Routes<S, C>` that holds
        // this function for this number, beside an `F`. A handler of no size needs no address.
        unsafe {
            let link = &raw const (*gate).link;
            let handler = match size_of::<F>() {
                0 => ptr::dangling::<F>(),
                _ => (*link).handlers.wrapping_add(number.index()).read().cast(),
            };
            let state = &mut *(*link).state.cast::<S>();
            let context = &*(*link).context.cast::<C>();
            Gate::pass(gate, pause, number, first_argument, |guest| {
                (*handler).serve(state, context, guest)
            })
        }
    }
);

/// A guest that waits for a trap's result.
pub struct Paused<'a> {
    gate: *const Gate,
    call: TrapCall,
    first_argument: i32,
    machine: PhantomData<&'a mut ()>,
}

impl Paused<'_> {
    /// The trap being served.
    #[inline(always)]
    pub fn call(&self) -> TrapCall {
        self.call
    }

    /// The same guest, for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Paused<'_> {
        Paused { ..*self }
    }

    #[inline(always)]
    fn gate(&self) -> &Gate {
        // SAFETY: Only `Gate::pass` makes this, and nothing writes the gate until that returns.
        unsafe { &*self.gate }
    }

    /// The machine that runs the guest.
    #[inline(always)]
    pub fn machine(&self) -> &dyn Machine {
        // SAFETY: The gate's machine is lent to the trap.
        unsafe { &*self.gate().machine }
    }

    /// The same, to call the guest again.
    #[inline(always)]
    pub fn machine_mut(&mut self) -> &mut dyn Machine {
        // SAFETY: As in `machine`, and `&mut self` makes the borrow unique.
        unsafe { &mut *self.gate().machine }
    }

    /// Guest memory.
    #[inline(always)]
    pub fn memory(&self) -> Memory<'_> {
        let &Gate {
            base,
            length,
            bounds,
            ..
        } = self.gate();
        if base.is_null() {
            std::hint::cold_path();
            return self.machine().memory();
        }
        // SAFETY: These are the machine's bytes, and are borrowed as the machine would be.
        let bytes = unsafe { slice::from_raw_parts(base, length) };
        Memory { bytes, bounds }
    }

    /// Guest memory, for writing.
    #[inline(always)]
    pub fn memory_mut(&mut self) -> MemoryMut<'_> {
        let &Gate {
            base,
            length,
            bounds,
            ..
        } = self.gate();
        if base.is_null() {
            std::hint::cold_path();
            return self.machine_mut().memory_mut();
        }
        // SAFETY: As in `memory`, and `&mut self` makes the borrow unique.
        let bytes = unsafe { slice::from_raw_parts_mut(base, length) };
        MemoryMut {
            bytes,
            bounds,
            journal: None,
        }
    }

    /// The first `N` argument words, for a handler that has not yet written guest memory.
    #[inline(always)]
    pub fn fresh_arguments<const N: usize>(&self) -> [i32; N] {
        if N <= 1 {
            return [self.first_argument; N];
        }
        let &Gate { base, length, .. } = self.gate();
        let start = self.call.arguments.0 as usize;
        let end = start as u64 + (4 * N + rules::PADDING_BYTES) as u64;
        // A gate without memory has a length of 0.
        if end > length as u64 || !start.is_multiple_of(4) {
            return self.arguments_from_machine();
        }
        // SAFETY: The words are aligned and lie within memory. They are read one at a time, as a
        // wider load would wait for the stores that have just made them.
        let read =
            |word: usize| unsafe { base.add(start + 4 * word).cast::<i32>().read_volatile() };
        array::from_fn(|word| {
            if word == 0 {
                self.first_argument
            } else {
                read(word)
            }
        })
    }

    #[inline(always)]
    fn arguments_from_machine<const N: usize>(&self) -> [i32; N] {
        #[cold]
        #[inline(never)]
        fn read<const N: usize>(machine: &dyn Machine, at: Address) -> [i32; N] {
            machine.memory().words(at)
        }
        read(self.machine(), self.call.arguments)
    }
}

/// A handler of traps, for a host with the state `S` and the shared context `C`.
pub trait Serve<S, C>: Send + Sync + 'static {
    /// Gives the trap's result.
    fn serve(&self, state: &mut S, context: &C, guest: Paused<'_>) -> Result<i32, CallError>;
}

/// A handler, with the function that was made for it.
#[derive(Clone)]
struct Route {
    function: TrapFunction,
    handler: Arc<dyn Send + Sync>,
}

impl Route {
    fn new<S, C, F: Serve<S, C>>(handler: F) -> Self {
        Self {
            function: through_handler::<S, C, F>,
            handler: Arc::new(handler),
        }
    }

    fn address(&self) -> *const () {
        Arc::as_ptr(&self.handler).cast()
    }
}

#[derive(Clone)]
struct Table {
    functions: TrapFunctions,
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

    fn set(&mut self, number: TrapNumber, route: Option<Route>) {
        match route {
            Some(route) => self.routes.insert(number, route),
            None => self.routes.remove(&number),
        };
        if number.index() < ROUTED_TRAPS {
            self.functions[number.index()] = self.route(number).function;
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
            functions: [fallback.function; ROUTED_TRAPS],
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

    /// The handlers together with what they work on.
    #[inline]
    pub fn with<'a>(&'a self, state: &'a mut S, context: &'a C) -> Routed<'a> {
        Routed {
            table: &self.table,
            state: ptr::from_mut(state).cast(),
            context: ptr::from_ref(context).cast(),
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
    state: *mut (),
    context: *const (),
}

impl Routed<'_> {
    #[inline]
    fn link(&mut self) -> Link {
        Link {
            functions: &raw const self.table.functions,
            handlers: self.table.handlers.as_ptr(),
            state: self.state,
            context: self.context,
            host: erase_host(self),
        }
    }
}

impl Host for Routed<'_> {
    #[inline]
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        let TrapCall { number, arguments } = call;
        let first_argument = call.argument(machine.memory(), 0);
        let mut link = self.link();
        let handler;
        let function = match self.table.functions.get(number.index()) {
            Some(&function) => function,
            None => {
                let route = self.table.route(number);
                handler = route.address();
                link.handlers = (&raw const handler).wrapping_sub(number.index());
                route.function
            }
        };
        let mut gate = Gate {
            pause: Gate::NOWHERE,
            failure: None,
            base: ptr::null_mut(),
            length: 0,
            bounds: Bounds::Mask,
            link,
            // SAFETY: Only the lifetime changes, and the gate ends with this call.
            machine: unsafe {
                std::mem::transmute::<*mut (dyn Machine + '_), *mut dyn Machine>(machine)
            },
            leave: None,
        };
        let cursor = arguments.0.wrapping_sub(rules::FIRST_ARGUMENT).into();
        // SAFETY: The function is this table's for this number, and the gate lends it the machine
        // and the state, both of which are borrowed here.
        let result = unsafe {
            function(
                cursor,
                ptr::null(),
                0,
                number,
                &raw mut gate,
                first_argument,
            )
        };
        match gate.failure {
            None => Ok(result),
            Some(failure) => Err(failure.resume()),
        }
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
