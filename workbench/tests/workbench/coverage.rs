use crate::sample::{self, MODULE};
use qvm_runtime::Config;
use qvm_tools::Symbols;
use qvm_workbench::Coverage;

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
