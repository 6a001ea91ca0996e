//! Where interpreted and generated code meet: each calls the other, and generated code takes over
//! a running loop. What to compile and when is for [`Judge`](crate::tiering::Judge) to say.

use super::machine::Jit;
use crate::Code;
use crate::ir::MAX_INLINE_STACK;
use crate::layout::Cursor;
use crate::sys;
use qvm_core::{CallError, FunctionIndex, Host, InstructionIndex, Machine};
use qvm_interp::tier::{self, Call, Owner, Parts, Position};
use std::ptr;

impl Jit {
    /// The code, for use while the instance is borrowed.
    ///
    /// # Safety
    /// The reference must not outlive the instance, which keeps the code alive and never replaces
    /// it.
    #[inline]
    unsafe fn detached_code<'a>(&self) -> &'a Code {
        // SAFETY: The caller promises the lifetime.
        unsafe { &*ptr::from_ref(self.code()) }
    }

    /// Runs a call for which generated code found no code linked.
    #[inline]
    pub(super) fn run(&mut self, host: &mut dyn Host, call: Call) -> Result<u32, CallError> {
        if self.thread.meter(call.function).offers_calls()
            && let Some(result) = self.run_natively(host, call)?
        {
            return Ok(result);
        }
        self.interpret(host, call)
    }

    #[inline(never)]
    pub(super) fn interpret(&mut self, host: &mut dyn Host, call: Call) -> Result<u32, CallError> {
        // SAFETY: It is not used after this returns.
        let code = unsafe { self.detached_code() };
        tier::interpret(Tiers(self), code.interpreted(), host, call)
    }

    /// Interprets the rest of a call from which generated code has just retreated.
    #[inline(never)]
    pub(super) fn resume(
        &mut self,
        host: &mut dyn Host,
        inside: Position,
    ) -> Result<u32, CallError> {
        // SAFETY: It is not used after this returns.
        let code = unsafe { self.detached_code() };
        let outer = self.thread.depth();
        self.take_retreat(code, inside)?;
        tier::resume(Tiers(self), code.interpreted(), host, outer)
    }

    /// Gives `None` if the function has no code yet, or the native stack has no room for it.
    #[inline(never)]
    fn run_natively(&mut self, host: &mut dyn Host, call: Call) -> Result<Option<u32>, CallError> {
        // So near the limit, generated code would only hand the call back.
        let has_depth = i64::from(call.position.calls_left) >= Cursor::RESERVED_CALLS;
        let Some(mut room) = self.room().filter(|_| has_depth) else {
            return Ok(None);
        };
        // SAFETY: It is not used after this returns.
        let code = unsafe { self.detached_code() };
        let meter = self.thread.meter(call.function);
        let Some(address) = self.judge.call(code, call.function, meter)? else {
            return Ok(None);
        };
        if self.linked(call.function) != address {
            sys::notice_new_code();
            if self.judge.links() {
                self.link(call.function, address);
            }
        }
        room.calls = self.judge.native_calls(room.calls);
        // SAFETY: It is this function's code, and the room is the rest of the present stack.
        unsafe { self.enter(host, address, call, room) }.map(Some)
    }

    #[inline(always)]
    pub(super) fn parts(&mut self) -> Parts<'_> {
        // SAFETY: See `context`. No generated code runs while `self` is borrowed.
        let fuel = unsafe { &mut (*self.context()).fuel };
        Parts {
            thread: &mut self.thread,
            memory: &mut self.memory,
            fuel,
        }
    }

    /// Gives `None` if the loop has no code yet, or that code could not start here or has
    /// retreated.
    fn resume_natively(
        &mut self,
        host: &mut dyn Host,
        function: FunctionIndex,
        head: InstructionIndex,
    ) -> Result<Option<u32>, CallError> {
        // SAFETY: It is not used after this returns.
        let code = unsafe { self.detached_code() };
        let Some(address) = self.judge.turn(code, function, head, &mut self.thread)? else {
            return Ok(None);
        };
        let (Some(room), Some(inside)) = (self.room(), self.thread.position()) else {
            return Ok(None);
        };
        // The code starts as a call does, but cannot hand over. So its checks must be sure to pass.
        let program = code.program();
        let position = Position {
            stack_pointer: inside.stack_pointer + program.function(function).frame,
            calls_left: inside.calls_left + 1,
        };
        let has_stack = inside.stack_pointer >= program.stack_floor().0 + MAX_INLINE_STACK;
        let has_depth = i64::from(position.calls_left) >= Cursor::RESERVED_CALLS;
        if !has_stack || !has_depth {
            return Ok(None);
        }

        let context = self.context();
        let variables = self.thread.hand_over();
        // SAFETY: See `context`. No generated code is running that has yet to read them.
        let buffer = unsafe { &mut (*context).variables };
        buffer[..variables.len()].copy_from_slice(variables);
        sys::notice_new_code();
        let call = Call {
            function,
            position,
            arguments: Default::default(),
        };
        // SAFETY: It is the code for this loop, and the room is the rest of the present stack.
        let result = unsafe { self.enter(host, address, call, room) }?;
        let has_retreated = self.take_retreat(code, inside)?;
        Ok((!has_retreated).then_some(result))
    }
}

/// Keeps [`Owner`] off the public type, through which safe code could replace its memory.
struct Tiers<'a>(&'a mut Jit);

impl Owner for Tiers<'_> {
    const TAKES_HOT_CODE: bool = true;

    #[inline(always)]
    fn machine(&mut self) -> &mut dyn Machine {
        self.0
    }

    #[inline(always)]
    fn parts(&mut self) -> Parts<'_> {
        self.0.parts()
    }

    #[inline]
    fn offer_call(&mut self, host: &mut dyn Host, call: Call) -> Result<Option<u32>, CallError> {
        self.0.run_natively(host, call)
    }

    fn offer_loop(
        &mut self,
        host: &mut dyn Host,
        function: FunctionIndex,
        head: InstructionIndex,
    ) -> Result<Option<u32>, CallError> {
        self.0.resume_natively(host, function, head)
    }
}
