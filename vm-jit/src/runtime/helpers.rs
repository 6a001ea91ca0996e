//! The runtime's functions that generated code calls.

use super::machine::{Entry, Jit};
use crate::helper::{Helper, Raise};
use crate::layout::{Context, Cursor, TrapSite};
use crate::sys::{self, ShimFrame, Shimmed};
use qvm_core::gate::{Pause, ROUTED_TRAPS, TrapFailure};
use qvm_core::{
    Address, Builtin, CallError, Fault, FaultKind, FunctionIndex, Host, InstructionIndex, Machine,
    TrapCall, TrapNumber, rules, with_code_convention,
};
use qvm_interp::tier::Call;

/// What generated code passes after the cursor. Those that it leaves out may be anything.
type Words = [u32; 1 + rules::VALUE_ARGUMENTS];

/// What a helper works with.
pub(super) struct Paused<'a> {
    jit: &'a mut Jit,
    host: &'a mut dyn Host,
    cursor: Cursor,
}

pub(super) trait HelperFunction {
    /// Which helper it is.
    const HELPER: Helper;

    fn run(paused: Paused<'_>, words: Words) -> Result<u32, CallError>;
}

impl<H: HelperFunction> Shimmed for H {
    #[inline(always)]
    unsafe fn call(cursor: Cursor, words: [u32; 3], base: *mut u8, frame: *const ShimFrame) -> u32 {
        // SAFETY: The caller promises a shim, and only `Jit::enter` starts generated code.
        unsafe { entry::<H>(cursor, words, base, frame) }
    }
}

/// Runs a helper, so that neither an error nor a panic unwinds through generated code.
///
/// # Safety
/// The frame must be that of a shim, called by generated code that `Jit::enter` entered.
#[inline(always)]
unsafe fn entry<H: HelperFunction>(
    cursor: Cursor,
    [first, second, third]: [u32; 3],
    base: *mut u8,
    frame: *const ShimFrame,
) -> u32 {
    // SAFETY: `Jit::enter` put the gate of a live entry in the context, and lends it the machine
    // and the host until it returns. `frame` is the shim's own.
    let (gate, paused, [fourth, fifth]) = unsafe {
        let gate = (*base.offset(Context::START as isize).cast::<Context>()).gate;
        (*gate).pause = Pause {
            cursor: cursor.0,
            frame: (&raw const (*frame).record).cast(),
            site: TrapSite::NONE,
        };
        let paused = Paused {
            jit: &mut *(*Entry::of(gate)).machine,
            host: &mut *(*gate).link().host(),
            cursor,
        };
        (gate, paused, (*frame).spilled)
    };
    if matches!(H::HELPER, Helper::Elsewhere)
        && let Some(number) = paused.routed_trap(first.cast_signed())
    {
        // SAFETY: This is the call that generated code makes when it knows the number, and nothing
        // here is used again or needs dropping.
        unsafe {
            let function = (*(*gate).link().functions())[number.index()];
            let Pause {
                cursor,
                frame,
                site,
            } = (*gate).pause;
            let result = function(cursor, frame, site, number, gate, second.cast_signed());
            return result.cast_unsigned();
        }
    }
    let words = [first, second, third, fourth as u32, fifth as u32];
    match TrapFailure::catch(|| H::run(paused, words)) {
        Ok(result) => result,
        // SAFETY: The entry is still live, the helper's borrows have ended, and once the failure
        // has moved this frame has nothing to drop.
        Err(failure) => unsafe {
            (*gate).failure = Some(failure);
            Entry::leave(gate)
        },
    }
}

impl Paused<'_> {
    #[inline]
    fn poll(&self) -> Result<(), Fault> {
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
        self.poll()?;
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

    /// The call that generated code made with these words.
    #[inline]
    fn call(&self, [target, arguments @ ..]: Words) -> Call {
        let links = self.jit.code().links();
        Call {
            function: links.function_at(InstructionIndex(target)),
            position: self.jit.position_at(self.cursor),
            arguments,
        }
    }

    /// The trap that an indirect call reaches, if the table has a function for it.
    #[inline]
    fn routed_trap(&self, target: i32) -> Option<TrapNumber> {
        let number = TrapNumber::from_call_target(target)?;
        let is_builtin = self.jit.program().config().builtins.get(number).is_some();
        (number.index() < ROUTED_TRAPS && !is_builtin).then_some(number)
    }

    /// A call of anything else that is no function.
    #[inline(never)]
    fn call_elsewhere(&mut self, target: i32, arguments: [u32; 3]) -> Result<u32, CallError> {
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

    fn raise(&mut self, raise: Raise, detail: u32) -> FaultKind {
        match raise {
            Raise::DivisionByZero => FaultKind::DivisionByZero,
            Raise::OutOfBounds => FaultKind::OutOfBounds(Address(detail)),
            Raise::OutOfFuel => {
                self.jit.set_fuel(0);
                FaultKind::OutOfFuel
            }
            Raise::Interrupted => FaultKind::Interrupted,
        }
    }

    fn check_jump(
        &self,
        target: InstructionIndex,
        from: InstructionIndex,
        function: FunctionIndex,
    ) -> Result<(), Fault> {
        let program = self.jit.program();
        let depth = |at: InstructionIndex| program.nodes()[at.index()].depth;
        let function = program.function(function);
        let is_inside = function.entry < target && target < function.end;
        if !is_inside || depth(target) + 1 != depth(from) {
            return Err(FaultKind::BadJump(target.0.cast_signed()).into());
        }
        Ok(())
    }
}

/// Defines each [`Helper`], as a type for its shim to name.
macro_rules! helpers {
    ($($name:ident($paused:ident, $words:pat) $body:block)*) => {
        pub(crate) fn address_of(helper: Helper) -> usize {
            let code: with_code_convention!(unsafe fn()) = match helper {
                $(Helper::$name => sys::shim::<$name>,)*
            };
            code as usize
        }

        $(
            pub(super) struct $name;

            impl HelperFunction for $name {
                const HELPER: Helper = Helper::$name;

                #[inline(always)]
                #[allow(unused_mut)]
                fn run(mut $paused: Paused<'_>, $words: Words) -> Result<u32, CallError> $body
            }
        )*
    };
}

helpers! {
    Unlinked(paused, words) {
        let call = paused.call(words);
        paused.jit.run(paused.host, call)
    }
    Resume(paused, _) {
        let inside = paused.jit.position_at(paused.cursor);
        paused.jit.resume(paused.host, inside)
    }
    Interpret(paused, words) {
        let call = paused.call(words);
        paused.jit.interpret(paused.host, call)
    }
    Elsewhere(paused, [target, first, second, third, _]) {
        paused.call_elsewhere(target.cast_signed(), [first, second, third])
    }
    Memset(paused, [to, byte, length, ..]) {
        Ok(paused.bulk(Builtin::Memset, [to, byte, length])?)
    }
    Memcpy(paused, [to, from, length, ..]) {
        Ok(paused.bulk(Builtin::Memcpy, [to, from, length])?)
    }
    Strncpy(paused, [to, from, length, ..]) {
        Ok(paused.bulk(Builtin::Strncpy, [to, from, length])?)
    }
    Poll(paused, _) {
        if paused.jit.signal().take_sample() {
            paused.host.sample(paused.jit);
        }
        paused.poll()?;
        Ok(0)
    }
    CheckJump(paused, [target, from, function, ..]) {
        let (target, from) = (InstructionIndex(target), InstructionIndex(from));
        paused.check_jump(target, from, FunctionIndex(function))?;
        Ok(0)
    }
    Abandon(paused, [kind, detail, ..]) {
        Err(paused.raise(Raise::ALL[kind as usize], detail).into())
    }
}
