//! What generated code and a trap's function agree on.

use super::failure::TrapFailure;
use crate::{Bounds, GuestMemory, Host, Machine, TrapNumber, with_code_convention};
use std::ptr;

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

/// All that a trap needs during one run of generated code.
pub struct Gate {
    /// Written by each trap.
    pub pause: Pause,
    /// Set by a trap that fails.
    pub failure: Option<TrapFailure>,
    /// Guest memory with its padding.
    pub(super) base: *mut u8,
    pub(super) length: usize,
    pub(super) bounds: Bounds,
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
        let view = memory.view();
        Self {
            pause: Self::NOWHERE,
            failure: None,
            base: memory.base(),
            length: view.bytes.len(),
            bounds: view.bounds,
            link,
            machine,
            leave,
        }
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
