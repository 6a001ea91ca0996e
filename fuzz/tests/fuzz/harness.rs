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
        difference.starts_with("private frames give [Ok(0), Ok(0)]"),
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
