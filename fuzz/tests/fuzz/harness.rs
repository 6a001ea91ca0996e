//! The harness itself: that it can fail, and that what it prints can be used.

use crate::properties::case;
use qvm_fuzz::{Case, Manners, Settings, shrink};

#[test]
fn a_case_survives_being_saved_as_text() {
    for seed in 0..200 {
        let case = case(seed, [Manners::Tame, Manners::Wild][seed as usize % 2]);
        let saved: Case = format!("; what differed\n{case}").parse().unwrap();
        assert_eq!((saved.settings, saved.tame), (case.settings, case.tame));
        assert!(saved.file().unwrap() == case.file().unwrap(), "{case}");
    }
}

#[test]
fn a_header_is_optional_but_must_make_sense() {
    assert_eq!(
        "ENTER 8".parse::<Case>().unwrap().settings,
        Settings::default()
    );
    let error = "; case: colour=red".parse::<Case>().unwrap_err();
    assert_eq!(error.to_string(), "unknown setting \"colour=red\"");
}

#[test]
fn shrinking_keeps_the_failure_and_little_else() {
    let fails = |case: &Case| case.assembly.contains("BLOCK_COPY");
    let is_large = |case: &Case| case.assembly.lines().count() > 300;
    let mut cases = (0..).map(|seed| case(seed, Manners::Wild));
    let small = shrink(
        cases.find(|case| fails(case) && is_large(case)).unwrap(),
        fails,
    );
    assert!(small.loads() && fails(&small), "{small}");
    assert!(small.assembly.lines().count() < 40, "{small}");
}

#[test]
fn a_program_that_sees_its_frame_model_is_reported() {
    // The second call finds what the first one left, unless the local is private.
    let stale_local = "ENTER 12\nLOCAL 8\nLOAD4\nLOCAL 8\nCONST 7\nSTORE4\nLEAVE 12";
    let case: Case = stale_local.parse().unwrap();
    assert_eq!(case.check(), Ok(()));
    let difference = Case { tame: true, ..case }.check().unwrap_err();
    assert!(
        difference.starts_with("private frames give Ok(0)"),
        "{difference}"
    );
}

#[test]
fn most_generated_programs_run_for_a_while() {
    let cases = (0..200).map(|seed| case(seed, Manners::Wild));
    assert!(
        cases
            .filter(|case| case.executed_instructions() > 200)
            .count()
            > 120
    );
}

#[test]
fn calls_are_compared_until_one_makes_a_raw_nan() {
    // The first call's command is 0, and the second's is not.
    let divide = |by: &str| format!("ENTER 8\nCONST 0\n{by}\nCVIF\nDIVF\nLEAVE 8");
    for (divisor, decided) in [
        ("CONST 1", 2),
        ("LOCAL 16\nLOAD4\nCONST 6\nSUB", 1),
        ("LOCAL 16\nLOAD4", 0),
    ] {
        let file = divide(divisor).parse::<Case>().unwrap().file().unwrap();
        assert_eq!(Settings::default().decided_calls(&file), 2);
        let plain = Settings::of_a_plain_embedder();
        assert_eq!(plain.decided_calls(&file), decided);
        assert_eq!(plain.compare_backends(&file), Ok(()));
    }
}

#[test]
fn the_default_configuration_and_large_memories_are_compared() {
    let cases = Vec::from_iter((0..600).map(|seed| case(seed, Manners::Wild)));
    let is_compared = |case: &&Case| case.settings.decided_calls(&case.file().unwrap()) > 0;
    let is_plain = |case: &&Case| case.settings == Settings::of_a_plain_embedder();
    let is_large = |case: &&Case| {
        let program = qvm_core::Program::load(&case.file().unwrap(), &Default::default());
        program.unwrap().memory_size() > 4 << 20
    };
    assert!(cases.iter().filter(is_plain).filter(is_compared).count() >= 15);
    assert!(cases.iter().filter(is_large).filter(is_compared).count() >= 10);
}
