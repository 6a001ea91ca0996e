//! The trampolines for x86-64, in the System V convention on every system.

use super::{Shimmed, after_shim};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use std::arch::naked_asm;

/// The convention of generated code, and of all that it calls.
pub(crate) fn convention(_isa: &dyn TargetIsa) -> CallConv {
    CallConv::SystemV
}

/// Moves to the stack whose top is in `r8`, unless that is 0.
#[cfg(unix)]
macro_rules! switch_stack {
    () => {
        "test r8, r8; cmovnz rsp, r8"
    };
}

#[cfg(unix)]
macro_rules! restore_bounds {
    () => {
        ""
    };
}

/// Also saves the thread's stack base, limit and allocation, and Wine's list of handlers on the
/// stack, and sets those of the new one. The pushes come first, as they may move the old limit.
#[cfg(windows)]
macro_rules! switch_stack {
    () => {
        "push rax; push rax; push rax; push rax
        mov rax, gs:[0x08]; mov [rbp - 48], rax
        mov rax, gs:[0x10]; mov [rbp - 56], rax
        mov rax, gs:[0x1478]; mov [rbp - 64], rax
        mov rax, gs:[0]; mov [rbp - 72], rax
        test r8, r8; jz 2f
        lea rax, [r8 - 0x800000]
        mov gs:[0x08], r8; mov gs:[0x10], rax; mov gs:[0x1478], rax
        mov qword ptr gs:[0], -1
        mov rsp, r8
        2:"
    };
}

#[cfg(windows)]
const _: () = assert!(super::STACK_BYTES == 0x800000);

#[cfg(windows)]
macro_rules! restore_bounds {
    () => {
        "mov rcx, [rbp - 48]; mov gs:[0x08], rcx
        mov rcx, [rbp - 56]; mov gs:[0x10], rcx
        mov rcx, [rbp - 64]; mov gs:[0x1478], rcx
        mov rcx, [rbp - 72]; mov gs:[0], rcx"
    };
}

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
/// `code` must be generated for the instance at `base`, and `stack` must be 0 or the top of an
/// unused [`Stack`](super::Stack). The stack must have room for the code.
#[unsafe(naked)]
pub(crate) unsafe extern "sysv64" fn enter(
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
        switch_stack!(),
        "mov rax, rcx; mov r15, rdi; mov rdi, rsi",
        "mov r9d, [rdx + 16]; mov r8d, [rdx + 12]; mov ecx, [rdx + 8]",
        "mov esi, [rdx]; mov edx, [rdx + 4]",
        "call rax",
        restore_bounds!(),
        leave_guest!(),
    )
}

/// Returns from the `enter` that stored `exit`.
///
/// # Safety
/// That call must be active, and no frame since may have anything to drop.
#[unsafe(naked)]
pub(crate) unsafe extern "sysv64" fn leave(exit: usize) -> ! {
    naked_asm!("mov rbp, rdi", restore_bounds!(), leave_guest!())
}

/// # Safety
/// Only generated code and `enter` may call this.
#[unsafe(naked)]
pub(crate) unsafe extern "sysv64" fn shim<S: Shimmed>() {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push r9; push r8",
        "mov r8, r15; mov r9, rsp",
        "call {helper}",
        "leave; ret",
        helper = sym after_shim::<S>,
    )
}

/// Makes code that another thread has published safe to run on this one.
#[inline]
pub(crate) fn notice_new_code() {}

/// No return address is signed here.
pub(super) fn without_signature(return_address: usize) -> usize {
    return_address
}
