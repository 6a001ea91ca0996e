//! The native stack that generated code runs on.
//!
//! Generated code never looks at it. It is told that it may make only as many calls as surely fit,
//! and hands any further one to the interpreter, which needs no native stack for a guest's calls.

use crate::ir::Tier;
use crate::layout::native_frame_limit;
use crate::sys::{Stack, stack_pointer};
use qvm_core::Limits;
use std::{io, sync::Arc};

/// What is always left for a trap, or for compiling.
const HOST_BYTES: usize = 2 << 20;

/// For the runtime's own frames between two looks at the stack.
const RUNTIME_BYTES: usize = 256 << 10;

/// The part of a stack that generated code may use.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    floor: usize,
    pub top: usize,
}

/// Where an instance's outermost calls run.
pub(super) enum Home {
    /// It moves to this stack for each.
    Own(Stack),
    /// Its host calls it from this one.
    Borrowed(Arc<Stack>),
}

impl Home {
    pub fn new() -> io::Result<Self> {
        match Stack::borrow() {
            Some(stack) => Ok(Self::Borrowed(stack)),
            None => Stack::new().map(Self::Own),
        }
    }
}

/// The most native stack that one guest call takes.
pub(super) fn bytes_for_each_call(limits: &Limits) -> u32 {
    let optimised = native_frame_limit(Tier::Optimised, limits);
    optimised.max(native_frame_limit(Tier::Frugal, limits)) as u32
}

impl Extent {
    #[inline]
    pub fn of(stack: &Stack) -> Self {
        Self {
            floor: stack.bottom() + HOST_BYTES + RUNTIME_BYTES,
            top: stack.top(),
        }
    }

    /// How many bytes are free with nothing on the stack.
    #[inline]
    pub fn size(self) -> u32 {
        (self.top - self.floor) as u32
    }

    /// How many bytes are free now. There are none if this thread is on another stack.
    #[inline]
    pub fn room(self) -> u32 {
        let here = stack_pointer();
        if !(self.floor..self.top).contains(&here) {
            return 0;
        }
        (here - self.floor) as u32
    }
}
