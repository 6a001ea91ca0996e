//! What the engines disagree on, under each rule.

use crate::support::{assemble, configs, instance, into_fault, run, run_with};
use qvm_runtime::traps::{Description, Dialect};
use qvm_runtime::{Config, FaultKind, FloatToInt, MemsetResult, Module, NanBranches};

const BRANCHES: [&str; 6] = ["EQF", "NEF", "LTF", "LEF", "GTF", "GEF"];
const NAN: i32 = 0x7fc0_0000;

/// The branches that are taken, with `first` as the first argument.
fn taken(version: u8, operands: &str, first: i32, rule: NanBranches) -> Vec<&'static str> {
    let is_taken = |branch: &&str| {
        let source = format!(
            ".version {version} | ENTER 8 | {operands} {branch} yes | CONST 0 | LEAVE 8
            yes: CONST 1 | LEAVE 8"
        );
        run_with(&source, &[first], |config| config.nan_branches(rule)) == Ok(1)
    };
    BRANCHES.into_iter().filter(is_taken).collect()
}

#[test]
fn each_rule_has_its_own_branches_for_a_nan_and_the_same_for_numbers() {
    let against_one = "LOCAL 16 | LOAD4 | CONST 1.0 |";
    for (rule, expected) in [
        (NanBranches::Ieee, &["NEF"][..]),
        (NanBranches::LegacyX86, &["EQF", "LTF", "LEF"]),
        (NanBranches::Never, &[]),
        (NanBranches::Ioquake3X86, &["EQF", "LTF", "LEF"]),
        (NanBranches::Ioquake3Arm, &["NEF", "LTF", "LEF", "GEF"]),
    ] {
        assert_eq!(taken(2, against_one, NAN, rule), expected);
        assert_eq!(taken(2, against_one, 0, rule), ["NEF", "LTF", "LEF"]);
    }
}

#[test]
fn ioquake3_follows_ieee_only_against_a_constant_zero_in_version_2() {
    let taken =
        |version, operands, first| taken(version, operands, first, NanBranches::Ioquake3X86);
    let (against_zero, legacy) = ("LOCAL 16 | LOAD4 | CONST 0 |", ["EQF", "LTF", "LEF"]);
    assert_eq!(taken(2, against_zero, NAN), ["NEF", "LTF", "LEF"]);
    assert_eq!(taken(2, against_zero, i32::MIN), ["EQF", "LEF", "GEF"]);
    assert_eq!(taken(2, against_zero, 1), ["NEF", "GTF", "GEF"]);
    assert_eq!(taken(1, against_zero, NAN), legacy);
    assert_eq!(taken(2, "CONST 0 | LOCAL 16 | LOAD4 |", NAN), legacy);
    let landed_on = "LOCAL 16 | LOAD4 | CONST 0 | PUSH | PUSH | NE here | POP | CONST 0 | here:";
    assert_eq!(taken(2, landed_on, NAN), legacy);
}

#[test]
fn floats_become_integers_by_the_rule() {
    const MIN: i32 = i32::MIN;
    for (value, expected) in [
        (2.75_f32, [2, 3, 2, 3]),
        (2.5, [2, 2, 2, 2]),
        (-1.5, [-1, -2, -1, -2]),
        (8_388_607.5, [8_388_607, 8_388_608, 8_388_607, 8_388_608]),
        (2_147_483_648.0, [MIN, MIN, i32::MAX, MIN]),
        (5e9, [MIN, MIN, i32::MAX, 705_032_704]),
        (f32::INFINITY, [MIN, MIN, i32::MAX, -1]),
        (-1e30, [MIN, MIN, MIN, 0]),
        (f32::NAN, [MIN, MIN, 0, 0]),
    ] {
        let source = "ENTER 8 | LOCAL 16 | LOAD4 | CVFI | LEAVE 8";
        let bits = value.to_bits().cast_signed();
        for (&rule, expected) in FloatToInt::ALL.iter().zip(expected) {
            let converted = run_with(source, &[bits], |config| config.float_to_int(rule));
            assert_eq!(converted, Ok(expected), "{value} by {rule}");
        }
    }
}

/// Calls a built-in trap directly, and through a pointer.
fn builtin_calls(number: u32, length: u32) -> [String; 2] {
    let direct = format!("CONST trap({number})");
    let indirect = format!("LOCAL 20 | {direct} | STORE4 | LOCAL 20 | LOAD4");
    let arguments = format!("CONST 64 | ARG 8 | CONST 0 | ARG 12 | CONST {length} | ARG 16");
    [direct, indirect].map(|target| format!("ENTER 24 | {arguments} | {target} | CALL | LEAVE 24"))
}

#[test]
fn memset_and_memcpy_return_what_the_rule_says() {
    for (number, length) in [(100, 4), (100, 4000), (101, 4), (101, 4000)] {
        for source in builtin_calls(number, length) {
            assert_eq!(run(&source, &[]), Ok(0));
            let as_in_c = |config: Config| config.memset_result(MemsetResult::Destination);
            assert_eq!(run_with(&source, &[], as_in_c), Ok(64));
        }
    }
}

#[test]
fn builtin_fuel_is_used_by_the_traps_that_quake3e_counts() {
    for (number, cost) in [(100, 1), (102, 1), (103, 1), (105, 1), (106, 0), (110, 0)] {
        for source in builtin_calls(number, 4000) {
            for config in configs() {
                let mut instance = instance(&assemble(&source), &config.builtin_fuel(true));
                instance.set_fuel(1).unwrap();
                instance.call(0, &[]).unwrap();
                assert_eq!(instance.fuel(), Some(1 - cost));
                let second = instance.call(0, &[]).err().map(into_fault);
                let kind = second.map(|fault| fault.kind().clone());
                assert_eq!(kind, (cost > 0).then_some(FaultKind::OutOfFuel));
            }
        }
    }
}

#[test]
fn by_default_an_unset_local_holds_what_was_last_there() {
    let source = "ENTER 8 | CONST set | CALL | POP | CONST get | CALL | LEAVE 8
        set: ENTER 12 | LOCAL 8 | CONST 7 | STORE4 | PUSH | LEAVE 12
        get: ENTER 12 | LOCAL 8 | LOAD4 | LEAVE 12";
    assert_eq!(run_with(source, &[], |config| config), Ok(7));
}

#[test]
fn a_dialect_decides_only_the_rules_that_were_not_chosen() {
    let file = assemble("ENTER 8 | PUSH | LEAVE 8");
    let rules = |config: Config, dialect: Dialect| {
        let config = config.follow(Description::from(dialect).engine_rules());
        let module = Module::with_config(&file, &config).unwrap();
        let semantics = module.program().config();
        (semantics.nan_branches, semantics.float_to_int)
    };
    let modern = rules(Config::new(), Dialect::Q3);
    assert_eq!(modern, (NanBranches::Never, FloatToInt::Truncate));
    let old = rules(Config::new(), Dialect::Q3_1_16);
    assert_eq!(old, (NanBranches::LegacyX86, FloatToInt::Round));
    let chosen = Config::new().nan_branches(NanBranches::Ieee);
    let mixed = rules(chosen, Dialect::Q3_1_16);
    assert_eq!(mixed, (NanBranches::Ieee, FloatToInt::Round));
}
