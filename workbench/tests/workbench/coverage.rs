use crate::generated::Program;
use crate::sample::{self, MODULE};
use qvm_runtime::{Backend, Compilation, Config, Instance, Module, TrapTable};
use qvm_tools::Symbols;
use qvm_workbench::{Coverage, counting, stepping};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{cell::Cell, sync::Arc};

/// The trace file and the summary, after the valid command has run in each of two instances.
fn covered(symbols: &Symbols) -> (String, String) {
    let mut instances = [(); 2].map(|()| sample::instance(MODULE, Config::new()));
    let coverage = Coverage::new(instances[0].module());
    for instance in &mut instances {
        instance.observe(coverage.clone());
        instance.call(0, &[]).unwrap();
    }
    let mut lcov = Vec::new();
    coverage
        .write_lcov(symbols, "errors.qvm".as_ref(), &mut lcov)
        .unwrap();
    let summary = coverage.summary(symbols).to_string();
    (String::from_utf8(lcov).unwrap(), summary)
}

#[test]
fn sources_give_a_count_for_each_line() {
    let (lcov, summary) = covered(&sample::sources());
    let count = |text| {
        let line = sample::line_with(text);
        let (file, number) = line.split_once(':').unwrap();
        let path = sample::folder().join(file).canonicalize().unwrap();
        let (_, record) = lcov
            .split_once(&format!("SF:{}\n", path.display()))
            .unwrap();
        let mut lines = record.lines().take_while(|line| *line != "end_of_record");
        lines.find_map(|line| line.strip_prefix(&format!("DA:{number},")))
    };
    assert_eq!(count("total += *numbers++"), Some("20"));
    assert_eq!(count("motto[1] = 'y'"), Some("2"));
    assert_eq!(count("case 3:"), Some("0"));
    assert_eq!(count("The second file"), None);
    assert!(lcov.contains("FN:7,sum\n") && lcov.contains("FNDA:2,sum\n"));
    assert!(
        summary.ends_with("%), 3 of 7 functions (42.9%)"),
        "{summary}"
    );
}

#[test]
fn without_sources_each_function_is_a_line() {
    let (lcov, summary) = covered(&sample::names());
    assert!(lcov.starts_with("SF:errors.qvm\nFN:1,vmMain\n"), "{lcov}");
    assert!(lcov.contains("FNDA:0,dangling\n") && lcov.ends_with("LF:7\nLH:3\nend_of_record\n"));
    assert_eq!(summary, "3 of 7 functions (42.9%)");
}

#[test]
fn the_total_of_lines_is_the_same_whatever_has_run() {
    let symbols = sample::sources();
    let mut instance = sample::instance(MODULE, Config::new());
    let coverage = Coverage::new(instance.module());
    instance.observe(coverage.clone());
    let lines = || coverage.summary(&symbols).lines.unwrap();
    let before = lines();
    for command in 0..26 {
        let _ = instance.call(command, &[]);
    }
    assert_eq!(before.covered, 0);
    assert!(lines().covered > 0);
    assert_eq!(lines().total, before.total);
}

/// How often each instruction has run, by the reference machine.
fn stepped<S>(mut instance: Instance<S>, run: impl Fn(&mut Instance<S>)) -> Vec<u64> {
    let coverage = Coverage::new(instance.module());
    instance.observe(coverage.clone());
    run(&mut instance);
    coverage.counts()
}

/// The same, by the counts of its blocks.
fn followed<S>(mut instance: Instance<S>, run: impl Fn(&mut Instance<S>)) -> Vec<u64> {
    let coverage = Coverage::new(instance.module());
    coverage.follow(instance.module());
    run(&mut instance);
    coverage.counts()
}

#[test]
fn blocks_count_as_steps_do_through_faults_nested_calls_and_retreats() {
    let retreats = Arc::new(AtomicU64::new(0));
    let failures = Cell::new(0);
    for seed in 0..150 {
        let program = Program::new(seed);
        let run = |instance: &mut Instance<_>| {
            let failed = program.run(instance).into_iter().filter(Result::is_err);
            failures.set(failures.get() + failed.count());
        };
        let expected = stepped(program.instance(&stepping(program.config.clone())), run);
        let config = counting(program.config.clone()).count_retreats(Arc::clone(&retreats));
        let ways = [
            config.clone().backend(Backend::Interp),
            config.clone().compilation(Compilation::Lazy),
            config.verify_code(false).random_tiers(seed),
        ];
        for (way, config) in ways.iter().enumerate() {
            let counts = followed(program.instance(config), run);
            assert!(counts == expected, "seed {seed}, way {way}");
        }
    }
    assert!(failures.get() > 100);
    let has_jit = Module::new(MODULE).unwrap().backend() == Backend::Jit;
    assert_eq!(retreats.load(Relaxed) > 0, has_jit);
}

#[test]
fn a_function_that_is_too_costly_to_compile_is_counted() {
    // Each instruction at the depth of an open jump is a landing.
    let body = "CONST 64\nCONST 1\nSTORE4\n".repeat(60_000);
    let source = format!("ENTER 8\nLOCAL 16\nLOAD4\nJUMP\n{body}CONST 1\nCONST 0\nDIVI\nLEAVE 8");
    let file = qvm_runtime::text::assemble(&source).unwrap().encode();
    let instance = |config: Config| {
        let module = Module::with_config(&file, &config.verify_code(false)).unwrap();
        Instance::new(&module, &TrapTable::new(), ()).unwrap()
    };
    let run = |instance: &mut Instance<()>| {
        instance.call(7, &[]).unwrap_err();
        assert_eq!(instance.module().compiled_functions(), 0);
    };
    let expected = stepped(instance(stepping(Config::new())), run);
    assert_eq!(expected[..8], [1, 1, 1, 1, 0, 0, 0, 1]);
    assert_eq!(expected[expected.len() - 2..], [1, 0]);
    let lazy = counting(Config::new()).compilation(Compilation::Lazy);
    assert!(followed(instance(lazy), run) == expected);
}
