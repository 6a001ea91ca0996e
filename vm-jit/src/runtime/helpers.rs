//! The runtime's functions that generated code calls.

use super::machine::{Entry, Failure, Jit};
use super::sys::{self, FrameRecord};
use super::{Context, Cursor};

use qvm_core::{
    Address, Builtin, CallError, Fault, FaultKind, FunctionIndex, Host, InstructionIndex, Machine,
    TrapCall, TrapNumber, rules,
};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a helper gives its shim, in two registers.
#[repr(C)]
pub(super) struct Reply {
    value: u64,
    /// 0, or the frame of `enter` to return from.
    exit: usize,
}

/// What a helper works with.
pub(super) struct Paused<'a> {
    jit: &'a mut Jit,
    host: &'a mut dyn Host,
    cursor: Cursor,
    return_address: usize,
}

pub(super) trait HelperFunction {
    fn run(paused: Paused<'_>, arguments: [u32; 3]) -> Result<u64, CallError>;
}

/// Runs a helper, so that neither an error nor a panic unwinds through generated code.
///
/// # Safety
/// Only a shim may call this, for generated code that `Jit::call` entered.
pub(super) unsafe extern "C" fn entry<H: HelperFunction>(
    cursor: Cursor,
    a: u32,
    b: u32,
    c: u32,
    base: *mut u8,
    frame: *const FrameRecord,
) -> Reply {
    // SAFETY: `Jit::call` put a live entry in the context, and lends it the machine and the host
    // until it returns. `frame` is the shim's own record.
    let (entry, paused) = unsafe {
        let entry = (*base.offset(Context::START as isize).cast::<Context>()).entry;
        ((*entry).frame, (*entry).cursor) = (frame, cursor);
        let (jit, host) = (&mut *(*entry).machine, &mut *(*entry).host);
        (
            entry,
            Paused {
                jit,
                host,
                cursor,
                return_address: (*frame).return_address,
            },
        )
    };
    let failure = match catch_unwind(AssertUnwindSafe(|| H::run(paused, [a, b, c]))) {
        Ok(Ok(value)) => return Reply { value, exit: 0 },
        Ok(Err(error)) => Failure::Error(error),
        Err(panic) => Failure::Panic(panic),
    };
    // SAFETY: The entry is still live, and the helper's borrows have ended.
    fail(unsafe { &mut *entry }, failure)
}

#[cold]
fn fail(entry: &mut Entry, mut failure: Failure) -> Reply {
    if let Failure::Error(CallError::Fault(fault)) = &mut failure {
        // SAFETY: An entry's machine outlives it, and no helper is using it now.
        unsafe { &*entry.machine }.add_frames(entry, fault.backtrace_mut());
    }
    entry.failure = Some(failure);
    Reply {
        value: 0,
        exit: entry.exit,
    }
}

/// The faults that generated code finds by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Raise {
    DivisionByZero,
    StackOverflow,
    CallDepth,
    BadJump,
    OutOfBounds,
    OutOfFuel,
    Interrupted,
}

impl Paused<'_> {
    fn target(&self) -> i32 {
        // SAFETY: See `Jit::context`.
        unsafe { (*self.jit.context()).target }
    }

    #[inline]
    fn trap_call(&self, number: TrapNumber) -> TrapCall {
        TrapCall {
            number,
            arguments: Address(self.cursor.stack_pointer() + rules::FIRST_ARGUMENT),
        }
    }

    #[inline]
    fn trap(&mut self, number: TrapNumber) -> Result<u64, CallError> {
        let call = self.trap_call(number);
        self.host
            .trap(self.jit, call)
            .map(|result| u64::from(result as u32))
    }

    #[inline]
    fn poll(&self) -> Result<(), Fault> {
        if self.jit.code.program().config().interruptible && self.jit.signal().is_interrupted() {
            return Err(FaultKind::Interrupted.into());
        }
        Ok(())
    }

    #[inline(always)]
    fn builtin(&mut self, builtin: Builtin, arguments: [u32; 3]) -> Result<u32, Fault> {
        let (mut fuel, metered) = (self.jit.fuel(), self.jit.code.program().config().fuel);
        let result = builtin.run(
            &mut self.jit.memory.view_mut(),
            arguments,
            metered.then_some(&mut fuel),
        );
        self.jit.set_fuel(fuel);
        result.and_then(|result| self.poll().map(|()| result))
    }

    /// The code that a call wants, which from now on it will find in the call table.
    fn resolve(&mut self) -> Result<u64, CallError> {
        let (function, tier) = self.jit.code.request_at(self.return_address, self.target());
        let address = self
            .jit
            .code
            .demand(function, tier)
            .map_err(CallError::host)?;
        self.jit.link(function, tier, address);
        Ok(address as u64)
    }

    /// An indirect call of anything but a function.
    #[inline]
    fn call_elsewhere(&mut self, arguments: [u32; 3]) -> Result<u64, CallError> {
        let target = self.target();
        let Some(number) = TrapNumber::from_call_target(target) else {
            return Err(FaultKind::BadCall(target).into());
        };
        let config = self.jit.code.program().config();
        let (Some(builtin), observable) = (config.builtins.get(number), config.observable) else {
            return self.trap(number);
        };
        let result = self.builtin(builtin, arguments);
        if observable {
            let heard = result.as_ref().map(|&bits| bits as i32);
            self.host.builtin(
                self.jit,
                number,
                &arguments.map(u32::cast_signed)[..builtin.arity()],
                heard,
            );
        }
        Ok(result?.into())
    }

    fn raise(&mut self, kind: u32, detail: u32) -> FaultKind {
        let is = |raise: Raise| kind == raise as u32;
        if is(Raise::OutOfFuel) {
            self.jit.set_fuel(0);
        }
        match () {
            () if is(Raise::DivisionByZero) => FaultKind::DivisionByZero,
            () if is(Raise::StackOverflow) => FaultKind::StackOverflow,
            () if is(Raise::CallDepth) => FaultKind::CallDepth,
            () if is(Raise::BadJump) => FaultKind::BadJump(detail as i32),
            () if is(Raise::OutOfBounds) => FaultKind::OutOfBounds(Address(detail)),
            () if is(Raise::OutOfFuel) => FaultKind::OutOfFuel,
            () => FaultKind::Interrupted,
        }
    }

    fn check_jump(
        &self,
        target: InstructionIndex,
        from: InstructionIndex,
        function: FunctionIndex,
    ) -> bool {
        let program = self.jit.code.program();
        let depth = |at: InstructionIndex| program.nodes()[at.index()].depth;
        let function = program.function(function);
        function.entry < target && target < function.end && depth(target) + 1 == depth(from)
    }
}

/// Declares each helper: a type for its shim to name, and its variant of [`Helper`].
macro_rules! helpers {
    ($($name:ident($paused:ident, $arguments:pat) $body:block)*) => {
        /// A function that generated code can call with the cursor and up to three words.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Helper { $($name),* }

        impl Helper {
            pub fn address(self) -> usize {
                let code: unsafe extern "C" fn() = match self {
                    Self::Resolve => sys::resolver,
                    $(#[allow(unreachable_patterns)] Self::$name => sys::shim::<$name>,)*
                };
                code as usize
            }
        }

        $(
            pub(super) struct $name;

            impl HelperFunction for $name {
                #[inline]
                #[allow(unused_mut)]
                fn run(mut $paused: Paused<'_>, $arguments: [u32; 3]) -> Result<u64, CallError> $body
            }
        )*
    };
}

helpers! {
    Resolve(paused, _) { paused.resolve() }
    Elsewhere(paused, arguments) { paused.call_elsewhere(arguments) }
    Trap(paused, [number, ..]) { paused.trap(TrapNumber(number)) }
    Memset(paused, arguments) { Ok(paused.builtin(Builtin::Memset, arguments)?.into()) }
    Memcpy(paused, arguments) { Ok(paused.builtin(Builtin::Memcpy, arguments)?.into()) }
    Strncpy(paused, arguments) { Ok(paused.builtin(Builtin::Strncpy, arguments)?.into()) }
    Poll(paused, _) {
        if paused.jit.signal().take_sample() {
            paused.host.sample(paused.jit);
        }
        Ok(paused.poll().map(|()| 0)?)
    }
    CheckJump(paused, [target, from, function]) {
        let allowed = paused.check_jump(InstructionIndex(target), InstructionIndex(from), FunctionIndex(function));
        if allowed { Ok(0) } else { Err(FaultKind::BadJump(target as i32).into()) }
    }
    Abandon(paused, [kind, detail, _]) { Err(paused.raise(kind, detail).into()) }
}

/// The address of a function `(f32, f32) -> f32` for a maths built-in.
pub(crate) fn maths_function(builtin: Builtin) -> usize {
    extern "C" fn maths<const BUILTIN: usize>(a: f32, b: f32) -> f32 {
        f32::from_bits(Builtin::ALL[BUILTIN].maths(a, b).unwrap_or_default())
    }
    let function: extern "C" fn(f32, f32) -> f32 = match builtin {
        Builtin::Sin => maths::<{ Builtin::Sin as usize }>,
        Builtin::Cos => maths::<{ Builtin::Cos as usize }>,
        Builtin::Atan2 => maths::<{ Builtin::Atan2 as usize }>,
        Builtin::Floor => maths::<{ Builtin::Floor as usize }>,
        Builtin::Ceil => maths::<{ Builtin::Ceil as usize }>,
        _ => maths::<{ Builtin::Acos as usize }>,
    };
    function as usize
}
