//! Arithmetic at its edges, and faults: the same kind, place and backtrace on every backend.

use crate::support::{assemble, configs, instance, into_fault, run, run_with, trace};
use qvm_runtime::{Address, Bounds, FaultKind, Limits, TrapNumber};

/// `a opcode b`, from variables and from each mix of constants, which must all agree.
#[track_caller]
fn binary(opcode: &str, a: i32, b: i32) -> Result<i32, FaultKind> {
    let operand = |constant, value, offset| match constant {
        true => format!("CONST {value} | UNDEF"),
        false => format!("LOCAL {offset} | LOAD4"),
    };
    let outcomes =
        [(false, false), (false, true), (true, false), (true, true)].map(|(first, second)| {
            let source = format!(
                "ENTER 8 | {} | {} | {opcode} | LEAVE 8",
                operand(first, a, 16),
                operand(second, b, 20)
            );
            run_with(&source, &[a, b], |config| config.canonical_nans(true))
                .map_err(|fault| fault.kind().clone())
        });
    assert!(
        outcomes.iter().all(|outcome| *outcome == outcomes[0]),
        "{a} {opcode} {b}: {outcomes:?}"
    );
    outcomes[0].clone()
}

#[test]
fn division_is_exact_for_every_kind_of_divisor() {
    for a in [0, 7, -7, i32::MAX, i32::MIN, -1] {
        for b in [1, -1, 2, 3, -3, 7, -8, 641, i32::MAX, i32::MIN] {
            assert_eq!(binary("DIVI", a, b), Ok(a.wrapping_div(b)));
            assert_eq!(binary("MODI", a, b), Ok(a.wrapping_rem(b)));
            assert_eq!(binary("DIVU", a, b), Ok((a as u32 / b as u32) as i32));
            assert_eq!(binary("MODU", a, b), Ok((a as u32 % b as u32) as i32));
        }
    }
    for opcode in ["DIVI", "MODI", "DIVU", "MODU"] {
        assert_eq!(binary(opcode, 1, 0), Err(FaultKind::DivisionByZero));
    }
}

#[test]
fn shift_counts_are_taken_modulo_32() {
    assert_eq!(binary("LSH", 3, 33), Ok(6));
    assert_eq!(binary("RSHI", -8, -31), Ok(-4));
    assert_eq!(binary("RSHU", -8, 32), Ok(-8));
}

#[test]
fn nans_are_canonical_when_made_and_untouched_when_moved() {
    let (infinity, signalling, canonical) = (0x7f80_0000, 0x7f80_0001, 0xffc0_0000_u32 as i32);
    assert_eq!(binary("SUBF", infinity, infinity), Ok(canonical));
    assert_eq!(binary("ADDF", signalling, 0), Ok(canonical));
    assert_eq!(binary("DIVF", 0, 0), Ok(canonical));
    assert_eq!(binary("MULF | NEGF", infinity, 0), Ok(canonical ^ i32::MIN));
    assert_eq!(
        binary("POP | NEGF", signalling, 0),
        Ok(signalling ^ i32::MIN)
    );
    for trap in [103, 104, 106, 110, 111] {
        let source =
            format!("ENTER 12 | LOCAL 20 | LOAD4 | ARG 8 | CONST trap({trap}) | CALL | LEAVE 12");
        assert_eq!(
            run_with(&source, &[signalling], |config| config.canonical_nans(true)),
            Ok(canonical)
        );
    }
}

#[test]
fn cvfi_gives_the_indefinite_integer_out_of_range() {
    for value in [f32::NAN, f32::INFINITY, 2_147_483_648.0, -3e9] {
        assert_eq!(
            binary("POP | CVFI", value.to_bits() as i32, 0),
            Ok(i32::MIN),
            "{value}"
        );
    }
    assert_eq!(binary("POP | CVFI", (-2.9f32).to_bits() as i32, 0), Ok(-2));
    assert_eq!(
        binary("POP | CVFI", 2_147_483_520f32.to_bits() as i32, 0),
        Ok(2_147_483_520)
    );
}

/// `vmMain` calls `middle`, which calls a function with this body. Both are small enough to inline.
fn nested(body: &str) -> String {
    format!(
        "ENTER 8 | CONST middle | CALL | LEAVE 8 | middle: ENTER 8 | CONST inner | CALL | LEAVE 8
         inner: ENTER 24 | {body} | LEAVE 24"
    )
}

#[test]
fn a_fault_has_the_whole_backtrace() {
    for (body, kind, instruction) in [
        (
            "CONST 1 | CONST 0 | LOAD4 | DIVI",
            FaultKind::DivisionByZero,
            12,
        ),
        ("CONST 0 | LOAD4 | JUMP | PUSH", FaultKind::BadJump(0), 11),
        ("CONST 1 | UNDEF | CALL", FaultKind::BadCall(1), 11),
        (
            "CONST 0x7fffffff | UNDEF | CALL",
            FaultKind::BadCall(i32::MAX),
            11,
        ),
        (
            "CONST trap(77) | CALL",
            FaultKind::UnboundTrap(TrapNumber(77), String::new()),
            10,
        ),
        (
            "CONST 0x80000000 | UNDEF | CALL",
            FaultKind::UnboundTrap(TrapNumber(0x7fff_ffff), String::new()),
            11,
        ),
        (
            "CONST -4 | PUSH | BLOCK_COPY 8 | PUSH",
            FaultKind::BadBuffer(Address(-4i32 as u32), 8),
            11,
        ),
        (
            "CONST -1 | CONST 1 | STORE1 | CONST -1 | ARG 8 | CONST trap(0) | CALL",
            FaultKind::UnterminatedString(Address(u32::MAX)),
            15,
        ),
    ] {
        let fault = run(&nested(body), &[]).unwrap_err();
        assert_eq!(
            (fault.kind(), trace(&fault)),
            (&kind, vec![instruction, 6, 2])
        );
    }
    let fault = run(&nested("PUSH | PUSH | MODU"), &[]).unwrap_err();
    let shown = "division by zero (at instruction 11)\n  #0 instruction 11 in fn_8+3\n  \
                 #1 instruction 6 in fn_4+2\n  #2 instruction 2 in vmMain+2";
    assert_eq!(format!("{fault:#}"), shown);
}

const SWITCH: &str = "ENTER 8 | CONST table+4 | LOCAL 20 | LOAD4 | STORE4
    LOCAL 16 | LOAD4 | CONST 0 | LTI other | LOCAL 16 | LOAD4 | CONST 2 | GTI other
    LOCAL 16 | LOAD4 | CONST 2 | LSH | CONST table | ADD | LOAD4 | JUMP
    CONST 10 | LEAVE 8 | CONST 11 | LEAVE 8 | CONST 12 | LEAVE 8 | other: CONST 13 | LEAVE 8
    .data | table: .word 21, 23, 25";

#[test]
fn a_switch_reads_its_table_at_run_time_but_reaches_only_its_own_targets() {
    assert_eq!(run(SWITCH, &[1, 23]), Ok(11));
    assert_eq!(run(SWITCH, &[1, 25]), Ok(12));
    assert_eq!(
        run(SWITCH, &[1, 27]).unwrap_err().kind(),
        &FaultKind::BadJump(27)
    );
    let open = SWITCH.replace(".data | table: .word 21, 23, 25", ".bss | table: .zero 12");
    assert_eq!(run(&open, &[1, 27]), Ok(13));
    assert_eq!(
        run(&open, &[1, 28]).unwrap_err().kind(),
        &FaultKind::BadJump(28)
    );
}

#[test]
fn the_diagnostic_mode_reports_the_first_address_out_of_range() {
    let load = "ENTER 8 | LOCAL 16 | LOAD4 | LOAD4 | LEAVE 8";
    let strict = |address| run_with(load, &[address], |config| config.bounds(Bounds::Fault));
    assert_eq!(strict(0xfffc), Ok(0));
    assert_eq!(
        strict(0xfffd).unwrap_err().kind(),
        &FaultKind::OutOfBounds(Address(0xfffd))
    );
    assert_eq!(trace(&strict(-1).unwrap_err()), [3]);
}

#[test]
fn an_access_that_straddles_the_end_reaches_the_padding() {
    let file =
        assemble("ENTER 8 | CONST -1 | CONST 0x11223344 | STORE4 | CONST 0 | LOAD4 | LEAVE 8");
    for config in configs() {
        let mut instance = instance(&file, &config);
        assert_eq!(instance.call(0, &[]).unwrap(), 0);
        assert_eq!(
            instance.memory().all()[0xffff..],
            [0x44, 0x33, 0x22, 0x11, 0]
        );
        instance.reset();
        assert!(instance.memory().all().iter().all(|&byte| byte == 0));
    }
}

fn on_stack_of(bytes: usize, test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .stack_size(bytes)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn runaway_recursion_faults_at_the_same_point() {
    on_stack_of(256 << 10, || {
        let recursive = |frame, bss| {
            format!("f: ENTER {frame} | CONST f | CALL | LEAVE {frame} | .bss | .zero {bss}")
        };
        let overflow = run(&recursive(24, 0), &[]).unwrap_err();
        assert_eq!(
            (overflow.kind(), trace(&overflow).len()),
            (&FaultKind::StackOverflow, (65536 - 60) / 24 + 1)
        );
        let too_deep = run(&recursive(8, 0x20_0001), &[]).unwrap_err();
        assert_eq!(
            (too_deep.kind(), trace(&too_deep).len()),
            (&FaultKind::CallDepth, 16385)
        );
        assert_eq!(trace(&too_deep)[..2], [0, 2]);
        assert!(format!("{too_deep:#}").lines().count() < 30);
    });
}

#[test]
fn endless_reentry_faults_at_the_same_point() {
    let levels = Limits::default().reentries as usize;
    on_stack_of(levels * (4 << 10), || {
        let fault = run(
            "ENTER 12 | PUSH | ARG 8 | CONST trap(3) | CALL | LEAVE 12",
            &[],
        )
        .unwrap_err();
        assert_eq!(
            (fault.kind(), trace(&fault)),
            (&FaultKind::Reentry, vec![4; 129])
        );
    });
}

#[test]
fn inlined_calls_count_depth() {
    for depth in 0..6 {
        let mut limits = Limits::default();
        limits.call_depth = depth;
        let outcome = run_with(&nested("CONST 5"), &[], |config| config.limits(limits));
        let expected = [vec![0], vec![4, 2], vec![8, 6, 2]]
            .get(depth as usize)
            .cloned();
        assert_eq!(
            outcome.map_err(|fault| trace(&fault)),
            expected.map_or(Ok(5), Err)
        );
    }
}

#[test]
fn an_instance_works_after_a_fault() {
    let file = assemble(
        "ENTER 8 | CONST 0 | CONST 9 | STORE4 | CONST 6 | LOCAL 16 | LOAD4 | DIVI | LEAVE 8",
    );
    for config in configs() {
        let mut instance = instance(&file, &config);
        for _ in 0..2000 {
            assert_eq!(
                into_fault(instance.call(0, &[]).unwrap_err()).kind(),
                &FaultKind::DivisionByZero
            );
        }
        assert_eq!(instance.memory().word(Address(0)), 9);
        assert_eq!(instance.call(2, &[]).unwrap(), 3);
    }
}
