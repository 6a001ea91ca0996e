use crate::guest::{DIVIDE_BY_ZERO, module, trap};
use crate::mock::{WAYS, call, error, printed, start};

fn user_command() -> String {
    trap(211, &["0", "buffer"])
}

#[test]
fn a_trap_may_call_the_game_again() {
    for settings in WAYS.into_iter().chain([&[("qvm_backend", "lockstep")][..]]) {
        let game = module(&[(7, &trap(8, &[])), (10, &user_command())]);
        let handler = |words: [isize; 8]| {
            if words[0] == 211 {
                call(7) + call(7)
            } else {
                21
            }
        };
        start(Some(game), settings, handler);
        assert_eq!((call(10), call(10)), (42, 42));
    }
}

#[test]
fn a_nested_fault_is_one_error_with_both_frames() {
    let game = module(&[
        (7, DIVIDE_BY_ZERO),
        (10, &user_command()),
        (1, DIVIDE_BY_ZERO),
    ]);
    for settings in WAYS {
        start(Some(game.clone()), settings, |_| call(7) + call(7));
        call(10);
        assert!(error().starts_with("qvm: division by zero") && error().contains("\n  #1 "));
        assert!(
            printed().contains("division by zero"),
            "the fault in shutdown is only printed"
        );
    }
}

#[test]
fn the_engine_may_shut_the_game_down_from_a_nested_trap() {
    let game = module(&[
        (7, &trap(8, &[])),
        (10, &user_command()),
        (1, &trap(0, &["bye"])),
    ]);
    for settings in WAYS {
        start(Some(game.clone()), settings, |words| {
            call(if words[0] == 211 { 7 } else { 1 }) + 9
        });
        assert_eq!(call(10), 0);
        assert!(printed().ends_with("bye\n"));
    }
}

#[test]
fn a_game_that_was_unloaded_in_a_trap_does_not_disturb_the_next() {
    for settings in WAYS {
        start(Some(module(&[(9, &trap(8, &[]))])), settings, |_| {
            start(Some(module(&[(9, "CONST 5")])), settings, |_| 0);
            call(9)
        });
        assert_eq!((call(9), call(9)), (0, 5));
    }
}

#[test]
fn a_timeout_stops_an_endless_call() {
    let game = module(&[(8, "again: CONST again\nJUMP\nCONST 0")]);
    start(Some(game), &[("qvm_timeout", "0.05")], |_| 0);
    call(8);
    assert!(error().starts_with("qvm: interrupted"), "{}", error());
    assert!(error().contains("qvm_timeout"));
}

#[test]
fn a_level_that_cannot_start_says_why() {
    for (game, cvar, cause) in [
        (None, ("", ""), "qvm: the engine finds no vm/qagame.qvm"),
        (Some(b"NTVE".repeat(20)), ("", ""), "qvm: vm/qagame.qvm: "),
    ] {
        start(game, &[cvar], |_| 0);
        call(0);
        assert!(error().starts_with(cause), "{}", error());
    }
}

#[test]
fn cvars_choose_the_dialect_and_nan_branches() {
    start(
        Some(module(&[(9, &trap(600, &["hello", "buffer"]))])),
        &[("qvm_dialect", "URT")],
        |_| 3,
    );
    assert_eq!(call(9), 3);
    let nan_equals_zero = "CONST 0x7fc00000\nCONST 0\nEQF yes\nCONST 0\nLEAVE 72\nyes: CONST 1";
    for (branches, taken) in [("ieee", 0), ("legacy-x86", 1)] {
        start(
            Some(module(&[(9, nan_equals_zero)])),
            &[("qvm_nanBranches", branches)],
            |_| 0,
        );
        assert_eq!(call(9), taken);
    }
}
