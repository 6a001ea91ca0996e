//! Faults that users met in other QVM runtimes. Each test names its report.

use crate::support::{assemble, configs, instance, into_fault, run, run_with};
use qvm_runtime::{
    Address, Bounds, Caller, FaultKind, Instance, Module, NanBranches, TrapNumber, TrapTable,
};

fn taken(operands: &str, branch: &str) -> String {
    format!("ENTER 12 | {operands} | {branch} yes | CONST 0 | LEAVE 12 | yes: CONST 1 | LEAVE 12")
}

/// ioquake/ioq3 570
#[test]
fn the_root_of_minus_one_equals_zero_only_under_legacy_branches() {
    let source = taken(
        "CONST -1.0 | ARG 8 | CONST trap(106) | CALL | CONST 0",
        "EQF",
    );
    assert_eq!(run(&source, &[]), Ok(0));
    assert_eq!(
        run_with(&source, &[], |config| config
            .nan_branches(NanBranches::LegacyX86)),
        Ok(1)
    );
}

/// ec-/Quake3e 111 and 413
#[test]
fn float_branches_on_nan() {
    let (nan, one) = (f32::NAN.to_bits() as i32, 1f32.to_bits() as i32);
    for (branch, ieee, legacy) in [
        ("EQF", 0, 1),
        ("NEF", 1, 0),
        ("LTF", 0, 1),
        ("LEF", 0, 1),
        ("GTF", 0, 0),
        ("GEF", 0, 0),
    ] {
        let source = taken("LOCAL 20 | LOAD4 | LOCAL 24 | LOAD4", branch);
        for operands in [[nan, one], [one, nan], [nan, nan]] {
            assert_eq!(run(&source, &operands), Ok(ieee), "{branch}");
            let old = run_with(&source, &operands, |config| {
                config.nan_branches(NanBranches::LegacyX86)
            });
            assert_eq!(old, Ok(legacy), "{branch}");
        }
    }
}

/// ec-/Quake3e 411
#[test]
fn a_byte_loaded_straight_back_is_not_signed() {
    for address in ["CONST 8", "LOCAL 8", "LOCAL 20 | LOAD4"] {
        for byte in ["CONST 0x80", "CONST -128", "LOCAL 24 | LOAD4 | SEX8"] {
            let source =
                format!("ENTER 12 | {address} | {byte} | STORE1 | {address} | LOAD1 | LEAVE 12");
            assert_eq!(run(&source, &[8, 0x180]), Ok(128));
        }
    }
}

/// ec-/Quake3e 395
#[test]
fn address_arithmetic_wraps() {
    let source = "ENTER 8 | CONST 0xDB9D | CONST 77 | STORE4 | LOCAL 16 | LOAD4 | CONST 0xDB9E | ADD | LOAD4 | LEAVE 8";
    assert_eq!(run(source, &[-1]), Ok(77));
}

/// ec-/Quake3e 397
#[test]
fn and_with_a_negative_constant() {
    assert_eq!(
        run(
            "ENTER 8 | LOCAL 16 | LOAD4 | CONST -4 | BAND | LEAVE 8",
            &[0x1234_5677]
        ),
        Ok(0x1234_5674)
    );
}

/// ec-/Quake3e 387
#[test]
fn a_branch_over_a_mebibyte_of_native_code() {
    // Each copy is a guard and eight vector loads and stores: over 100 bytes on either CPU.
    let copies = "CONST 0 | LOAD4 | CONST 256 | BLOCK_COPY 128 |".repeat(11_000);
    let source = format!(
        "ENTER 8 | LOCAL 16 | LOAD4 | PUSH | EQ far | {copies} CONST 1 | LEAVE 8 | far: CONST 2 | LEAVE 8"
    );
    let file = assemble(&source);
    for config in configs().step_by(2) {
        let mut instance = instance(&file, &config.verify_code(false));
        assert_eq!(
            [0, 1].map(|command| instance.call(command, &[]).unwrap()),
            [2, 1]
        );
    }
}

/// FrozenSand/UrbanTerror4 399
#[test]
fn an_unaligned_word_stays_where_it_is() {
    let source =
        "ENTER 8 | CONST 1 | CONST 0x11223344 | STORE4 | LOCAL 16 | LOAD4 | LOAD4 | LEAVE 8";
    assert_eq!(run(source, &[1]), Ok(0x1122_3344));
    assert_eq!(run(source, &[0]), Ok(0x2233_4400));
}

/// FrozenSand/UrbanTerror4 459
#[test]
fn a_store_far_outside_memory_is_masked() {
    for address in ["CONST 0x7fff0010", "LOCAL 16 | LOAD4", "LOCAL 0x7ffe0054"] {
        let source = format!("ENTER 8 | {address} | CONST 5 | STORE4 | CONST 16 | LOAD4 | LEAVE 8");
        assert_eq!(run(&source, &[0x7fff_0010]), Ok(5));
        let strict = run_with(&source, &[0x7fff_0010], |config| {
            config.bounds(Bounds::Fault)
        });
        assert_eq!(
            strict.unwrap_err().kind(),
            &FaultKind::OutOfBounds(Address(0x7fff_0010))
        );
    }
}

/// ioquake/ioq3 278
#[test]
fn junk_in_the_jump_target_list_is_ignored() {
    let source = ".version 2 | ENTER 8 | CONST a | JUMP | a: CONST 3 | LEAVE 8 | .targets | .word 1, 1, -5, 99999, 0";
    assert_eq!(run(source, &[]), Ok(3));
}

/// ec-/Quake3e 106
#[test]
fn the_stack_may_use_the_rounding_slack() {
    let source = "f: ENTER 1024 | LOCAL 1032 | LOAD4 | PUSH | EQ done | LOCAL 1032 | LOAD4 | CONST 1 | SUB | ARG 8
                  CONST f | CALL | LEAVE 1024 | done: CONST 1 | LEAVE 1024 | .bss | .zero 70000";
    assert_eq!(run(source, &[100]), Ok(1));
    assert_eq!(
        run(source, &[130]).unwrap_err().kind(),
        &FaultKind::StackOverflow
    );
}

/// ioquake/ioq3 562
#[test]
fn the_word_above_the_frame_is_no_return_address() {
    let source = "ENTER 8 | CONST f | CALL | LEAVE 8
                  f: ENTER 8 | LOCAL 8 | CONST -1 | STORE4 | LOCAL 12 | CONST -1 | STORE4 | CONST 4 | LEAVE 8";
    assert_eq!(run(source, &[]), Ok(4));
}

fn after_trap(trap: u32, arguments: [i32; 3]) -> Vec<(Option<FaultKind>, Vec<u8>)> {
    let pass = String::from_iter(
        (0..3).map(|word| format!("LOCAL {} | LOAD4 | ARG {} |", 28 + 4 * word, 8 + 4 * word)),
    );
    let file = assemble(&format!(
        "ENTER 20 | {pass} CONST trap({trap}) | CALL | LEAVE 20 | .data | .ascii \".abc\\0xyz\""
    ));
    let outcome = |config| {
        let mut instance = instance(&file, &config);
        let fault = instance
            .call(arguments[0], &arguments[1..])
            .err()
            .map(|error| into_fault(error).kind().clone());
        let memory = instance.memory().all();
        (fault, [&memory[..8], &memory[memory.len() - 6..]].concat())
    };
    let mut outcomes = Vec::from_iter(configs().map(outcome));
    outcomes.dedup();
    outcomes
}

/// ioquake/ioq3 639
#[test]
fn strncpy_is_defined_for_overlapping_buffers() {
    for (to, expected) in [(1, b".abc\0\0yz"), (0, b"abc\0\0xyz"), (2, b".aabc\0\0z")] {
        assert_eq!(
            after_trap(102, [to, 1, 5]),
            [(None, [&expected[..], &[0; 6]].concat())]
        );
    }
}

/// ioquake/ioq3 358
#[test]
fn a_bad_buffer_faults_before_anything_is_written() {
    let untouched = [&b".abc\0xyz"[..], &[0; 6]].concat();
    for trap in [100, 101, 102] {
        for (to, length) in [(0x1_fffe, 3), (0, -1), (1, i32::MAX)] {
            let fault = FaultKind::BadBuffer(Address(to as u32), length.into());
            assert_eq!(
                after_trap(trap, [to, 1, length]),
                [(Some(fault), untouched.clone())]
            );
        }
    }
}

/// ioquake/ioq3 commit 1ce8ba0c
#[test]
fn a_trap_that_reenters_keeps_its_own_arguments_and_result() {
    let file = assemble("ENTER 12 | LOCAL 20 | LOAD4 | ARG 8 | CONST trap(9) | CALL | LEAVE 12");
    let mut table = TrapTable::new();
    table.bind_raw(TrapNumber(9), "nest", 1, |caller: &mut Caller<()>| {
        let inner = if caller.argument(0) < 3 {
            caller.call(caller.argument(0) + 1, &[])?
        } else {
            0
        };
        Ok(inner * 10 + caller.argument(0))
    });
    for config in configs() {
        let mut instance =
            Instance::new(&Module::with_config(&file, &config).unwrap(), &table, ()).unwrap();
        assert_eq!(instance.call(1, &[]).unwrap(), 321);
    }
}
