//! The way from a helper's shim to its method.

use super::helpers::{Answer, Paused};
use super::machine::Entry;
use super::words::{Parameter, Words};
use crate::helper::{Helper, Passed, Raise, with_helpers};
use crate::layout::{Context, Cursor, TrapSite};
use crate::sys::{self, ShimFrame, Shimmed};
use qvm_core::gate::{Pause, TrapFailure};
use qvm_core::{Address, FunctionIndex, InstructionIndex, with_code_convention};

/// A helper, as a type for its shim to name.
trait HelperFunction {
    /// Which helper it is.
    const HELPER: Helper;

    fn run(paused: &mut Paused<'_>, words: &mut Words) -> Answer;
}

macro_rules! define_shims {
    ($($(#[$doc:meta])* $name:ident = $method:ident($($parameter:ident: $type:ty),*);)*) => {
        /// Where generated code calls a helper.
        pub(super) fn address_of(helper: Helper) -> usize {
            let code: with_code_convention!(unsafe fn()) = match helper {
                $(Helper::$name => sys::shim::<$name>,)*
            };
            code as usize
        }

        $(
            struct $name;

            impl HelperFunction for $name {
                const HELPER: Helper = Helper::$name;

                #[inline(always)]
                #[allow(unused_variables, reason = "some helpers take no words")]
                fn run(paused: &mut Paused<'_>, words: &mut Words) -> Answer {
                    $(let $parameter = <$type>::read(words);)*
                    paused.$method($($parameter),*)
                }
            }
        )*
    };
}
with_helpers!(define_shims);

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
    let (gate, mut paused, [fourth, fifth]) = unsafe {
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
            let function = (*(*gate).link().functions()).by_number[number.index()];
            let Pause {
                cursor,
                frame,
                site,
            } = (*gate).pause;
            let result = function(cursor, frame, site, number, gate, second.cast_signed());
            return result.cast_unsigned();
        }
    }
    let mut words = Words::new([first, second, third, fourth as u32, fifth as u32]);
    match TrapFailure::catch(move || H::run(&mut paused, &mut words)) {
        Ok(result) => result,
        // SAFETY: The entry is still live, the helper's borrows have ended, and once the failure
        // has moved this frame has nothing to drop.
        Err(failure) => unsafe {
            (*gate).failure = Some(failure);
            Entry::leave(gate)
        },
    }
}
