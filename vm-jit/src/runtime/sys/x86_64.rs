//! The trampolines for x86-64, in the System V convention.

use crate::runtime::helpers::{self, HelperFunction};
use std::arch::naked_asm;

/// Returns from `enter`, whose frame pointer is in `rbp`.
macro_rules! leave_guest {
    () => {
        "lea rsp, [rbp - 40]; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
    };
}

/// Calls `code(cursor, arguments...)` with `base` in the pinned register, on `stack` unless that is
/// 0, after storing its own frame pointer in `exit`.
///
/// # Safety
/// `code` must be generated for the instance at `base`, and `stack` must have room for it.
#[unsafe(naked)]
pub(in crate::runtime) unsafe extern "C" fn enter(
    base: *mut u8,
    cursor: i64,
    arguments: *const i32,
    code: usize,
    stack: usize,
    exit: *mut usize,
) -> i32 {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov [r9], rbp",
        "test r8, r8; cmovnz rsp, r8",
        "mov rax, rcx; mov r15, rdi; mov rdi, rsi",
        "mov r8d, [rdx + 12]; mov ecx, [rdx + 8]; mov esi, [rdx]; mov edx, [rdx + 4]",
        "call rax",
        leave_guest!(),
    )
}

/// # Safety
/// Only generated code may call this.
#[unsafe(naked)]
pub(in crate::runtime) unsafe extern "C" fn shim<H: HelperFunction>() {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "mov r8, r15; mov r9, rbp",
        "call {helper}",
        "test rdx, rdx; jnz 2f",
        "pop rbp; ret",
        "2: mov rbp, rdx",
        leave_guest!(),
        helper = sym helpers::entry::<H>,
    )
}

/// Stands in for any function: finds the real one and jumps to it.
///
/// # Safety
/// Only generated code and `enter` may call this.
#[unsafe(naked)]
pub(in crate::runtime) unsafe extern "C" fn resolver() {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push rdi; push rsi; push rdx; push rcx; push r8; push r9",
        "mov r8, r15; mov r9, rbp",
        "call {helper}",
        "test rdx, rdx; jnz 2f",
        "pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi; pop rbp",

        "jmp rax",

        "2: mov rbp, rdx",
        leave_guest!(),
        helper = sym helpers::entry::<helpers::Resolve>,
    )
}
