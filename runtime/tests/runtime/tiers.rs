//! Interpreting first, and compiling what is hot.

#![cfg(feature = "jit")]

use crate::support::{assemble, instance, into_fault, lazy, modules, traps};
use qvm_runtime::{
    Backend, Caller, Compilation, Config, FaultKind, Instance, InstructionIndex, Listing, Module,
    TrapNumber, TrapTable,
};
use std::time::{Duration, Instant};

fn tiered() -> Config {
    Config::new().verify_code(true)
}

#[test]
fn the_default_is_tiered() {
    assert_eq!(Compilation::default().to_string(), "tiered");
}

#[test]
fn code_that_runs_little_is_never_compiled() {
    let file = assemble("ENTER 8|CONST f|CALL|LEAVE 8|f: ENTER 8|CONST 7|LEAVE 8");
    let mut instance = instance(&file, &tiered());
    for _ in 0..16 {
        assert_eq!(instance.call(0, &[]).unwrap(), 7);
    }
    assert_eq!(instance.module().compiled_functions(), 0);
}

#[test]
fn a_hot_function_is_compiled_and_its_cold_callee_is_not() {
    let file = assemble(
        "ENTER 8|LOCAL 16|LOAD4|PUSH|EQ done|CONST cold|CALL|LEAVE 8|done: CONST 1|LEAVE 8
         cold: ENTER 8|CONST 2|LEAVE 8",
    );
    let mut instance = instance(&file, &tiered());
    while instance.module().compiled_functions() == 0 {
        assert_eq!(instance.call(0, &[]).unwrap(), 1);
    }
    assert_eq!(instance.call(1, &[]).unwrap(), 2);
    assert_eq!(instance.module().compiled_functions(), 1);
}

#[test]
fn a_running_loop_gets_code_and_keeps_its_variables() {
    // Counts its turns in a private local, until the trap has seen code for a while.
    let file = assemble(
        "ENTER 12|again: LOCAL 8|LOCAL 8|LOAD4|CONST 1|ADD|STORE4
         CONST trap(9)|CALL|PUSH|NE again|LOCAL 8|LOAD4|LEAVE 12",
    );
    let module = Module::with_config(&file, &tiered()).unwrap();
    let watched = module.clone();
    let mut table = TrapTable::new();
    table.bind(
        TrapNumber(9),
        "more",
        move |caller: &mut Caller<[i32; 2]>| {
            let [turns, turns_with_code] = caller.state_mut();
            *turns += 1;
            *turns_with_code += watched.compiled_functions() as i32;
            Ok(*turns_with_code < 10_000)
        },
    );
    let mut instance = Instance::new(&module, &table, [0; 2]).unwrap();
    assert_eq!(instance.call(0, &[]).unwrap(), instance.state()[0]);
}

#[test]
fn conformance_modules_agree_wherever_the_tiers_change() {
    for name in ["calls", "flow", "switches", "frame_params", "frame_escape"] {
        let read = |suffix| std::fs::read(modules().join(format!("conformance/{name}.{suffix}")));
        let (file, expected) = (read("v2.qvm").unwrap(), read("expected").unwrap());
        let fuel_left = |config: Config| {
            let mut instance = instance(&file, &config.fuel(true));
            instance.call(0, &[]).unwrap();
            assert!(*instance.state() == expected, "{name}");
            (instance.fuel(), instance.memory_hash())
        };
        let interpreted = fuel_left(lazy(Backend::Interp));
        for seed in 0..3 {
            assert_eq!(fuel_left(tiered().random_tiers(seed)), interpreted);
        }
    }
}

#[test]
fn recursion_may_go_deeper_than_the_native_stack() {
    const DEPTH: i32 = 500_000;
    let file = assemble(
        "ENTER 12|LOCAL 20|LOAD4|PUSH|EQ done|LOCAL 20|LOAD4|CONST 1|SUB|ARG 8
         CONST 0|CALL|CONST 2|ADD|LEAVE 12|done: PUSH|LEAVE 12|.bss|.zero 9000000",
    );
    let mut limits = qvm_runtime::Limits::default();
    limits.call_depth = DEPTH as u32 + 1;
    for config in [lazy(Backend::Jit), tiered()] {
        let mut instance = instance(&file, &config.limits(limits));
        assert_eq!(instance.call(DEPTH, &[]).unwrap(), 2 * DEPTH);
        let fault = into_fault(instance.call(DEPTH + 1, &[]).unwrap_err());
        assert_eq!(*fault.kind(), FaultKind::CallDepth);
        assert_eq!(fault.backtrace().frames().len(), DEPTH as usize + 2);
    }
}

#[test]
fn a_timeout_does_not_wait_for_the_compiler() {
    let work = "LOCAL 8|LOCAL 8|LOAD4|CONST 3|MULI|STORE4|".repeat(20_000);
    let file = assemble(&format!("ENTER 12|again: {work}CONST again|JUMP"));
    let module = Module::with_config(&file, &tiered().interruptible(true)).unwrap();
    let mut instance = Instance::new(&module, &traps(), Vec::new()).unwrap();
    instance
        .set_timeout(Some(Duration::from_millis(1)))
        .unwrap();
    let fault = into_fault(instance.call(0, &[]).unwrap_err());
    assert_eq!(*fault.kind(), FaultKind::Interrupted);
    assert_eq!(module.compiled_functions(), 0);
}

#[test]
fn a_long_function_that_does_little_in_each_of_many_calls_is_compiled() {
    let unused = "CONST 64 | CONST 1 | STORE4 |".repeat(1000);
    let file = assemble(&format!(
        "ENTER 8 | LOCAL 16 | LOAD4 | CONST 0 | EQ out | {unused} out: PUSH | LEAVE 8"
    ));
    let mut instance = instance(&file, &Config::new());
    let started = Instant::now();
    for _ in 0..33 {
        instance.call(0, &[]).unwrap();
    }
    while instance.module().compiled_functions() == 0 {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "nothing is compiled"
        );
        std::thread::yield_now();
    }
}

#[test]
fn a_function_that_has_reached_what_was_left_out_is_next_compiled_whole() {
    let long = "CONST 64 | CONST 64 | LOAD4 | CONST 1 | ADD | STORE4 |".repeat(40);
    let arm = |n| format!("LOCAL 16 | LOAD4 | CONST {n} | NE not{n} | {long} not{n}: ");
    let arms = String::from_iter((1..=24).map(arm));
    let file = assemble(&format!("ENTER 8 | {arms} PUSH | LEAVE 8"));
    let mut first = instance(&file, &Config::new());
    first.call(0, &[]).unwrap();
    let module = first.module();
    module.compile_all().unwrap();
    let omissions = || {
        let listing = module.listing(InstructionIndex(0), Listing::Ir);
        listing.unwrap().matches("resume").count()
    };
    assert_eq!(omissions(), 24);
    let mut second = Instance::new(module, &traps(), Vec::new()).unwrap();
    second.call(1, &[]).unwrap();
    assert_eq!(omissions(), 0);
}
