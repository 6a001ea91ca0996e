//! Bodies as the optimiser made them, each then given one fault. Memory is 65,536 bytes.

use crate::budget::Budget;
use crate::build::{self, Guide, Refuted};
use crate::check::{Rejection, check};
use crate::ir::{
    Anchor, Block, Body, CheckId, Claim, Effort, Exit, Op, Place, Pointer, Test, Value,
};
use crate::{optimise, testing};
use qvm_core::{FunctionIndex, Opcode};

/// `for (i = 0; i < 100; i++) words[i] = 0`, where the words end with memory.
const LOOP: &str = "ENTER 12
    top: LOCAL 8|LOAD4|CONST 4|MULI|CONST 65136|ADD|CONST 0|STORE4
    LOCAL 8|LOCAL 8|LOAD4|CONST 1|ADD|STORE4
    LOCAL 8|LOAD4|CONST 100|LTI top
    PUSH|LEAVE 12";

/// `x < 16 ? bytes[x] : 0` for an unsigned `x`, where the bytes end with memory.
const TESTED: &str = "ENTER 8
    LOCAL 16|LOAD4|CONST 16|GEU out
    LOCAL 16|LOAD4|CONST 65520|ADD|LOAD1|LEAVE 8
    out: PUSH|LEAVE 8";

/// `bytes[x < 16 ? x + 1 : 0]`, which becomes a select.
const CHOSEN: &str = "ENTER 12
    LOCAL 20|LOAD4|CONST 16|GEU read
    LOCAL 8|LOCAL 20|LOAD4|CONST 1|ADD|STORE4
    read: LOCAL 8|LOAD4|CONST 65519|ADD|LOAD1|LEAVE 12";

/// `if (x == 3 || x == 5) return bytes[x]`.
const MERGED: &str = "ENTER 8
    LOCAL 16|LOAD4|CONST 3|EQ read
    LOCAL 16|LOAD4|CONST 5|EQ read
    PUSH|LEAVE 8
    read: LOCAL 16|LOAD4|CONST 65530|ADD|LOAD1|LEAVE 8";

/// `y = x * 4; if (x < 16) return words[x]`: the product is reused, with new bounds.
const REUSED: &str = "ENTER 8
    CONST 0|LOCAL 16|LOAD4|CONST 4|MULI|STORE4
    LOCAL 16|LOAD4|CONST 16|GEU out
    LOCAL 16|LOAD4|CONST 4|MULI|CONST 65472|ADD|LOAD4|LEAVE 8
    out: PUSH|LEAVE 8";

/// `return p[0] + p[2]`.
const POINTER: &str = "ENTER 8|LOCAL 16|LOAD4|LOAD4|LOCAL 16|LOAD4|CONST 8|ADD|LOAD4|ADD|LEAVE 8";

/// `if (x) { p = *(int **)0; return p[0] + p[2]; } return *(int *)4`.
const ON_ONE_PATH: &str = "ENTER 8|LOCAL 16|LOAD4|CONST 0|EQ other
    CONST 0|LOAD4|LOAD4|CONST 0|LOAD4|CONST 8|ADD|LOAD4|ADD|LEAVE 8
    other: CONST 4|LOAD4|LEAVE 8";

/// `do sum += 100 / sum; while (sum < 1000)`, where the address of `sum` escapes.
const SUNK: &str = "ENTER 12|CONST 4|LOCAL 8|STORE4
    top: LOCAL 8|LOCAL 8|LOAD4|CONST 100|LOCAL 8|LOAD4|DIVI|ADD|STORE4
    LOCAL 8|LOAD4|CONST 1000|LTI top
    PUSH|LEAVE 12";

/// `return local[*(int *)0]`, for an array of 64 bytes that ends with the frame.
const LOCAL_ARRAY: &str = "ENTER 72|CONST 0|LOAD4|LOCAL 8|ADD|LOAD1|LEAVE 72";

/// A call that is inlined, whose callee passes a trap an argument in its own frame.
const INLINED: &str = "ENTER 8|CONST callee|CALL|LEAVE 8
    callee: ENTER 12|CONST 7|ARG 8|CONST trap(0)|CALL|LEAVE 12";

/// A copy of 48 bytes to address 64, from an address of which nothing is known.
const COPY: &str = "ENTER 8|CONST 64|CONST 0|LOAD4|BLOCK_COPY 48|PUSH|LEAVE 8";

/// `return **(int **)0`.
const WILD: &str = "ENTER 8|CONST 0|LOAD4|LOAD4|LEAVE 8";

/// Why the checker rejects a function after `corrupt`. It must accept it before.
#[track_caller]
fn rejection(source: &str, corrupt: impl FnOnce(&mut Body)) -> Rejection {
    let program = testing::program(source, &testing::private_frames());
    let function = program.function(FunctionIndex(0));
    let refuted = Refuted::default();
    let guide = Guide {
        effort: Some(Effort::Full),
        interpreted: None,
        refuted: Some(&refuted),
    };
    let built = build::build(&program, FunctionIndex(0), None, guide, Budget::full()).unwrap();
    let optimised =
        optimise::optimise(&program, function, built, Effort::Full, Budget::full()).unwrap();
    let mut body = check(&program, function, optimised).unwrap().into_body();
    corrupt(&mut body);
    let Err(rejection) = check(&program, function, body) else {
        panic!("the corrupted body was accepted");
    };
    rejection
}

macro_rules! assert_rejected {
    ($source:expr, $cause:pat, $corrupt:expr) => {
        let found = rejection($source, $corrupt);
        assert!(matches!(found, $cause), "{found:?}");
    };
}

/// The last operation of a kind.
fn find(body: &Body, wanted: impl Fn(&Op) -> bool) -> Value {
    let mut values = body.blocks.iter().flat_map(|block| &block.ops);
    *values.rfind(|&&value| wanted(&body[value])).unwrap()
}

fn remove(body: &mut Body, wanted: impl Fn(&Op) -> bool) {
    let removed = find(body, wanted);
    for block in &mut body.blocks {
        block.ops.retain(|&value| value != removed);
    }
}

fn is_claim(op: &Op) -> bool {
    matches!(op, Op::Claim(_))
}

fn claim(body: &mut Body) -> &mut Claim {
    let value = find(body, is_claim);
    match &mut body[value] {
        Op::Claim(claim) => claim,
        _ => unreachable!(),
    }
}

fn is_check(op: &Op) -> bool {
    matches!(op, Op::Check(..))
}

fn is_guard(op: &Op) -> bool {
    matches!(op, Op::Guard(..))
}

fn pointer(body: &mut Body) -> &mut Pointer {
    let value = find(body, is_check);
    match &mut body[value] {
        Op::Check(_, pointer, _) => pointer,
        _ => unreachable!(),
    }
}

fn flushed(body: &mut Body) -> &mut Place {
    let value = find(body, |op| matches!(op, Op::Flush(..)));
    body[value].places_mut().next().unwrap()
}

/// The place of the last access, or the source of a move.
fn place(body: &mut Body) -> &mut Place {
    let value = find(body, |op| op.places().next().is_some());
    match &mut body[value] {
        Op::Load(place) | Op::Store(place, _) | Op::Move(_, place) => place,
        _ => unreachable!(),
    }
}

fn branching(body: &mut Body) -> &mut Block {
    let mut blocks = body.blocks.iter_mut();
    blocks
        .find(|block| matches!(block.exit, Exit::Branch(_)))
        .unwrap()
}

fn compare_with(body: &mut Body, opcode: Opcode) {
    if let Exit::Branch(test) = &mut branching(body).exit {
        test.0 = opcode;
    }
}

#[test]
fn an_access_one_byte_too_far() {
    for source in [LOOP, TESTED, CHOSEN, MERGED, REUSED, POINTER, COPY] {
        assert_rejected!(source, Rejection::Access(_), |body| place(body).offset += 1);
    }
    for source in [LOOP, TESTED, CHOSEN, POINTER, COPY] {
        assert_rejected!(source, Rejection::Access(_), |body| place(body).offset = -1);
    }
}

#[test]
fn a_mask_dropped_for_no_reason() {
    assert_rejected!(WILD, Rejection::Access(_), |body| place(body).proved =
        Some(0));
    for offset in [-1, 65_533] {
        assert_rejected!(POINTER, Rejection::Access(_), |body| {
            place(body).anchor = Anchor::Zero;
            place(body).offset = offset;
        });
    }
}

#[test]
fn a_claim_that_some_edge_or_operand_breaks() {
    for source in [LOOP, CHOSEN, MERGED, REUSED] {
        assert_rejected!(source, Rejection::Claim(_), |body| claim(body).high -= 1);
        assert_rejected!(source, Rejection::Claim(_), |body| claim(body).low += 1);
    }
}

#[test]
fn a_claim_that_nothing_could_meet_does_not_hide_its_block() {
    for source in [LOOP, MERGED, REUSED] {
        assert_rejected!(source, Rejection::Claim(_), |body| claim(body).high = -1);
    }
}

#[test]
fn a_true_claim_that_is_too_weak_or_missing() {
    for source in [LOOP, MERGED, REUSED] {
        assert_rejected!(source, Rejection::Access(_), |body| claim(body).high += 1);
        assert_rejected!(source, Rejection::Access(_), |body| remove(body, is_claim));
    }
}

#[test]
fn a_claim_at_the_entry_is_not_taken_on_trust() {
    assert_rejected!(TESTED, Rejection::Claim(_), |body| {
        let value = body.make(Op::Frame(0));
        let claim = body.make(Op::Claim(Claim {
            value,
            low: 0,
            high: 0,
        }));
        body[Body::ENTRY].ops.insert(0, claim);
    });
}

#[test]
fn a_test_that_lets_more_through() {
    assert_rejected!(LOOP, Rejection::Claim(_), |body| compare_with(
        body,
        Opcode::LeI
    ));
    for opcode in [Opcode::GtU, Opcode::GeI, Opcode::GeF] {
        assert_rejected!(TESTED, Rejection::Access(_), |body| compare_with(
            body, opcode
        ));
    }
    assert_rejected!(TESTED, Rejection::Access(_), |body| branching(body)
        .edges
        .reverse());
}

#[test]
fn a_way_round_the_test() {
    assert_rejected!(TESTED, Rejection::Access(_), |body| {
        let edges = &mut branching(body).edges;
        edges[0] = edges[1].clone();
    });
}

#[test]
fn a_select_with_its_arms_swapped() {
    assert_rejected!(CHOSEN, Rejection::Claim(_), |body| {
        let select = find(body, |op| matches!(op, Op::Select(..)));
        if let Op::Select(_, yes, no) = &mut body[select] {
            std::mem::swap(yes, no);
        }
    });
}

#[test]
fn a_guard_that_is_missing_late_or_lax() {
    assert_rejected!(LOCAL_ARRAY, Rejection::Access(_), |body| remove(
        body, is_guard
    ));
    assert_rejected!(COPY, Rejection::Access(_), |body| remove(body, is_guard));
    assert_rejected!(COPY, Rejection::Access(_), |body| {
        let guard = find(body, is_guard);
        remove(body, is_guard);
        body[Body::ENTRY].ops.push(guard);
    });
    assert_rejected!(COPY, Rejection::Access(_), |body| {
        let lax = body.make(Op::Const(65_536 - 47));
        let guard = find(body, is_guard);
        if let Op::Guard(Test(_, _, limit), ..) = &mut body[guard] {
            *limit = lax;
        }
    });
}

#[test]
fn a_width_that_the_code_would_not_keep_to() {
    assert_rejected!(COPY, Rejection::Width, |body| place(body).proved = None);
    assert_rejected!(COPY, Rejection::Width, |body| place(body).bytes = 16);
    assert_rejected!(POINTER, Rejection::Width, |body| place(body).bytes = 3);
}

#[test]
fn a_check_that_covers_too_little_or_would_overflow() {
    assert_rejected!(POINTER, Rejection::Access(_), |body| pointer(body).end -= 1);
    assert_rejected!(POINTER, Rejection::Access(_), |body| pointer(body).start +=
        1);
    assert_rejected!(POINTER, Rejection::Pointer(_), |body| pointer(body).end =
        65_537);
    assert_rejected!(POINTER, Rejection::Pointer(_), |body| pointer(body).start =
        -32_769);
}

#[test]
fn a_check_that_is_missing_late_or_on_another_path() {
    assert_rejected!(POINTER, Rejection::Pointer(_), |body| remove(
        body, is_check
    ));
    assert_rejected!(POINTER, Rejection::Pointer(_), |body| {
        let check = find(body, is_check);
        remove(body, is_check);
        body[Body::ENTRY].ops.push(check);
    });
    assert_rejected!(ON_ONE_PATH, Rejection::Pointer(_), |body| {
        let check = find(body, is_check);
        let other = find(
            body,
            |op| matches!(op, Op::Load(place) if place.offset == 4),
        );
        body[other].places_mut().next().unwrap().anchor = Anchor::Checked(CheckId(check));
    });
}

#[test]
fn an_anchor_that_is_no_check() {
    assert_rejected!(POINTER, Rejection::Pointer(_), |body| {
        let parameter = find(body, |op| matches!(op, Op::Parameter(_)));
        place(body).anchor = Anchor::Checked(CheckId(parameter));
    });
}

#[test]
fn a_flush_of_anything_but_a_frame_word() {
    assert_rejected!(SUNK, Rejection::Access(_), |body| flushed(body).offset = -1);
    assert_rejected!(SUNK, Rejection::Width, |body| flushed(body).bytes = 16);
    assert_rejected!(SUNK, Rejection::Width, |body| flushed(body).anchor =
        Anchor::Zero);
}

#[test]
fn stack_that_entry_does_not_check() {
    assert_rejected!(INLINED, Rejection::Stack, |body| body.inlined_stack = 0);
    assert_rejected!(INLINED, Rejection::Stack, |body| body.inlined_stack =
        u32::MAX);
    assert_rejected!(INLINED, Rejection::Stack, |body| body.sites[0].stack = 4);
    assert_rejected!(INLINED, Rejection::Access(_), |body| place(body).offset =
        -13);
    // The frame is 8 bytes, and `vmMain`'s arguments take 60.
    assert_rejected!(INLINED, Rejection::Access(_), |body| place(body).offset =
        65);
}

#[test]
fn a_body_that_is_not_in_ssa_form() {
    assert_rejected!(TESTED, Rejection::Malformed, |body| {
        let first = body[Body::ENTRY].ops[0];
        body[Body::ENTRY].ops.push(first);
    });
    assert_rejected!(LOOP, Rejection::Malformed, |body| {
        body[Body::ENTRY].edges[0].arguments.clear();
    });
}
