//! All that depends on the CPU or the system: stacks, executable pages, and the ways into and out
//! of generated code.
//!
//! Generated code calls a helper through a shim, which gives the helper its own frame. A helper or
//! a trap that fails returns straight from `enter`, once it has nothing left to drop. Nothing
//! unwinds through generated code, so it has no unwind tables.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
#[cfg_attr(
    all(target_os = "macos", target_arch = "aarch64"),
    path = "apple_arena.rs"
)]
mod arena;
mod lending;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub(crate) use arch::{convention, enter, leave, notice_new_code, shim};
pub(crate) use arena::Arena;
pub(crate) use lending::stack_pointer;
pub use os::Stack;
pub(crate) use os::perf_map_path;

use crate::layout::Cursor;
use qvm_core::{Builtin, with_code_convention};

/// The usable size of every [`Stack`].
const STACK_BYTES: usize = 8 << 20;

/// What both CPUs keep at the frame pointer.
#[repr(C)]
pub(crate) struct FrameRecord {
    pub caller: *const FrameRecord,
    /// It may be signed.
    link: usize,
}

impl FrameRecord {
    pub fn return_address(&self) -> usize {
        arch::without_signature(self.link)
    }
}

/// A shim's frame.
#[repr(C)]
pub(crate) struct ShimFrame {
    /// The last two argument registers, which the helper needs for other things.
    pub spilled: [u64; 2],
    pub record: FrameRecord,
}

/// What a shim calls.
pub(crate) trait Shimmed {
    /// # Safety
    /// Only a shim may call this, for generated code that runs on the memory at `base`.
    unsafe fn call(cursor: Cursor, words: [u32; 3], base: *mut u8, frame: *const ShimFrame) -> u32;
}

with_code_convention!(
    unsafe fn after_shim<S: Shimmed>(
        cursor: Cursor,
        first: u32,
        second: u32,
        third: u32,
        base: *mut u8,
        frame: *const ShimFrame,
    ) -> u32 {
        // SAFETY: Only the shim names this function.
        unsafe { S::call(cursor, [first, second, third], base, frame) }
    }
);

with_code_convention!(
    unsafe fn maths<const BUILTIN: usize>(a: f32, b: f32) -> f32 {
        f32::from_bits(Builtin::ALL[BUILTIN].maths(a, b).unwrap_or_default())
    }
);

/// The address of a function `(f32, f32) -> f32` for a maths built-in.
pub(crate) fn maths_function(builtin: Builtin) -> usize {
    let function: with_code_convention!(unsafe fn(f32, f32) -> f32) = match builtin {
        Builtin::Sin => maths::<{ Builtin::Sin as usize }>,
        Builtin::Cos => maths::<{ Builtin::Cos as usize }>,
        Builtin::Atan2 => maths::<{ Builtin::Atan2 as usize }>,
        Builtin::Floor => maths::<{ Builtin::Floor as usize }>,
        Builtin::Ceil => maths::<{ Builtin::Ceil as usize }>,
        _ => maths::<{ Builtin::Acos as usize }>,
    };
    function as usize
}
