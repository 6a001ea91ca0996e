//! The switches for aarch64. They do what those in `x86_64.rs` do, with a result in `w0`, and with
//! `w1` not 0 if there is none.

use super::{Resumed, Stacks, Words};
use qvm_jit::Stack;
use qvm_runtime::direct::MAX_WORDS;
use qvm_runtime::gate::{EngineWords, Gate, ServeDirect, directly};
use std::arch::{asm, naked_asm};
use std::mem::offset_of;

const REGISTER_WORDS: usize = 8;
const SAVED_REGISTERS: usize = 20;

macro_rules! suspend {
    () => {
        "stp x29, x30, [sp, -160]!
        stp x19, x20, [sp, 16]
        stp x21, x22, [sp, 32]
        stp x23, x24, [sp, 48]
        stp x25, x26, [sp, 64]
        stp x27, x28, [sp, 80]
        stp d8, d9, [sp, 96]
        stp d10, d11, [sp, 112]
        stp d12, d13, [sp, 128]
        stp d14, d15, [sp, 144]"
    };
}

macro_rules! resume {
    () => {
        "ldp x19, x20, [sp, 16]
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
/// The stack must be unused.
pub(crate) unsafe fn prepare(stack: &Stack, main: extern "C" fn() -> !) -> usize {
    /// Goes to the function in `x19`, with a null return address to end backtraces.
    #[unsafe(naked)]
    unsafe extern "C" fn start() {
        naked_asm!("mov x30, xzr", "mov x16, x19", "br x16")
    }
    let mut frame = [0; SAVED_REGISTERS];
    frame[1] = start as *const () as usize;
    frame[2] = main as usize;
    let start = stack.top() - size_of_val(&frame);
    // SAFETY: The caller promises the stack.
    unsafe { std::ptr::with_exposed_provenance_mut::<[usize; _]>(start).write(frame) };
    start
}

/// # Safety
/// `to` must be a suspended side, and must not be resumed again from there.
#[inline]
pub(crate) unsafe fn switch(from: *mut usize, to: usize) -> Resumed {
    #[unsafe(naked)]
    unsafe extern "C" fn switch() {
        naked_asm!(
            suspend!(),
            "mov x9, sp",
            "mov sp, x1",
            "str x9, [x0]",
            "mov w1, 1",
            resume!(),
        )
    }
    let (result, has_none): (isize, usize);
    // SAFETY: The caller promises the other side, which keeps the callee-saved registers.
    unsafe {
        asm!(
            "bl {switch}",
            switch = sym switch,
            inlateout("x0") from => result,
            inlateout("x1") to => has_none,
            clobber_abi("C"),
        );
    }
    (has_none == 0).then_some(result as i32)
}

/// # Safety
/// This must be the game's side, the engine's must be suspended, and the words must be valid.
#[inline(always)]
pub(crate) unsafe fn trap<const N: usize>(stacks: *const Stacks, words: Words) -> Resumed {
    /// `x10` has the stacks, and `x11` the words that go on the stack.
    #[unsafe(naked)]
    unsafe extern "C" fn trap<const N: usize>() {
        naked_asm!(
            suspend!(),
            "mov x19, x10",
            "ldr x20, [x19, {generation}]",
            "ldr x21, [x19, {engine}]",
            "mov x9, sp",
            "mov sp, x21",
            "str x9, [x19, {game}]",
            ".if {has_stacked}",
            "ldp x9, x10, [x11, 32]",
            "stp x9, x10, [sp, -16]!",
            "ldp x9, x10, [x11, 16]",
            "stp x9, x10, [sp, -16]!",
            "ldp x9, x10, [x11]",
            "stp x9, x10, [sp, -16]!",
            ".endif",
            "ldr x9, [x19, {syscall}]",
            "blr x9",
            "ldr x9, [x19, {generation}]",
            "cmp x9, x20",
            "b.ne 2f",
            "ldr x9, [x19, {game}]",
            "str xzr, [x19, {game}]",
            "mov sp, x9",
            "mov w1, 0",
            resume!(),
            "2: mov sp, x21",
            "mov w1, 1",
            resume!(),
            engine = const offset_of!(Stacks, engine),
            game = const offset_of!(Stacks, game),
            generation = const offset_of!(Stacks, generation),
            syscall = const offset_of!(Stacks, syscall),
            has_stacked = const (N >= REGISTER_WORDS) as u8,
        )
    }
    let [number, a, b, c, d, e, f, g, stacked @ ..] = words;
    let stacked = if N < REGISTER_WORDS {
        std::ptr::null()
    } else {
        &raw const stacked
    };
    let (result, has_none): (isize, isize);
    // SAFETY: The caller promises both sides and the words. If the engine jumps away, no frame on
    // its stack since `vmMain` has anything to drop, and the game's side can still be resumed.
    unsafe {
        asm!(
            "bl {trap}",
            trap = sym trap::<N>,
            inlateout("x0") number => result,
            inlateout("x1") a => has_none,
            in("x2") b,
            in("x3") c,
            in("x4") d,
            in("x5") e,
            in("x6") f,
            in("x7") g,
            in("x10") stacks,
            in("x11") stacked,
            clobber_abi("C"),
        );
    }
    (has_none == 0).then_some(result as i32)
}

/// # Safety
/// As for [`trap`] and [`directly`]. The datum is the address of the [`Stacks`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn direct<S, C, H: ServeDirect<S, C>>(
    cursor: i64,
    frame: *const (),
    site: u64,
    words: *mut EngineWords,
    gate: *mut Gate,
    stacks: usize,
) -> i32 {
    naked_asm!(
        "stp x0, x1, [sp, -48]!",
        "stp x2, x3, [sp, 16]",
        "stp x4, x30, [sp, 32]",
        "adr x30, 3f",
        suspend!(),
        "mov x19, x5",
        "ldr x20, [x19, {generation}]",
        "ldr x21, [x19, {engine}]",
        "mov x9, sp",
        "mov sp, x21",
        "str x9, [x19, {game}]",
        "ldp x9, x10, [x3, 64]",
        "stp x9, x10, [sp, -16]!",
        "ldp x6, x7, [x3, 48]",
        "ldp x4, x5, [x3, 32]",
        "ldp x0, x1, [x3]",
        "ldp x2, x3, [x3, 16]",
        "ldr x9, [x19, {syscall}]",
        "blr x9",
        "ldr x9, [x19, {generation}]",
        "cmp x9, x20",
        "b.ne 2f",
        "ldr x9, [x19, {game}]",
        "str xzr, [x19, {game}]",
        "mov sp, x9",
        // If the engine has called meanwhile, the game now waits in a switch.
        "ldr x9, [sp, 8]",
        "adr x10, 3f",
        "cmp x9, x10",
        "b.ne 4f",
        "ldp x19, x20, [sp, 16]",
        "ldr x21, [sp, 32]",
        "ldr x30, [sp, 200]",
        "add sp, sp, 208",
        "ret",
        "4: mov w1, 0",
        resume!(),
        "2: mov sp, x21",
        "mov w1, 1",
        resume!(),
        "3: ldp x4, x30, [sp, 32]",
        "ldp x2, x3, [sp, 16]",
        "ldp x0, x1, [sp], 48",
        "b {interrupted}",
        interrupted = sym directly::<S, C, H>,
        engine = const offset_of!(Stacks, engine),
        game = const offset_of!(Stacks, game),
        generation = const offset_of!(Stacks, generation),
        syscall = const offset_of!(Stacks, syscall),
    )
}

// `direct` puts two words on the stack.
const _: () = assert!(1 + MAX_WORDS <= REGISTER_WORDS + 2);
