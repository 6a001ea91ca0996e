//! Hosts that have left the default floating-point mode.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use crate::support::{assemble, configs, lazy};
use qvm_runtime::{Backend, Caller, Compilation, Config, Instance, Module, TrapNumber, TrapTable};
use std::arch::asm;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[cfg(target_arch = "x86_64")]
mod mode {
    use super::asm;

    pub const DEFAULT: u32 = 0x1f80;
    pub const FLUSHING: u32 = DEFAULT | 0x8040;
    pub const TRUNCATING: u32 = DEFAULT | 0x6000;
    /// Every exception is unmasked.
    pub const TRAPPING: u32 = 0;

    pub fn get() -> u32 {
        let mut bits = 0u32;
        // SAFETY: It writes only that word.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits) };
        bits & !0x3f
    }

    pub fn set(bits: u32) {
        // SAFETY: The tests themselves do no arithmetic on floats.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits) };
    }
}

#[cfg(target_arch = "aarch64")]
mod mode {
    use super::asm;

    pub const DEFAULT: u32 = 0;
    pub const FLUSHING: u32 = 1 << 24;
    pub const TRUNCATING: u32 = 3 << 22;
    /// Few CPUs can trap, and the others ignore those bits. This is both of the above.
    pub const TRAPPING: u32 = FLUSHING | TRUNCATING;

    pub fn get() -> u32 {
        let bits: u64;
        // SAFETY: It only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits) };
        bits as u32
    }

    pub fn set(bits: u32) {
        // SAFETY: The tests themselves do no arithmetic on floats.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(bits)) };
    }
}

/// Adds the bits of a subnormal product and a rounded quotient, both of constants and of globals.
const SUMS: &str =
    "CONST 0x00800000|CONST 0x3f000000|MULF|CONST 0x3f800000|CONST 0x40400000|DIVF|ADD
    CONST tiny|LOAD4|CONST 0x3f000000|MULF|ADD|CONST one|LOAD4|CONST 0x40400000|DIVF|ADD";
const SUM: i32 = 2 * (0x0040_0000 + 0x3eaa_aaab);

/// Works out the sums after trap 9, which gets the command.
fn file() -> Vec<u8> {
    assemble(&format!(
        "ENTER 12|LOCAL 20|LOAD4|ARG 8|CONST trap(9)|CALL|POP|{SUMS}|LEAVE 12
         .data|.word 0|tiny: .word 0x00800000|one: .word 0x3f800000"
    ))
}

const NOTE: i32 = 0;
const TRUNCATE_AND_REENTER: i32 = 1;
const PANIC: i32 = 2;
const REENTER_FLUSHING: i32 = 3;

/// Its state is the mode that the latest trap ran in.
fn instance(config: &Config) -> Instance<u32> {
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(9),
        "host",
        |caller: &mut Caller<u32>, command: i32| {
            match command {
                TRUNCATE_AND_REENTER => {
                    mode::set(mode::TRUNCATING);
                    assert_eq!(caller.call(NOTE, &[])?, SUM);
                }
                REENTER_FLUSHING => {
                    mode::set(mode::FLUSHING);
                    assert_eq!(caller.call(NOTE, &[])?, SUM);
                    mode::set(mode::DEFAULT);
                }
                PANIC => std::panic::resume_unwind(Box::new(())),
                _ => *caller.state_mut() = mode::get(),
            }
            Ok(0)
        },
    );
    let module = Module::with_config(&file(), config).unwrap();
    Instance::new(&module, &table, 0).unwrap()
}

#[test]
fn the_guest_runs_in_the_default_mode_and_traps_in_the_hosts() {
    let compiled = Compilation::ALL
        .iter()
        .map(|&when| lazy(Backend::Jit).compilation(when));
    for config in configs().chain(compiled) {
        for own in [mode::FLUSHING, mode::TRUNCATING, mode::TRAPPING] {
            mode::set(own);
            let mut instance = instance(&config);
            let result = instance.call(NOTE, &[]);
            let after = mode::get();
            mode::set(mode::DEFAULT);
            assert_eq!((result.unwrap(), *instance.state(), after), (SUM, own, own));
        }
    }
}

#[test]
fn a_trap_may_change_the_hosts_mode() {
    for config in configs() {
        let mut instance = instance(&config);
        mode::set(mode::FLUSHING);
        assert_eq!(instance.call(TRUNCATE_AND_REENTER, &[]).unwrap(), SUM);
        assert_eq!([*instance.state(), mode::get()], [mode::TRUNCATING; 2]);

        mode::set(mode::DEFAULT);
        assert_eq!(instance.call(REENTER_FLUSHING, &[]).unwrap(), SUM);
        assert_eq!(*instance.state(), mode::FLUSHING);
    }
}

#[test]
fn a_panic_leaves_the_host_in_its_own_mode() {
    for config in configs() {
        let mut instance = instance(&config);
        mode::set(mode::FLUSHING);
        let outcome = catch_unwind(AssertUnwindSafe(|| instance.call(PANIC, &[])));
        assert!(outcome.is_err());
        assert_eq!(mode::get(), mode::FLUSHING);
    }
}

#[test]
#[cfg(feature = "jit")]
fn the_compilers_thread_folds_constants_in_the_default_mode() {
    mode::set(mode::FLUSHING | mode::TRUNCATING);
    let mut instance = instance(&Config::new());
    while instance.module().compiled_functions() == 0 {
        assert_eq!(instance.call(NOTE, &[]).unwrap(), SUM);
    }
    for _ in 0..10_000 {
        assert_eq!(instance.call(NOTE, &[]).unwrap(), SUM);
    }
}
