//! An instance that runs generated code.

use super::stack::{self, Extent, Home};
use crate::Code;
use crate::helper::Helper;
use crate::layout::{Context, Cursor, TrapSite};
use crate::sys::{self, FrameRecord, Stack};
use crate::tiering::Judge;
use qvm_core::gate::{Gate, Link, TrapFailure};
use qvm_core::{
    Arguments, Backtrace, Builtin, CallError, FaultKind, FloatMode, FunctionIndex, GuestMemory,
    Host, Machine, Memory, MemoryMut, Program, Signal, call_in_default_mode, rules,
};
use qvm_interp::tier::{Call, Position, Thread};
use std::{array, io, ptr, sync::Arc};

/// Generated code is not entered with native stack for fewer calls than this.
const MIN_NATIVE_CALLS: u32 = 2 * Cursor::RESERVED_CALLS as u32;

/// One run of generated code, for a call of `vmMain` or for the interpreter. Interpreted functions
/// lie between one entry and the next.
#[repr(C)]
pub(super) struct Entry {
    /// It comes first, so that a gate's address is its entry's.
    gate: Gate,
    pub machine: *mut Jit,
    /// The frame pointer of `sys::enter`.
    exit: usize,
    outer: *mut Entry,
    /// How many functions were being interpreted when it began.
    interpreted: usize,
    /// The calls that the guest may make beyond those in its cursor.
    withheld_calls: u32,
    setting: Setting,
}

/// What all the entries of one call of `vmMain` share.
#[derive(Clone, Copy)]
struct Setting {
    stack: Extent,
    reentries: u32,
}

impl Setting {
    #[inline]
    fn outermost(stack: Extent) -> Self {
        Self {
            stack,
            reentries: 0,
        }
    }
}

/// Where an entry's code runs.
#[derive(Clone, Copy)]
pub(super) struct Room {
    setting: Setting,
    /// The stack pointer to move to, or 0 to stay.
    switch_to: usize,
    /// How many calls surely fit.
    pub calls: u32,
}

impl Entry {
    #[inline]
    pub fn of(gate: *mut Gate) -> *mut Self {
        gate.cast()
    }

    /// Adds the entry's frames to its failure, and returns from `sys::enter`.
    ///
    /// # Safety
    /// The gate must be that of the innermost entry, and no frame since may have anything to drop.
    #[cold]
    pub unsafe fn leave(gate: *mut Gate) -> ! {
        // SAFETY: The caller promises the entry. Its machine outlives it, and nothing uses it now.
        unsafe {
            let entry = &mut *Self::of(gate);
            let mut failure = entry.gate.failure.take();
            if let Some(TrapFailure::Error(CallError::Fault(fault))) = &mut failure {
                entry.add_frames((*entry.machine).code(), fault.backtrace_mut());
            }
            entry.gate.failure = failure;
            sys::leave(entry.exit)
        }
    }

    /// Adds the guest frames of its generated code, which must be paused in a helper or a trap.
    fn add_frames(&self, code: &Code, backtrace: &mut Backtrace) {
        let pause = self.gate.pause;
        if let Some(site) = TrapSite::from_bits(pause.site) {
            code.add_frames_of_trap(site, backtrace);
        }
        let mut frame = pause.frame.cast::<FrameRecord>();
        loop {
            // SAFETY: The shim and every generated function keep a frame record, and their chain
            // leads to that of `enter`, where the loop stops.
            let record = unsafe { frame.read() };
            if record.caller as usize == self.exit {
                return;
            }
            code.add_frames(record.return_address(), backtrace);
            frame = record.caller;
        }
    }
}

/// An instance of a program, run as native code.
pub struct Jit {
    code: Arc<Code>,
    pub(super) memory: GuestMemory,
    pub(super) thread: Thread,
    pub(super) judge: Judge,
    home: Home,
    bytes_for_each_call: u32,
}

impl Jit {
    /// A new instance, whose generated code calls the helpers at these addresses.
    pub(super) fn with_helpers(
        code: Arc<Code>,
        address_of: fn(Helper) -> usize,
    ) -> io::Result<Self> {
        let program = code.program();
        let functions = program.functions().len() as u32;
        let table_start = Context::slot(FunctionIndex(functions));
        let prefix = (Context::SIGNAL - table_start) as usize;
        let mut jit = Self {
            memory: GuestMemory::moated(program, prefix)?,
            thread: Thread::metered(program),
            judge: Judge::new(code.options().mode, program),
            home: Home::new()?,
            bytes_for_each_call: stack::bytes_for_each_call(&program.config().limits),
            code,
        };
        // SAFETY: The context lies in the prefix just mapped, which is zeroed and aligned.
        let context = unsafe { &mut *jit.context() };
        context.helpers = array::from_fn(|at| address_of(Helper::ALL[at]));
        context.maths = array::from_fn(|at| sys::maths_function(Builtin::ALL[at]));
        context.slot_offsets = jit.code.slot_offsets().as_ptr();
        context.counts = jit.code.program().blocks().counts().as_ptr();
        context.elsewhere = address_of(Helper::Elsewhere);
        context.fuel = rules::MAX_FUEL;
        sys::notice_new_code();
        for function in (0..functions).map(FunctionIndex) {
            let ready = jit.code.address(function).filter(|_| jit.judge.links());
            jit.link(function, ready.unwrap_or(address_of(Helper::Unlinked)));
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

    #[inline]
    pub(super) fn code(&self) -> &Code {
        &self.code
    }

    #[inline]
    pub(super) fn program(&self) -> &Program {
        self.code.program()
    }

    /// The context is valid for as long as `self`, and only ever reached through this pointer.
    #[inline]
    pub(super) fn context(&self) -> *mut Context {
        let base = self.memory.base();
        base.wrapping_offset(Context::START as isize).cast()
    }

    #[inline]
    fn slot(&self, function: FunctionIndex) -> *mut usize {
        assert!(function.index() < self.program().functions().len());
        let offset = Context::slot(function) as isize;
        self.memory.base().wrapping_offset(offset).cast()
    }

    /// Where calls of a function go.
    #[inline]
    pub(super) fn linked(&self, function: FunctionIndex) -> usize {
        // SAFETY: The prefix has an aligned slot for each function.
        unsafe { self.slot(function).read() }
    }

    /// Makes calls of a function go to `address`.
    pub(super) fn link(&mut self, function: FunctionIndex, address: usize) {
        // SAFETY: As in `linked`.
        unsafe { self.slot(function).write(address) };
    }

    #[inline]
    fn innermost_entry(&self) -> Option<&Entry> {
        // SAFETY: A context's gate is null, or is in an entry further up this thread's stack.
        unsafe { Entry::of((*self.context()).gate).as_ref() }
    }

    /// The position of generated code that has called out with this cursor.
    #[inline]
    pub(super) fn position_at(&self, cursor: Cursor) -> Position {
        let withheld = self
            .innermost_entry()
            .map_or(0, |entry| entry.withheld_calls);
        Position {
            stack_pointer: cursor.stack_pointer(),
            calls_left: cursor.calls_left() + withheld,
        }
    }

    /// The position of the innermost guest function, whichever tier runs it.
    #[inline]
    fn position(&self) -> Position {
        let Some(entry) = self.innermost_entry() else {
            return Position::outermost(self.program());
        };
        match self.thread.position() {
            Some(position) if self.thread.depth() > entry.interpreted => position,
            _ => self.position_at(Cursor(entry.gate.pause.cursor)),
        }
    }

    /// The rest of the stack that the present call of `vmMain` is on, if generated code fits there.
    #[inline]
    pub(super) fn room(&self) -> Option<Room> {
        self.rest_of(self.innermost_entry()?.setting)
    }

    #[inline]
    fn rest_of(&self, setting: Setting) -> Option<Room> {
        let calls = setting.stack.room() / self.bytes_for_each_call;
        (calls >= MIN_NATIVE_CALLS).then_some(Room {
            setting,
            switch_to: 0,
            calls,
        })
    }

    #[inline]
    fn whole_of(&self, stack: Extent) -> Room {
        Room {
            setting: Setting::outermost(stack),
            switch_to: stack.top,
            calls: stack.size() / self.bytes_for_each_call,
        }
    }

    /// Makes a call in generated code.
    ///
    /// # Safety
    /// `code` must be in this instance's call table, or be this module's code for `call`. The room
    /// must be unused, and stay mapped until this returns.
    #[inline(always)]
    pub(super) unsafe fn enter(
        &mut self,
        host: &mut dyn Host,
        code: usize,
        call: Call,
        room: Room,
    ) -> Result<u32, CallError> {
        let calls = call.position.calls_left.min(room.calls);
        let cursor = Cursor::new(call.position.stack_pointer, calls);
        let target = self.program().function(call.function).entry;
        let [first, second, third, fourth] = call.arguments;
        let words = [target.0, first, second, third, fourth];
        let (base, context) = (self.memory.base(), self.context());
        let interpreted = self.thread.depth();
        let machine = ptr::from_mut(self);

        // SAFETY: The code reaches only this instance's memory and context, and hands over before
        // it outgrows the room. Traps and helpers reach the machine and the host through the entry,
        // and neither is used here until they are done.
        let (result, failure) = Link::with(host, |link| unsafe {
            let outer = ((*context).gate, (*context).traps);
            let mut entry = Entry {
                gate: Gate::new(link, machine, &(*machine).memory, Entry::leave),
                machine,
                exit: 0,
                outer: Entry::of(outer.0),
                interpreted,
                withheld_calls: call.position.calls_left - calls,
                setting: room.setting,
            };
            let pointer = &raw mut entry;
            ((*context).gate, (*context).traps) = (pointer.cast(), link.functions());
            let exit = &raw mut (*pointer).exit;
            let result = sys::enter(base, cursor.0, &words, code, room.switch_to, exit);
            ((*context).gate, (*context).traps) = outer;
            (result, entry.gate.failure)
        });
        match failure {
            None => Ok(result),
            Some(failure) => {
                self.thread.unwind_to(interpreted);
                Err(failure.resume())
            }
        }
    }
}

impl Machine for Jit {
    fn call(&mut self, host: &mut dyn Host, arguments: &Arguments) -> Result<i32, CallError> {
        if !FloatMode::current().is_default() {
            return call_in_default_mode(self, host, arguments);
        }
        let outer = self.innermost_entry();
        let reentries = outer.map_or(0, |outer| outer.setting.reentries + 1);
        if reentries > self.program().config().limits.reentries {
            return Err(FaultKind::Reentry.into());
        }
        // A trap may have used much of the stack, or have moved to one of the host's own.
        let spare;
        let usual = match (outer, &self.home) {
            (Some(outer), _) => self.rest_of(outer.setting),
            (None, Home::Own(stack)) => Some(self.whole_of(Extent::of(stack))),
            (None, Home::Borrowed(stack)) => self.rest_of(Setting::outermost(Extent::of(stack))),
        };
        let mut room = match usual {
            Some(room) => room,
            None => {
                spare = Stack::new().map_err(CallError::host)?;
                self.whole_of(Extent::of(&spare))
            }
        };
        room.setting.reentries = reentries;
        self.judge.note_entry();

        let position = self.position();
        let call = Call::of_main(self.code.program(), &mut self.memory, position, arguments)?;
        let main = self.linked(call.function);
        // SAFETY: The address is from the call table, and the room's stack outlives the call.
        let result = unsafe { self.enter(host, main, call, room) }?;
        Ok(result.cast_signed())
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
        let mut depth = self.thread.depth();
        let mut next = self.innermost_entry();
        while let Some(entry) = next {
            let interpreted = entry.interpreted..depth;
            self.thread
                .add_frames(self.program(), interpreted, &mut backtrace);
            entry.add_frames(&self.code, &mut backtrace);
            depth = entry.interpreted;
            // SAFETY: It is null, or is further up this thread's stack and paused.
            next = unsafe { entry.outer.as_ref() };
        }
        backtrace
    }
}
