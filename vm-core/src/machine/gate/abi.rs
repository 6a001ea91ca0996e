//! What generated code and a trap's function agree on.

use super::failure::TrapFailure;
use crate::direct::{HOST_SPANS, Span};
use crate::memory::RawMemory;
use crate::{GuestMemory, Host, Machine, Memory, TrapNumber, with_code_convention};
use std::{mem::offset_of, ptr};

/// Traps with numbers below this have a place in a table of [`TrapFunctions`].
pub const ROUTED_TRAPS: usize = 1024;

/// Serves one trap. The first three parameters are the fields of a [`Pause`]. The last is the first
/// argument, which saves its trip through guest memory.
pub type TrapFunction =
    with_code_convention!(unsafe fn(i64, *const (), u64, TrapNumber, *mut Gate, i32) -> i32);

/// A [direct](crate::direct) call as a C engine takes it: the trap's number, and then its arguments.
/// The words beyond those may be anything.
pub type EngineWords = [isize; 17];

/// Serves any direct call. The first three parameters are the fields of a [`Pause`], and the last is
/// the word that [`DirectWay::new`] was given.
pub type DirectFunction = with_code_convention!(
    unsafe fn(i64, *const (), u64, *mut EngineWords, *mut Gate, usize) -> i32
);

/// Where generated code finds the functions that serve traps.
#[derive(Clone)]
#[repr(C)]
pub struct TrapFunctions {
    /// For a direct call that has passed its tests.
    pub direct: DirectWay,
    /// For one that has not. It goes on to the function for the trap's number.
    pub long_way: DirectFunction,
    /// For any other call.
    pub by_number: [TrapFunction; ROUTED_TRAPS],
}

/// A host's way with direct calls.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DirectWay {
    pub(super) function: DirectFunction,
    pub(super) datum: usize,
    pub(super) spans: [Span; HOST_SPANS],
}

/// The associated constants are the offsets of its fields.
impl DirectWay {
    /// That of the function.
    pub const FUNCTION: usize = offset_of!(Self, function);
    /// That of the word that the function is given.
    pub const DATUM: usize = offset_of!(Self, datum);
    /// That of the spans that [`Allowed::ByHost`](crate::direct::Allowed::ByHost) indexes.
    pub const SPANS: usize = offset_of!(Self, spans);

    /// # Safety
    /// With the table that gets this, and the direct traps of every module that uses that table,
    /// `function` must be safe for any call that passes its tests. It must keep to what
    /// [`Gate::new`] describes.
    pub unsafe fn new(function: DirectFunction, datum: usize, spans: [Span; HOST_SPANS]) -> Self {
        Self {
            function,
            datum,
            spans,
        }
    }
}

/// Where a guest stopped to call out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pause {
    /// The guest's stack pointer in the low half. The high half is the backend's.
    pub cursor: i64,
    /// The backend's, for backtraces.
    pub frame: *const (),
    /// The same.
    pub site: u64,
}

/// All that a trap needs during one run of generated code.
#[repr(C)]
pub struct Gate {
    /// Written by each trap. It comes first, for those that are written in assembly.
    pub pause: Pause,
    /// Set by a trap that fails.
    pub failure: Option<TrapFailure>,
    pub(super) memory: RawMemory,
    pub(super) link: Link,
    pub(super) machine: *mut dyn Machine,
    /// Leaves the guest after a failure.
    leave: unsafe fn(*mut Self) -> !,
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
        Self {
            pause: Self::NOWHERE,
            failure: None,
            memory: memory.raw(),
            link,
            machine,
            leave,
        }
    }

    /// Guest memory.
    ///
    /// # Safety
    /// The gate must be valid, as [`Gate::new`] describes, and nothing may write memory meanwhile.
    #[inline(always)]
    pub(super) unsafe fn memory(&self) -> Memory<'_> {
        // SAFETY: The caller promises that these are the machine's bytes.
        unsafe { self.memory.view() }
    }

    /// The link that it was made with.
    #[inline]
    pub fn link(&self) -> Link {
        self.link
    }

    /// Leaves the guest.
    ///
    /// # Safety
    /// The gate must be valid, as [`Gate::new`] describes, and not borrowed.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn fail(gate: *mut Self, failure: TrapFailure) -> ! {
        // SAFETY: The caller promises the gate. The failure has moved, so nothing is left to drop.
        unsafe {
            (*gate).failure = Some(failure);
            ((*gate).leave)(gate)
        }
    }
}

/// A host, as the trap functions of its table take it.
///
/// `state` and `context` lie apart so that they are not copied in one load, which would wait for the
/// two stores that have just made them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Link {
    pub(super) state: *mut (),
    pub(super) functions: *const TrapFunctions,
    pub(super) context: *const (),
    /// Indexed by a trap's number, like `functions`.
    pub(super) handlers: *const *const (),
    pub(super) host: *mut dyn Host,
}

impl Link {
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
