//! What each of the [helpers](crate::helper) does.

use super::machine::Jit;
use crate::helper::{Passed, Raise};
use crate::layout::Cursor;
use qvm_core::gate::ROUTED_TRAPS;
use qvm_core::{
    Address, Builtin, CallError, Fault, FaultKind, FunctionIndex, Host, InstructionIndex, Machine,
    TrapCall, TrapNumber, rules,
};
use qvm_interp::tier::Call;

/// What a helper works with.
pub(super) struct Paused<'a> {
    pub jit: &'a mut Jit,
    pub host: &'a mut dyn Host,
    pub cursor: Cursor,
}

/// The word that generated code gets back, or the error that ends its run.
pub(super) type Answer = Result<u32, CallError>;

/// The helpers, in the order of their list.
impl Paused<'_> {
    #[inline(always)]
    pub fn unlinked(&mut self, target: InstructionIndex, arguments: Passed) -> Answer {
        let call = self.call(target, arguments);
        self.jit.run(self.host, call)
    }

    #[inline(always)]
    pub fn interpret(&mut self, target: InstructionIndex, arguments: Passed) -> Answer {
        let call = self.call(target, arguments);
        self.jit.interpret(self.host, call)
    }

    #[inline(always)]
    pub fn resume(&mut self) -> Answer {
        let inside = self.jit.position_at(self.cursor);
        self.jit.resume(self.host, inside)
    }

    #[inline(never)]
    pub fn elsewhere(&mut self, target: i32, arguments: [u32; 3]) -> Answer {
        let Some(number) = TrapNumber::from_call_target(target) else {
            return Err(FaultKind::BadCall(target).into());
        };
        let config = self.jit.program().config();
        let is_observed = config.observable;
        let Some(builtin) = config.builtins.get(number) else {
            let arguments = Address(self.cursor.stack_pointer() + rules::FIRST_ARGUMENT);
            let result = self.host.trap(self.jit, TrapCall { number, arguments })?;
            return Ok(result.cast_unsigned());
        };
        let result = self.builtin(builtin, arguments);
        if is_observed {
            let heard = result.as_ref().map(|&bits| bits.cast_signed());
            let arguments = &arguments.map(u32::cast_signed)[..builtin.arity()];
            self.host.builtin(self.jit, number, arguments, heard);
        }
        Ok(result?)
    }

    #[inline(always)]
    pub fn memset(&mut self, to: u32, byte: u32, length: u32) -> Answer {
        Ok(self.bulk(Builtin::Memset, [to, byte, length])?)
    }

    #[inline(always)]
    pub fn memcpy(&mut self, to: u32, from: u32, length: u32) -> Answer {
        Ok(self.bulk(Builtin::Memcpy, [to, from, length])?)
    }

    #[inline(always)]
    pub fn strncpy(&mut self, to: u32, from: u32, length: u32) -> Answer {
        Ok(self.bulk(Builtin::Strncpy, [to, from, length])?)
    }

    #[inline(always)]
    pub fn poll(&mut self) -> Answer {
        if self.jit.signal().take_sample() {
            self.host.sample(self.jit);
        }
        self.check_interrupt()?;
        Ok(0)
    }

    pub fn check_jump(
        &self,
        target: InstructionIndex,
        from: InstructionIndex,
        function: FunctionIndex,
    ) -> Answer {
        let program = self.jit.program();
        let depth = |at: InstructionIndex| program.nodes()[at.index()].depth;
        let function = program.function(function);
        let is_inside = function.entry < target && target < function.end;
        if !is_inside || depth(target) + 1 != depth(from) {
            return Err(FaultKind::BadJump(target.0.cast_signed()).into());
        }
        Ok(0)
    }

    pub fn abandon(&mut self, raise: Raise, address: Address) -> Answer {
        let kind = match raise {
            Raise::DivisionByZero => FaultKind::DivisionByZero,
            Raise::OutOfBounds => FaultKind::OutOfBounds(address),
            Raise::OutOfFuel => {
                self.jit.set_fuel(0);
                FaultKind::OutOfFuel
            }
            Raise::Interrupted => FaultKind::Interrupted,
        };
        Err(kind.into())
    }
}

/// What they share.
impl Paused<'_> {
    #[inline]
    fn check_interrupt(&self) -> Result<(), Fault> {
        if self.jit.program().config().interruptible && self.jit.signal().is_interrupted() {
            return Err(FaultKind::Interrupted.into());
        }
        Ok(())
    }

    #[inline(always)]
    fn bulk(&mut self, builtin: Builtin, arguments: [u32; 3]) -> Result<u32, Fault> {
        let is_metered = self.jit.program().config().fuel;
        let parts = self.jit.parts();
        let fuel = is_metered.then_some(parts.fuel);
        let result = builtin.run(&mut parts.memory.view_mut(), arguments, fuel)?;
        self.check_interrupt()?;
        Ok(result)
    }

    /// A whole call of a built-in trap, of which generated code has done no part.
    fn builtin(&mut self, builtin: Builtin, arguments: [u32; 3]) -> Result<u32, Fault> {
        let config = self.jit.program().config();
        if config.charges_for(builtin) {
            let left = self.jit.fuel().checked_sub(1);
            self.jit.set_fuel(left.ok_or(FaultKind::OutOfFuel)?);
        }
        let result = self.bulk(builtin, arguments)?;
        if self.jit.program().config().returns_destination(builtin) {
            return Ok(arguments[0]);
        }
        Ok(result)
    }

    /// The call that generated code has made.
    #[inline]
    fn call(&self, target: InstructionIndex, arguments: Passed) -> Call {
        let slot_offsets = self.jit.code().slot_offsets();
        Call {
            function: slot_offsets.function_at(target),
            position: self.jit.position_at(self.cursor),
            arguments,
        }
    }

    /// The trap that an indirect call reaches, if the table has a function for it.
    #[inline]
    pub fn routed_trap(&self, target: i32) -> Option<TrapNumber> {
        let number = TrapNumber::from_call_target(target)?;
        let is_builtin = self.jit.program().config().builtins.get(number).is_some();
        (number.index() < ROUTED_TRAPS && !is_builtin).then_some(number)
    }
}
