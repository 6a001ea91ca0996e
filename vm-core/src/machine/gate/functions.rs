//! The functions that are made for a handler.

use super::abi::{DirectWay, EngineWords, Gate, Pause, ROUTED_TRAPS, TrapFunction, TrapFunctions};
use super::failure::TrapFailure;
use super::paused::Paused;
use crate::direct::{HOST_SPANS, Span};
use crate::{Address, CallError, Machine, TrapCall, TrapNumber, rules, with_code_convention};
use std::{ptr, sync::Arc};

/// A handler of traps, for a host with the state `S` and the shared context `C`.
pub trait Serve<S, C>: Send + Sync + 'static {
    /// Gives the trap's result.
    fn serve(&self, state: &mut S, context: &C, guest: Paused<'_>) -> Result<i32, CallError>;
}

/// The same for every [direct](crate::direct) call.
pub trait ServeDirect<S, C> {
    /// Gives the trap's result.
    fn serve(
        state: &mut S,
        context: &C,
        guest: Paused<'_>,
        words: *mut EngineWords,
    ) -> Result<i32, CallError>;
}

/// A handler, with the functions that were made for it.
#[derive(Clone)]
pub(super) struct Route {
    pub function: TrapFunction,
    pub plain: PlainFunction,
    handler: Arc<dyn Send + Sync>,
}

impl Route {
    pub fn new<S, C, F: Serve<S, C>>(handler: F) -> Self {
        Self {
            function: through_handler::<S, C, F>,
            plain: plainly::<S, C, F>,
            handler: Arc::new(handler),
        }
    }

    pub fn address(&self) -> *const () {
        Arc::as_ptr(&self.handler).cast()
    }
}

/// The table of a host that has none of its own.
pub(super) static THROUGH_HOST: TrapFunctions = TrapFunctions::all(through_host);

impl TrapFunctions {
    /// Sends every call to one function, direct calls too.
    pub(super) const fn all(function: TrapFunction) -> Self {
        let nothing = Span {
            start: 0,
            length: 0,
        };
        let direct = DirectWay {
            function: long_way,
            datum: 0,
            spans: [nothing; HOST_SPANS],
        };
        Self {
            direct,
            long_way,
            by_number: [function; ROUTED_TRAPS],
        }
    }
}

/// A host's state and context, without their types.
#[derive(Clone, Copy)]
pub(super) struct Untyped {
    pub state: *mut (),
    pub context: *const (),
}

/// Serves one trap for a caller that has the machine. It takes the handler's address first, and the
/// trap's first argument last.
pub(super) type PlainFunction =
    unsafe fn(*const (), &Untyped, &mut dyn Machine, &TrapCall, i32) -> Result<i32, CallError>;

/// The [`PlainFunction`] for a handler of type `F`.
///
/// # Safety
/// `handler` must point to an `F`, and `host` must lend an `S` and a `C`.
unsafe fn plainly<S, C, F: Serve<S, C>>(
    handler: *const (),
    host: &Untyped,
    machine: &mut dyn Machine,
    call: &TrapCall,
    first_argument: i32,
) -> Result<i32, CallError> {
    // SAFETY: The caller promises all three.
    let (handler, state, context) = unsafe {
        (
            &*handler.cast::<F>(),
            &mut *host.state.cast::<S>(),
            &*host.context.cast::<C>(),
        )
    };
    let guest = Paused::on_machine(machine, *call, first_argument);
    handler.serve(state, context, guest)
}

/// The body of every trap function.
///
/// # Safety
/// The gate must be valid, as [`Gate::new`] describes.
#[inline(always)]
unsafe fn pass(
    gate: *mut Gate,
    pause: Pause,
    number: TrapNumber,
    first_argument: i32,
    serve: impl FnOnce(Paused<'_>) -> Result<i32, CallError>,
) -> i32 {
    let arguments = Address(pause.cursor as u32).offset(rules::FIRST_ARGUMENT);
    let call = TrapCall { number, arguments };
    // SAFETY: The caller promises the gate. A nested call has a gate of its own, so nothing writes
    // this one again until `serve` is done.
    let guest = unsafe {
        (*gate).pause = pause;
        Paused::at_gate(&*gate, call, first_argument)
    };
    match TrapFailure::catch(|| serve(guest)) {
        Ok(result) => result,
        // SAFETY: The same, and the handler is done with it.
        Err(failure) => unsafe { Gate::fail(gate, failure) },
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
            pass(gate, pause, number, first_argument, |mut guest| {
                let call = guest.call();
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
            pass(gate, pause, number, first_argument, |guest| {
                (*handler).serve(state, context, guest)
            })
        }
    }
);

/// The number and the first argument of a direct call.
///
/// # Safety
/// The parameters must be those of a [`DirectFunction`](super::DirectFunction).
#[inline(always)]
unsafe fn direct_call(cursor: i64, words: *mut EngineWords, gate: *mut Gate) -> (TrapNumber, i32) {
    let first_argument = Address(cursor as u32).offset(rules::FIRST_ARGUMENT);
    // SAFETY: The caller promises the gate, and that the first word has been written.
    let (number, memory) = unsafe { (words.cast::<isize>().read(), (*gate).memory()) };
    (TrapNumber(number as u32), memory.word(first_argument))
}

with_code_convention!(
    /// Serves a direct call as any other. Its arguments are still in guest memory.
    unsafe fn long_way(
        cursor: i64,
        frame: *const (),
        site: u64,
        words: *mut EngineWords,
        gate: *mut Gate,
        _datum: usize,
    ) -> i32 {
        // SAFETY: The caller promises the gate and the words. This is the call that generated code
        // makes of any other trap, and this frame has nothing to drop.
        unsafe {
            let (number, first_argument) = direct_call(cursor, words, gate);
            let function = (*(*gate).link.functions).by_number[number.index()];
            function(cursor, frame, site, number, gate, first_argument)
        }
    }
);

with_code_convention!(
    /// A [`DirectFunction`](super::DirectFunction) that has `H` serve the call.
    ///
    /// # Safety
    /// The gate's link must have come from a `Routes<S, C>`.
    pub unsafe fn directly<S, C, H: ServeDirect<S, C>>(
        cursor: i64,
        frame: *const (),
        site: u64,
        words: *mut EngineWords,
        gate: *mut Gate,
        _datum: usize,
    ) -> i32 {
        let pause = Pause {
            cursor,
            frame,
            site,
        };
        // SAFETY: The caller promises the gate, its link's types and the words.
        unsafe {
            let (number, first_argument) = direct_call(cursor, words, gate);
            let state = &mut *(*gate).link.state.cast::<S>();
            let context = &*(*gate).link.context.cast::<C>();
            pass(gate, pause, number, first_argument, |guest| {
                H::serve(state, context, guest, words)
            })
        }
    }
);
