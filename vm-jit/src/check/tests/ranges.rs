//! The checker's arithmetic is never wrong, and never weaker than the optimiser's.

use crate::check::range::Range;
use crate::optimise::interval::Interval;
use crate::testing::{self, Bounded, binary_opcode, bounded, comparison, unary_opcode};
use proptest::prelude::*;

fn around(bounded: Bounded) -> Range {
    Range::new(bounded.low.into(), bounded.high.into())
}

fn interval(bounded: Bounded) -> Interval {
    Interval::new(bounded.low, bounded.high)
}

fn range(interval: Interval) -> Range {
    Range::new(interval.low.into(), interval.high.into())
}

/// The same bounds as the optimiser has, or tighter ones: the checker forgets nothing.
fn as_tight(bounded: Bounded) -> [Range; 3] {
    let upper_part = Bounded {
        low: bounded.word,
        ..bounded
    };
    [
        around(bounded),
        around(upper_part),
        Range::only(bounded.word),
    ]
}

proptest! {
    #![proptest_config(testing::many_cases())]

    #[test]
    fn unary_ranges(opcode in unary_opcode(), a in bounded()) {
        let claimed = range(Interval::unary(opcode, interval(a)));
        for operand in as_tight(a) {
            let found = Range::of_unary(opcode, operand);
            prop_assert!(found.contains(Range::only(testing::unary(opcode, a.word))));
            prop_assert!(claimed.contains(found));
        }
    }

    #[test]
    fn binary_ranges(opcode in binary_opcode(), a in bounded(), b in bounded()) {
        let claimed = range(Interval::binary(opcode, interval(a), interval(b)));
        let result = testing::binary(opcode, a.word, b.word).map_or(Range::EMPTY, Range::only);
        for left in as_tight(a) {
            for right in as_tight(b) {
                let found = Range::of_binary(opcode, left, right);
                prop_assert!(found.contains(result));
                prop_assert!(claimed.contains(found));
            }
        }
    }

    #[test]
    fn compared_ranges(opcode in comparison(), a in bounded(), b in bounded()) {
        let outcome = testing::compare(opcode, a.word, b.word);
        let [left, right] = Range::compared(opcode, outcome, around(a), around(b));
        prop_assert!(left.contains(Range::only(a.word)));
        prop_assert!(right.contains(Range::only(b.word)));
        if outcome {
            prop_assert!(range(interval(a).given(opcode, interval(b))).contains(left));
        }
    }
}
