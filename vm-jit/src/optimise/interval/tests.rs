//! The range analysis is as tight as the optimiser needs, and never wrong.

use super::Interval;
use crate::optimise::comparisons::{holds, negated, swapped};
use crate::testing::{self, Bounded, binary_opcode, bounded, comparison, unary_opcode};
use proptest::prelude::*;
use qvm_core::Opcode::*;

const ANY: Interval = Interval::ANY;

fn of(low: i32, high: i32) -> Interval {
    Interval::new(low, high)
}

fn around(bounded: Bounded) -> Interval {
    of(bounded.low, bounded.high)
}

#[test]
fn the_usual_ways_to_make_an_index_have_tight_bounds() {
    for (opcode, a, b, expected) in [
        (Add, of(0, 9), of(-1, 1), of(-1, 10)),
        (Sub, of(0, 9), of(1, 2), of(-2, 8)),
        (MulI, of(-1, 63), of(600, 600), of(-600, 37_800)),
        (Lsh, of(0, 255), of(34, 34), of(0, 1020)),
        (RshI, of(-8, 8), of(2, 2), of(-2, 2)),
        (RshU, ANY, of(24, 24), of(0, 255)),
        (BAnd, ANY, of(1023, 1023), of(0, 1023)),
        (BOr, of(0, 8), of(0, 3), of(0, 15)),
        (DivI, of(-100, 50), of(10, 20), of(-10, 5)),
        (ModU, ANY, of(10, 10), of(0, 9)),
        (ModI, ANY, of(10, 10), of(-9, 9)),
        (ModI, of(0, 99), of(10, 10), of(0, 9)),
    ] {
        assert_eq!(Interval::binary(opcode, a, b), expected, "{opcode:?}");
    }
    assert_eq!(Interval::of_bytes(2), of(0, 65_535));
    assert_eq!(Interval::of_bytes(4), ANY);
}

#[test]
fn a_result_that_may_wrap_has_no_bounds() {
    assert_eq!(Interval::binary(Add, of(0, i32::MAX), of(1, 1)), ANY);
    assert_eq!(Interval::binary(Lsh, of(0, 1), of(31, 31)), ANY);
    assert_eq!(Interval::binary(MulI, of(0, 1 << 16), of(0, 1 << 15)), ANY);
    assert_eq!(Interval::binary(RshU, ANY, of(0, 0)), ANY);
    assert_eq!(Interval::unary(NegI, of(i32::MIN, 0)), ANY);
}

#[test]
fn a_test_narrows_only_what_it_must() {
    assert_eq!(ANY.given(LtI, of(10, 10)), of(i32::MIN, 9));
    assert_eq!(ANY.given(LtU, of(10, 10)), of(0, 9));
    assert_eq!(ANY.given(LtU, of(-1, 10)), ANY);
    assert_eq!(of(0, 9).given(Ne, of(0, 0)), of(1, 9));
    assert_eq!(of(0, 9).given(Ne, of(5, 5)), of(0, 9));
    assert_eq!(of(0, 9).compare(LtU, of(10, 10)), Some(true));
    assert_eq!(of(-1, 9).compare(LtU, of(10, 10)), None);
}

proptest! {
    #![proptest_config(testing::many_cases())]

    #[test]
    fn a_unary_result_lies_within_its_bounds(opcode in unary_opcode(), a in bounded()) {
        let result = Interval::only(testing::unary(opcode, a.word));
        prop_assert!(Interval::unary(opcode, around(a)).contains(result));
    }

    #[test]
    fn a_binary_result_lies_within_its_bounds(
        opcode in binary_opcode(), a in bounded(), b in bounded()
    ) {
        let bounds = Interval::binary(opcode, around(a), around(b));
        prop_assert!(bounds.low <= bounds.high);
        if let Some(result) = testing::binary(opcode, a.word, b.word) {
            prop_assert!(bounds.contains(Interval::only(result)));
        }
    }

    #[test]
    fn what_a_test_tells_is_true(opcode in comparison(), a in bounded(), b in bounded()) {
        let outcome = testing::compare(opcode, a.word, b.word);
        prop_assert_eq!(holds(opcode, a.word, b.word), Some(outcome));
        prop_assert_ne!(around(a).compare(opcode, around(b)), Some(!outcome));

        let held = if outcome { opcode } else { negated(opcode) };
        let left = around(a).given(held, around(b));
        let right = around(b).given(swapped(held), left);
        prop_assert!(left.contains(Interval::only(a.word)));
        prop_assert!(right.contains(Interval::only(b.word)));
    }
}
