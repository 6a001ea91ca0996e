//! What the two frame models keep in guest memory.

use crate::support::{run, run_with};
use qvm_runtime::FrameModel;

fn under_both(source: &str) -> [i32; 2] {
    [FrameModel::Private, FrameModel::Flat]
        .map(|model| run_with(source, &[], |config| config.frame_model(model)).unwrap())
}

/// Calls `f` twice. It returns its local, and then sets that to 7.
fn twice(extra: &str) -> String {
    format!(
        "ENTER 8 | CONST f | CALL | POP | CONST f | CALL | LEAVE 8
         f: ENTER 16 | {extra} | LOCAL 8 | LOAD4 | LOCAL 8 | CONST 7 | STORE4 | LEAVE 16"
    )
}

#[test]
fn private_locals_are_zero_at_every_entry() {
    assert_eq!(under_both(&twice("")), [0, 7]);
}

#[test]
fn one_escaping_address_keeps_every_local_in_memory() {
    assert_eq!(under_both(&twice("CONST 0 | LOCAL 12 | STORE4")), [7, 7]);
}

#[test]
fn what_lcc_does_is_no_escape() {
    assert_eq!(
        under_both(&twice("LOCAL 24 | LOCAL 24 | LOAD4 | STORE4")),
        [0, 7]
    );
    assert_eq!(
        under_both(&twice("LOCAL 12 | CONST trap(2) | CALL | STORE4")),
        [0, 7]
    );
}

#[test]
fn a_wild_pointer_reaches_only_the_locals_in_memory() {
    let source = "ENTER 12 | LOCAL 8 | CONST 1 | STORE4 | CONST 65472 | CONST 2 | STORE4 | LOCAL 8 | LOAD4 | LEAVE 12";
    assert_eq!(under_both(source), [1, 2]);
}

#[test]
fn a_callee_sees_arguments_however_they_were_written() {
    let callee = "f: ENTER 8 | LOCAL 16 | LOAD4 | LOCAL 20 | LOAD4 | ADD | LEAVE 8";
    for call in ["CONST f | CALL", "CONST f | UNDEF | CALL"] {
        let source = format!(
            "ENTER 16 | CONST 1 | ARG 8 | LOCAL 12 | CONST 20 | STORE4 | {call} | LEAVE 16 | {callee}"
        );
        assert_eq!(run(&source, &[]), Ok(21));
    }
    let through_pointer = "ENTER 12 | LOCAL 8 | ARG 8 | CONST f | CALL | LEAVE 12
        f: ENTER 8 | LOCAL 16 | LOAD4 | CONST 5 | STORE4 | LOCAL 16 | LOAD4 | LEAVE 8";
    assert_eq!(run(through_pointer, &[]), Ok(5));
}

#[test]
fn a_store_in_a_loop_is_not_dead() {
    // Cranelift's dead-store elimination has dropped the first store of this loop.
    let source = "ENTER 12 | top: LOCAL 8 | LOCAL 20 | LOAD4 | LOAD4 | CONST 1 | ADD | STORE4
        LOCAL 20 | LOAD4 | LOCAL 8 | LOAD4 | STORE4 | LOCAL 8 | LOAD4 | CONST 8 | GEI out
        LOCAL 20 | LOAD4 | CONST 4 | ADD | LOCAL 8 | LOAD4 | STORE4 | CONST top | JUMP
        out: LOCAL 20 | LOAD4 | CONST 0 | STORE4 | CONST 68 | LOAD4 | LEAVE 12";
    assert_eq!(run(source, &[64]), Ok(7));
}

#[test]
fn overlapping_stores_keep_the_order_of_their_own_arm() {
    let source = "ENTER 16|LOCAL 24|LOAD4|CONST 2|LTI low
        LOCAL 10|CONST 0x44444444|STORE4|LOCAL 8|CONST 0x33333333|STORE4|CONST chosen|JUMP
        low: LOCAL 8|CONST 0x11111111|STORE4|LOCAL 10|CONST 0x22222222|STORE4
        chosen: LOCAL 8|LOAD4|LEAVE 16";
    let in_globals = source.replace("LOCAL 8", "CONST 64");
    let in_globals = in_globals.replace("LOCAL 10", "CONST 66");
    for source in [source, &in_globals] {
        assert_eq!(run(source, &[0]).unwrap(), 0x2222_1111);
        assert_eq!(run(source, &[2]).unwrap(), 0x3333_3333);
    }
}
