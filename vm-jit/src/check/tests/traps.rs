//! Direct traps as the optimiser made them, each then given one fault. Memory is 65,536 bytes.

use crate::budget::Budget;
use crate::build::{self, Guide};
use crate::check::{Rejection, check};
use crate::ir::{Body, Effort, Passing};
use crate::{optimise, testing};
use qvm_core::direct::{DirectTrap, Length, Pointee};
use qvm_core::{Config, FunctionIndex, TrapNumber};

const VECTOR: Length = Length::Fixed(12);
const WORDS: Length = Length::Counted {
    count: 1,
    element_bytes: 4,
};
const UNKNOWN: &str = "CONST 0|LOAD4";

/// How the optimiser passes a trap's pointer, and which of the other ways the checker accepts.
fn judged(
    length: Length,
    [pointer, count]: [&str; 2],
    others: &[Passing],
) -> (Passing, Vec<Passing>) {
    let pointee = Pointee {
        length,
        is_nullable: true,
    };
    let trap = DirectTrap {
        pointers: vec![Some(pointee), None],
        demands: Vec::new(),
    };
    let mut config = Config::default();
    config.direct_traps.traps.insert(TrapNumber(0), trap);
    let source = format!("ENTER 64|{pointer}|ARG 8|{count}|ARG 12|CONST trap(0)|CALL|LEAVE 64");
    let program = testing::program(&source, &config);
    let function = program.function(FunctionIndex(0));
    let optimised = || {
        let built = build::build(
            &program,
            FunctionIndex(0),
            None,
            Guide::default(),
            Budget::full(),
        );
        optimise::optimise(
            &program,
            function,
            built.unwrap(),
            Effort::Full,
            Budget::full(),
        )
        .unwrap()
    };
    let is_accepted = |&passing: &Passing| {
        let mut body = optimised();
        *first_passing(&mut body) = passing;
        let rejection = check(&program, function, body).err();
        assert!(rejection.is_none_or(|it| it == Rejection::TrapPointer(TrapNumber(0), 0)));
        rejection.is_none()
    };
    let chosen = *first_passing(&mut optimised());
    assert!(is_accepted(&chosen));
    (chosen, others.iter().copied().filter(is_accepted).collect())
}

fn first_passing(body: &mut Body) -> &mut Passing {
    &mut body.passings.values_mut().next().unwrap()[0]
}

#[test]
fn a_pointer_goes_untested_only_if_all_its_bytes_are_surely_in_memory() {
    use Passing::{Counted, Number, Proved, UpTo};
    let others = [Number, Proved, Counted, UpTo(65_525)];
    for pointer in ["CONST 65524", "CONST 0", "LOCAL 52"] {
        assert_eq!(
            judged(VECTOR, [pointer, UNKNOWN], &others),
            (Proved, vec![Proved])
        );
    }
    for pointer in [
        "CONST 65525",
        "CONST -4",
        "LOCAL 0",
        "LOCAL -4",
        "LOCAL 4000",
        UNKNOWN,
    ] {
        assert_eq!(
            judged(VECTOR, [pointer, UNKNOWN], &others),
            (UpTo(65_524), vec![])
        );
    }
    let string = judged(Length::String, [UNKNOWN; 2], &[Proved, UpTo(65_536)]);
    assert_eq!(string, (UpTo(65_535), vec![]));
}

#[test]
fn a_count_is_tested_unless_it_is_a_positive_constant() {
    use Passing::{Counted, Never, Proved, UpTo};
    let others = [Proved, UpTo(0), UpTo(65_525)];
    let passed = |count| judged(WORDS, ["CONST 65524", count], &others);
    assert_eq!(passed("CONST 3"), (Proved, vec![Proved, UpTo(0)]));
    assert_eq!(passed("CONST 4"), (UpTo(65_520), vec![UpTo(0)]));
    assert_eq!(passed(UNKNOWN), (Counted, vec![]));
    for count in ["CONST 0", "CONST -1", "CONST 16385", "CONST 0x40000001"] {
        assert_eq!(passed(count), (Never, vec![]), "{count}");
    }
}
