//! The trampolines for x86-64, in the System V convention.

use crate::runtime::helpers::{self, HelperFunction};
use std::arch::naked_asm;

/// Returns from `enter`, whose frame pointer is in `rbp`.
macro_rules! leave_guest {
    () => {
        "lea rsp, [rbp - 40]; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
    };
}

/// Calls `code(cursor, words...)` with `base` in the pinned register, on `stack` unless that is 0,
/// after storing its own frame pointer in `exit`.
///
/// # Safety
/// `code` must be generated for the instance at `base`, and `stack` must have room for it.
#[unsafe(naked)]
pub(in crate::runtime) unsafe extern "C" fn enter(
    base: *mut u8,
    cursor: i64,
    words: *const [u32; 5],
    code: usize,
    stack: usize,
    exit: *mut usize,
) -> u32 {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov [r9], rbp",
        "test r8, r8; cmovnz rsp, r8",
        "mov rax, rcx; mov r15, rdi; mov rdi, rsi",
        "mov r9d, [rdx + 16]; mov r8d, [rdx + 12]; mov ecx, [rdx + 8]",
        "mov esi, [rdx]; mov edx, [rdx + 4]",
        "call rax",
        leave_guest!(),
    )
}

/// Returns from the `enter` that stored `exit`.
///
/// # Safety
/// That call must be active, and no frame since may have anything to drop.
#[unsafe(naked)]
pub(in crate::runtime) unsafe extern "C" fn leave(exit: usize) -> ! {
    naked_asm!("mov rbp, rdi", leave_guest!())
}

/// # Safety
/// Only generated code and `enter` may call this.
#[unsafe(naked)]
pub(in crate::runtime) unsafe extern "C" fn shim<H: HelperFunction>() {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push r9; push r8",
        "mov r8, r15; mov r9, rsp",
        "call {helper}",
        "leave; ret",
        helper = sym helpers::entry::<H>,
    )
}

/// Makes code that another thread has published safe to run on this one.
#[inline]
pub(in crate::runtime) fn notice_new_code() {}
