//! What Windows adds to a switch.
//!
//! The thread's environment block holds its stack's base (at 0x08), limit (0x10) and allocation
//! (0x1478), and Wine's list of the handlers on it (0). These *bounds* must change with the stack.
//! The engine takes its arguments in Microsoft's convention. And its `longjmp` unwinds, so the frame
//! that calls it needs an unwind table.

use qvm_jit::Stack;
use std::ptr;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};

/// Keeps the library in memory when the engine unloads it, for the reasons in `build.rs`.
pub(crate) fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    let inside = stay_loaded as *const u16;
    // SAFETY: With these flags the address is not read. It is in a loaded module, so this succeeds.
    unsafe { GetModuleHandleExW(flags, inside, &mut ptr::null_mut()) };
}

/// Windows keeps no copy of the environment that a process was started with, so none of it is trusted.
pub(crate) fn first_environment() -> Vec<(String, String)> {
    Vec::new()
}

/// What a suspended side keeps of its stack's bounds.
pub(super) fn bounds(stack: &Stack) -> [usize; 4] {
    const NO_HANDLERS: usize = usize::MAX;
    [stack.top(), stack.bottom(), stack.bottom(), NO_HANDLERS]
}

/// The steps of a switch that depend on the system. They may use `r10`.
macro_rules! system {
    // The pushes come first, as they may grow the stack and so move its limit.
    (push_bounds) => {
        "push rax; push rax; push rax; push rax
        mov r10, gs:[0x08]; mov [rsp], r10
        mov r10, gs:[0x10]; mov [rsp + 8], r10
        mov r10, gs:[0x1478]; mov [rsp + 16], r10
        mov r10, gs:[0]; mov [rsp + 24], r10"
    };
    (pop_bounds) => {
        "pop r10; mov gs:[0x08], r10
        pop r10; mov gs:[0x10], r10
        pop r10; mov gs:[0x1478], r10
        pop r10; mov gs:[0], r10"
    };
    // The engine's side is suspended at `r13`.
    (borrow_bounds) => {
        "mov r10, [r13]; mov gs:[0x08], r10
        mov r10, [r13 + 8]; mov gs:[0x10], r10
        mov r10, [r13 + 16]; mov gs:[0x1478], r10
        mov r10, [r13 + 24]; mov gs:[0], r10"
    };
    // It also notes how far the engine has grown its stack.
    (call_engine) => {
        "push r9; push r8; sub rsp, 32
        mov r9, rcx; mov r8, rdx; mov rdx, rsi; mov rcx, rdi
        call [rbx + {syscall}]
        mov r10, gs:[0x10]; mov [r13 + 8], r10"
    };
    // At that call, the stack is the engine's suspended side with the arguments below. So unwinding
    // goes on in the `vmMain` that was suspended. The 88 bytes are the bounds, a word of padding,
    // two arguments and the callee's four words.
    (start_unwind_table) => {
        ".seh_proc {this}
        .seh_pushreg rbp
        .seh_pushreg rbx
        .seh_stackalloc 88 + 8 * {stacked}
        .seh_endprologue"
    };
    (end_unwind_table) => {
        ".seh_endproc"
    };
}
