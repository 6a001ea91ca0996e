//! An instance that runs generated code.

use super::sys::{self, FrameRecord};
use super::{Context, Cursor, Helper, native_frame_limit};
use crate::Code;
use crate::emit::Tier;
use corosensei::stack::{DefaultStack, Stack};
use qvm_core::{
    Arguments, Backtrace, CallError, FaultKind, FunctionIndex, GuestMemory, Host, Machine, Memory,
    MemoryMut, Program, Signal, rules,
};
use std::{any::Any, io, ptr, sync::Arc};

/// Native stack for the host's traps, and for compiling, beyond what the guest can use.
const HOST_STACK: usize = 8 << 20;
/// A nested call moves to a new stack rather than leave its own traps less than this.
const MIN_HOST_STACK: usize = 2 << 20;

pub(super) enum Failure {
    Error(CallError),
    Panic(Box<dyn Any + Send>),
}

/// One active call of `vmMain`.
pub(super) struct Entry {
    pub machine: *mut Jit,
    pub host: *mut dyn Host,
    /// The frame pointer of `sys::enter`.
    pub exit: usize,
    /// While a helper runs: its shim's frame, and the guest's cursor.
    pub frame: *const FrameRecord,
    pub cursor: Cursor,
    pub failure: Option<Failure>,
    outer: *mut Entry,
    reentries: u32,
}

/// An instance of a program, run as native code.
pub struct Jit {
    pub(super) code: Arc<Code>,
    pub(super) memory: GuestMemory,
    stack: DefaultStack,
}

/// The native stack that generated code needs for `calls` guest calls, each of which may pass
/// through both tiers. The spare frames are for the call that faults.
fn guest_stack(program: &Program, calls: u32) -> usize {
    let frames = [Tier::Optimised, Tier::Frugal]
        .map(|tier| native_frame_limit(tier, &program.config().limits));
    (calls + 2) as usize * frames.iter().sum::<usize>()
}

impl Jit {
    /// A new instance. It fails only if the system refuses the memory.
    pub fn new(code: Arc<Code>) -> io::Result<Self> {
        let program = code.program();
        let functions = program.functions().len() as u32;
        let memory = GuestMemory::new(
            program,
            -Context::slot(FunctionIndex(functions), Tier::Optimised) as usize,
        )?;
        let stack = DefaultStack::new(
            guest_stack(program, program.config().limits.call_depth) + HOST_STACK,
        )?;
        let mut jit = Self {
            code,
            memory,
            stack,
        };
        let (resolver, elsewhere) = (Helper::Resolve.address(), Helper::Elsewhere.address());
        let context = Context {
            elsewhere,
            entry: ptr::null_mut(),
            fuel: rules::MAX_FUEL,
            target: 0,
        };
        // SAFETY: The context lies in the prefix just mapped, and is aligned.
        unsafe { jit.context().write(context) };
        for function in (0..functions).map(FunctionIndex) {
            jit.link(function, Tier::Optimised, resolver);
            jit.link(function, Tier::Frugal, resolver);
        }
        Ok(jit)
    }

    /// Puts memory back as it was when new.
    pub fn reset(&mut self) {
        self.memory.reset(self.code.program());
    }

    /// The way to interrupt or sample it from another thread.
    pub fn signal(&self) -> &Signal {
        self.memory.signal()
    }

    /// The context is valid for as long as `self`, and only ever reached through this pointer.
    #[inline]
    pub(super) fn context(&self) -> *mut Context {
        self.memory
            .base()
            .wrapping_offset(Context::START as isize)
            .cast()
    }

    fn slot(&self, function: FunctionIndex, tier: Tier) -> *mut usize {
        assert!(function.index() < self.code.program().functions().len());
        self.memory
            .base()
            .wrapping_offset(Context::slot(function, tier) as isize)
            .cast()
    }

    /// Makes calls of a function go to `address`.
    pub(super) fn link(&mut self, function: FunctionIndex, tier: Tier, address: usize) {
        // SAFETY: The prefix has an aligned slot for each function.
        unsafe { self.slot(function, tier).write(address) };
    }

    /// Adds the guest frames of one call, which must be paused in a helper.
    pub(super) fn add_frames(&self, entry: &Entry, backtrace: &mut Backtrace) {
        let mut frame = entry.frame;
        loop {
            // SAFETY: The shim and every generated function keep a frame record, and their chain
            // leads to that of `enter`, where the loop stops.
            let FrameRecord {
                caller,
                return_address,
            } = unsafe { frame.read() };
            if caller as usize == entry.exit {
                return;
            }
            self.code.add_frames(return_address, backtrace);
            frame = caller;
        }
    }

    /// Whether the current thread is on the instance's stack, with room for `calls` more calls.
    fn has_room(&self, calls: u32) -> bool {
        let marker = 0u8;
        let here = ptr::from_ref(std::hint::black_box(&marker)).addr();
        let needed = guest_stack(self.code.program(), calls) + MIN_HOST_STACK;
        (self.stack.limit().get() + needed..self.stack.base().get()).contains(&here)
    }
}

impl Machine for Jit {
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        let (program, context) = (self.code.program(), self.context());
        let limits = &program.config().limits;
        // SAFETY: See `context`.
        let outer = unsafe { (*context).entry };
        // SAFETY: A context's entry is null, or belongs to a call further up this thread's stack.
        let (cursor, reentries) = match unsafe { outer.as_ref() } {
            Some(outer) => (outer.cursor, outer.reentries + 1),
            None => (Cursor::new(program.memory_size(), limits.call_depth), 0),
        };
        if reentries > limits.reentries {
            return Err(FaultKind::Reentry.into());
        }
        if cursor.stack_pointer() < program.stack_floor().0 + rules::ENTRY_BYTES {
            return Err(FaultKind::StackOverflow.into());
        }
        let cursor = Cursor(cursor.0 + Cursor::step(0, -(rules::ENTRY_BYTES as i32)));

        // A trap may have used much of the stack, or have moved to one of the host's own.
        let spare;
        let stack = if outer.is_null() {
            self.stack.base().get()
        } else if self.has_room(cursor.calls_left()) {
            0
        } else {
            let size = guest_stack(program, cursor.calls_left()) + HOST_STACK;
            spare = DefaultStack::new(size).map_err(CallError::host)?;
            spare.base().get()
        };

        let pushed = &mut self.memory.bytes_mut()[cursor.stack_pointer() as usize..]
            [..rules::ENTRY_BYTES as usize];
        let (reserved, words) = pushed.split_at_mut(rules::FIRST_ARGUMENT as usize);
        reserved.fill(0);
        words.copy_from_slice(arguments.map(i32::to_le_bytes).as_flattened());

        let (base, main) = (
            self.memory.base(),
            self.slot(FunctionIndex(0), Tier::Optimised),
        );
        // SAFETY: Only the lifetime changes. The pointer is not used after this call returns.
        let host = unsafe { std::mem::transmute::<*mut (dyn Host + '_), *mut dyn Host>(host) };
        let (frame, failure) = (ptr::null(), None);
        let mut entry = Entry {
            machine: self,
            host,
            exit: 0,
            frame,
            cursor,
            failure,
            outer,
            reentries,
        };
        let pointer = &raw mut entry;
        // SAFETY: The call table holds only the resolver and this module's code. That code reaches
        // only this instance's memory and context, and faults before it outgrows the stack. Helpers
        // reach `self` and `host` through the entry, and neither is used here until they are done.
        let result = unsafe {
            (*context).entry = pointer;
            let result = sys::enter(
                base,
                cursor.0,
                arguments.as_ptr(),
                *main,
                stack,
                &raw mut (*pointer).exit,
            );
            (*context).entry = outer;
            result
        };
        match entry.failure {
            None => Ok(result),
            Some(Failure::Error(error)) => Err(error),
            Some(Failure::Panic(panic)) => std::panic::resume_unwind(panic),
        }
    }

    #[inline]
    fn memory(&self) -> Memory<'_> {
        self.memory.view()
    }

    #[inline]
    fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.memory.view_mut()
    }

    #[inline]
    fn fuel(&self) -> u64 {
        // SAFETY: See `context`.
        unsafe { (*self.context()).fuel }
    }

    #[inline]
    fn set_fuel(&mut self, fuel: u64) {
        // SAFETY: See `context`.
        unsafe { (*self.context()).fuel = fuel.min(rules::MAX_FUEL) }
    }

    fn backtrace(&self) -> Backtrace {
        let mut backtrace = Backtrace::default();
        // SAFETY: See `context`.
        let mut entry = unsafe { (*self.context()).entry };
        // SAFETY: Each entry belongs to a call further up this thread's stack, paused in a helper.
        while let Some(active) = unsafe { entry.as_ref() } {
            self.add_frames(active, &mut backtrace);
            entry = active.outer;
        }
        backtrace
    }
}
