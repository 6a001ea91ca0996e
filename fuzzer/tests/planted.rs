//! The fuzzer, on a game with planted bugs and no symbols.

use qvm_fuzzer::{Fuzzer, Target};
use qvm_runtime::Config;
use qvm_runtime::traps::ModuleKind;
use qvm_server::scenario::{Run, Scenario};
use qvm_server::{GameFile, Options};
use qvm_tools::Symbols;
use qvm_workbench::Sanitizer;
use std::ops::ControlFlow;
use std::path::Path;

/// Far more than it needs.
const MAX_CASES: u64 = 20_000_000;

fn game() -> GameFile {
    GameFile::from_bytes(include_bytes!("data/planted.qvm").into())
}

fn open(folder: &Path) -> Fuzzer {
    Fuzzer::open(Target::new(game(), Options::default()), folder, 1).unwrap()
}

fn fails_under_the_sanitizer(path: &Path) -> bool {
    let (scenario, options) = (Scenario::open(path).unwrap(), Options::default());
    let config = qvm_workbench::stepping(Config::new());
    let mut run = Run::new(&scenario, &game(), &options, config, |_| Ok(())).unwrap();
    let (instance, catalog) = (
        run.instance_mut(),
        options.dialect.catalog(ModuleKind::Qagame),
    );
    let stop = |_: &_| ControlFlow::Break(());
    instance.observe(Sanitizer::new(
        instance.module(),
        Symbols::default(),
        catalog,
        stop,
    ));
    run.play()
        .is_err_and(|it| matches!(it.cause, qvm_server::scenario::Cause::Server(_)))
}

#[test]
fn each_bug_is_found_once_and_is_not_new_to_the_next_run() {
    let folder = tempfile::tempdir().unwrap();
    let fuzzer = open(folder.path());
    let is_done = || fuzzer.progress().new_findings >= 5 || fuzzer.progress().cases > MAX_CASES;
    fuzzer.run(2, is_done).unwrap();

    let mut findings = fuzzer.findings();
    findings.sort_by(|a, b| a.kind.cmp(&b.kind));
    let expected = [
        ("fault", "split 7654321"),
        ("frame-overrun", "clantag="),
        ("global-overrun", "order "),
        ("hang", "arm now"),
        ("null", "code K7!"),
    ];
    assert_eq!(findings.len(), expected.len(), "{findings:#?}");
    for (finding, (kind, step)) in findings.iter().zip(expected) {
        assert_eq!(finding.kind, kind);
        assert!(
            finding.steps.iter().any(|it| it.contains(step)),
            "{finding:#?}"
        );
        assert!(fails_under_the_sanitizer(&finding.file), "{finding:#?}");
    }

    let next = open(folder.path());
    next.run(1, || next.progress().cases > 5000).unwrap();
    assert!(next.unreadable().is_empty());
    assert_eq!(
        (next.progress().old_findings, next.progress().new_findings),
        (5, 0)
    );
}
