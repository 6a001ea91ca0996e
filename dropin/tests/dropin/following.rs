//! The drop-in follows the engine that loaded it.

use crate::guest::{module, trap};
use crate::mock::{ENGINE, QUAKE3E, call, error, start, text, write};
use std::{cell::RefCell, rc::Rc};

const FRAME: i32 = 8;
const IS_ARM: bool = cfg!(target_arch = "aarch64");

fn result(cvars: &[(&str, &str)], code: &str) -> isize {
    start(Some(module(&[(FRAME, code)])), cvars, |_| 0);
    call(FRAME)
}

fn is_taken_on_nan(cvars: &[(&str, &str)], branch: &str) -> bool {
    let code =
        format!("CONST 0x7fc00000\nCONST 1.0\n{branch} yes\nCONST 0\nLEAVE 72\nyes: CONST 1");
    result(cvars, &code) == 1
}

#[test]
fn nans_conversions_and_memset_follow_the_engine() {
    let nans = |cvars| ["EQF", "NEF"].map(|branch| is_taken_on_nan(cvars, branch));
    assert_eq!(nans(QUAKE3E), [false, IS_ARM]);
    assert_eq!(nans(&[]), [!IS_ARM, IS_ARM]);
    assert_eq!(nans(&[("qvm_dialect", "urt")]), [false, true]);

    let convert = "CONST 2.75\nCVFI";
    assert_eq!(result(QUAKE3E, convert), 2);
    assert_eq!(result(&[], convert), if IS_ARM { 3 } else { 2 });

    let memset = trap(100, &["64", "0", "4"]);
    assert_eq!([result(QUAKE3E, &memset), result(&[], &memset)], [64, 0]);
}

#[test]
fn a_cvar_alone_does_not_make_an_engine_quake3e() {
    let memset = trap(100, &["64", "0", "4"]);
    assert_eq!(result(&[("//trap_GetValue", "700")], &memset), 0);
}

/// Makes a trap this many times in one call.
fn repeated(call: &str, times: u32) -> String {
    let count = "LOCAL 60\nLOCAL 60\nLOAD4\nCONST 1\nADD\nSTORE4";
    let test = format!("LOCAL 60\nLOAD4\nCONST {times}\nLTI again");
    format!("LOCAL 60\nCONST 0\nSTORE4\nagain:\n{call}POP\n{count}\n{test}\nCONST 1")
}

#[test]
fn quake3e_ends_a_call_that_makes_over_a_million_traps_of_any_kind() {
    const LIMIT: u32 = 1 << 20;
    let memset = trap(100, &["buffer", "0", "8"]);
    for one in [
        &memset,
        &trap(103, &["0"]),
        &trap(11, &["buffer", "1", "7"]),
    ] {
        assert_eq!(result(QUAKE3E, &repeated(one, LIMIT)), 1);
        assert_eq!(call(FRAME), 1, "each call starts anew");
        assert_eq!(result(QUAKE3E, &repeated(one, LIMIT + 1)), 0);
        assert!(
            error().contains("no more than 1048576 traps"),
            "{}",
            error()
        );
    }
    let old_build = [QUAKE3E, &[("version", "Q3 1.32e linux-x86_64 May  1 2024")]].concat();
    let root = trap(106, &["0"]);
    for (cvars, one) in [(&[][..], &memset), (&old_build, &memset), (QUAKE3E, &root)] {
        assert_eq!(result(cvars, &repeated(one, LIMIT + 1)), 1);
    }
}

#[test]
fn quake3e_prints_a_number_into_as_much_room_as_it_can_need() {
    let print = trap(112, &["buffer", "42"]) + "POP\nCONST buffer";
    start(Some(module(&[(2, &print)])), QUAKE3E, |words| {
        write(words[1], &[b'4'; 100]);
        0
    });
    assert_eq!(text(call(2)), "4".repeat(11));
}

#[test]
fn a_command_that_would_unload_the_game_runs_after_the_call() {
    let now = trap(14, &["0", "restart"]) + "POP\n" + &trap(14, &["0", "hello"]);
    let heard = Rc::new(RefCell::new(Vec::new()));
    let log = heard.clone();
    start(Some(module(&[(FRAME, &now)])), &[], move |words| {
        log.borrow_mut().push((words[1], text(words[2])));
        0
    });
    call(FRAME);
    let expected = [(0, "hello".into()), (1, "map_restart 0 quit\n".into())];
    assert_eq!(heard.take(), expected);
}

#[test]
fn a_shutdown_during_one_of_the_drop_ins_own_traps_reaches_the_game() {
    start(Some(module(&[(1, &trap(0, &["bye"]))])), &[], |_| 0);
    call(FRAME);
    ENGINE.with_borrow_mut(|engine| engine.shuts_down_in_argv = true);
    call(9);
    assert!(crate::mock::printed().ends_with("bye\n"));
}
