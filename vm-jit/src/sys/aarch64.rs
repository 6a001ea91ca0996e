//! The trampolines for aarch64. They do what those in `x86_64.rs` do.

use super::{Shimmed, after_shim};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use std::arch::{asm, naked_asm};

pub(crate) fn convention(isa: &dyn TargetIsa) -> CallConv {
    isa.default_call_conv()
}

/// Returns from `enter`, whose frame pointer is in `x29`.
macro_rules! leave_guest {
    () => {
        "mov sp, x29
        ldp x19, x20, [sp, 16]
        ldp x21, x22, [sp, 32]
        ldp x23, x24, [sp, 48]
        ldp x25, x26, [sp, 64]
        ldp x27, x28, [sp, 80]
        ldp d8, d9, [sp, 96]
        ldp d10, d11, [sp, 112]
        ldp d12, d13, [sp, 128]
        ldp d14, d15, [sp, 144]
        ldp x29, x30, [sp], 160
        ret"
    };
}

/// # Safety
/// `code` must be generated for the instance at `base`, and `stack` must have room for it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter(
    base: *mut u8,
    cursor: i64,
    words: *const [u32; 5],
    code: usize,
    stack: usize,
    exit: *mut usize,
) -> u32 {
    naked_asm!(
        "stp x29, x30, [sp, -160]!",
        "mov x29, sp",
        "stp x19, x20, [sp, 16]",
        "stp x21, x22, [sp, 32]",
        "stp x23, x24, [sp, 48]",
        "stp x25, x26, [sp, 64]",
        "stp x27, x28, [sp, 80]",
        "stp d8, d9, [sp, 96]",
        "stp d10, d11, [sp, 112]",
        "stp d12, d13, [sp, 128]",
        "stp d14, d15, [sp, 144]",
        "str x29, [x5]",
        "cbz x4, 2f",
        "mov sp, x4",
        "2: mov x16, x3",
        "mov x21, x0",
        "mov x0, x1",
        "ldr w5, [x2, 16]",
        "ldp w3, w4, [x2, 8]",
        "ldp w1, w2, [x2]",
        "blr x16",
        leave_guest!(),
    )
}

/// # Safety
/// The `enter` that stored `exit` must be active, and no frame since may have anything to drop.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave(exit: usize) -> ! {
    naked_asm!("mov x29, x0", leave_guest!())
}

/// # Safety
/// Only generated code and `enter` may call this.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn shim<S: Shimmed>() {
    naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "stp x4, x5, [sp, -16]!",
        "mov x4, x21",
        "mov x5, sp",
        "bl {helper}",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ret",
        helper = sym after_shim::<S>,
    )
}

#[inline]
pub(crate) fn notice_new_code() {
    // SAFETY: This only discards the instructions that have been fetched ahead.
    unsafe { asm!("isb", options(nostack, preserves_flags)) };
}

/// On Apple silicon, generated code signs a return address before it saves it.
pub(super) fn without_signature(mut return_address: usize) -> usize {
    // SAFETY: This is `xpaclri`, which changes only the link register. Older CPUs skip it.
    unsafe {
        asm!("hint #7", inout("x30") return_address, options(pure, nomem, nostack, preserves_flags));
    }
    return_address
}
