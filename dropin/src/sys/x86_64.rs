//! The switches for x86-64, in the System V convention on every system. A side is resumed with a
//! result in `eax`, and with `edx` not 0 if there is none.

use super::{Resumed, Stacks, Words, os};
use qvm_jit::Stack;
use qvm_runtime::direct::MAX_WORDS;
use qvm_runtime::gate::{EngineWords, Gate, ServeDirect, directly};
use std::arch::{asm, naked_asm};
use std::mem::offset_of;

const REGISTER_WORDS: usize = 6;

/// The compiler saves the other callee-saved registers, which most callers have to do anyway.
macro_rules! suspend {
    () => {
        concat!("push rbp; push rbx\n", system!(push_bounds))
    };
}

macro_rules! resume {
    () => {
        concat!(system!(pop_bounds), "\npop rbx; pop rbp; ret")
    };
}

/// A suspended side that has yet to start.
#[repr(C)]
struct FirstFrame<Bounds> {
    bounds: Bounds,
    saved_registers: [usize; 2],
    resumes_at: extern "C" fn() -> !,
    /// A null return address ends backtraces. On Windows a function may write the words above it.
    caller: [usize; 5],
}

/// Makes a stack a suspended side that will call `main`.
///
/// # Safety
/// The stack must be unused.
pub(crate) unsafe fn prepare(stack: &Stack, main: extern "C" fn() -> !) -> usize {
    let frame = FirstFrame {
        bounds: os::bounds(stack),
        saved_registers: [0; _],
        resumes_at: main,
        caller: [0; _],
    };
    let start = stack.top() - size_of_val(&frame);
    // SAFETY: The caller promises the stack.
    unsafe { std::ptr::with_exposed_provenance_mut::<FirstFrame<_>>(start).write(frame) };
    start
}

/// Suspends this side into `from`, and resumes the one at `to`.
///
/// # Safety
/// `to` must be a suspended side, and must not be resumed again from there.
#[inline]
pub(crate) unsafe fn switch(from: *mut usize, to: usize) -> Resumed {
    #[unsafe(naked)]
    unsafe extern "sysv64" fn switch() {
        naked_asm!(
            suspend!(),
            "mov rax, rsp; mov rsp, rsi; mov [rdi], rax",
            "mov edx, 1",
            resume!(),
        )
    }
    let (result, has_none): (i32, u32);
    // SAFETY: The caller promises the other side, which keeps `rbx` and `rbp`.
    unsafe {
        asm!(
            "call {switch}",
            switch = sym switch,
            in("rdi") from,
            in("rsi") to,
            lateout("eax") result,
            lateout("edx") has_none,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
    (has_none == 0).then_some(result)
}

/// Has the engine serve a trap of `N` arguments, on its own stack.
///
/// # Safety
/// This must be the game's side, the engine's must be suspended, and the words must be valid.
#[inline(always)]
pub(crate) unsafe fn trap<const N: usize>(stacks: *const Stacks, words: Words) -> Resumed {
    /// `rax` has the stacks, and `r11` the words that go on the stack.
    #[unsafe(naked)]
    unsafe extern "sysv64" fn trap<const N: usize>() {
        naked_asm!(
            system!(start_unwind_table),
            suspend!(),
            "mov rbx, rax; mov r12, [rbx + {generation}]; mov r13, [rbx + {engine}]",
            "mov rax, rsp; lea rsp, [r13 - 8]; mov [rbx + {game}], rax",
            system!(borrow_bounds),
            ".set qvm_word, {stacked}",
            ".rept {stacked}",
            ".set qvm_word, qvm_word - 1",
            "push qword ptr [r11 + 8 * qvm_word]",
            ".endr",
            system!(call_engine),
            "cmp r12, [rbx + {generation}]; jne 2f",
            "mov rcx, [rbx + {game}]; xor edx, edx; mov [rbx + {game}], rdx; mov rsp, rcx",
            resume!(),
            "2: mov rsp, r13; mov edx, 1",
            resume!(),
            system!(end_unwind_table),
            this = sym trap::<N>,
            engine = const offset_of!(Stacks, engine),
            game = const offset_of!(Stacks, game),
            generation = const offset_of!(Stacks, generation),
            syscall = const offset_of!(Stacks, syscall),
            stacked = const (1 + N).saturating_sub(REGISTER_WORDS).next_multiple_of(2),
        )
    }
    let [number, first, second, third, fourth, fifth, stacked @ ..] = words;
    let stacked = if N < REGISTER_WORDS {
        std::ptr::null()
    } else {
        &raw const stacked
    };
    let (result, has_none): (i32, u32);
    // SAFETY: The caller promises both sides and the words. If the engine jumps away, no frame on
    // its stack since `vmMain` has anything to drop, and the game's side can still be resumed.
    unsafe {
        asm!(
            "call {trap}",
            trap = sym trap::<N>,
            in("rdi") number,
            in("rsi") first,
            in("rdx") second,
            in("rcx") third,
            in("r8") fourth,
            in("r9") fifth,
            in("rax") stacks,
            in("r11") stacked,
            lateout("eax") result,
            lateout("edx") has_none,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
    (has_none == 0).then_some(result)
}

/// A [`DirectFunction`](qvm_runtime::gate::DirectFunction) that has the engine serve the call, on
/// its own stack. If the game is resumed by a [`switch`], it goes on in [`directly`].
///
/// # Safety
/// As for [`trap`] and `directly`. The datum is the address of the [`Stacks`].
#[unsafe(naked)]
pub(crate) unsafe extern "sysv64" fn direct<S, C, H: ServeDirect<S, C>>(
    cursor: i64,
    frame: *const (),
    site: u64,
    words: *mut EngineWords,
    gate: *mut Gate,
    stacks: usize,
) -> i32 {
    naked_asm!(
        system!(start_unwind_table),
        "push r15; push r14; push r13; push r12",
        "push rdi; push rsi; push rdx; push rcx; push r8",
        "lea rax, [rip + 3f]; push rax",
        suspend!(),
        "mov rbx, r9; mov r11, rcx; mov r12, [rbx + {generation}]; mov r13, [rbx + {engine}]",
        "mov rax, rsp; lea rsp, [r13 - 8]; mov [rbx + {game}], rax",
        system!(borrow_bounds),
        ".set qvm_word, {stacked}",
        ".rept {stacked}",
        ".set qvm_word, qvm_word - 1",
        "push qword ptr [r11 + 48 + 8 * qvm_word]",
        ".endr",
        "mov rdi, [r11]; mov rsi, [r11 + 8]; mov rdx, [r11 + 16]",
        "mov rcx, [r11 + 24]; mov r8, [r11 + 32]; mov r9, [r11 + 40]",
        system!(call_engine),
        "cmp r12, [rbx + {generation}]; jne 2f",
        "mov rcx, [rbx + {game}]; mov qword ptr [rbx + {game}], 0; mov rsp, rcx",
        system!(pop_bounds),
        // If the engine has called meanwhile, the game now waits in a switch.
        "pop rbx; pop rbp; lea rcx, [rip + 3f]; cmp rcx, [rsp]; jne 4f",
        "mov r12, [rsp + 48]; mov r13, [rsp + 56]; add rsp, 80",
        "4: xor edx, edx; ret",
        "2: mov rsp, r13; mov edx, 1",
        resume!(),
        "3: pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
        "pop r12; pop r13; pop r14; pop r15",
        "jmp {interrupted}",
        system!(end_unwind_table),
        this = sym direct::<S, C, H>,
        interrupted = sym directly::<S, C, H>,
        engine = const offset_of!(Stacks, engine),
        game = const offset_of!(Stacks, game),
        generation = const offset_of!(Stacks, generation),
        syscall = const offset_of!(Stacks, syscall),
        stacked = const (1 + MAX_WORDS - REGISTER_WORDS).next_multiple_of(2),
    )
}
