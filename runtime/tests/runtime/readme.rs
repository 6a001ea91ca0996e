//! The README's example.

include!("../data/readme.rs");

#[test]
fn the_readme_shows_the_example_that_is_tested() {
    let mut blocks = include_str!("../../../README.md").split("```");
    let shown = blocks.find_map(|block| block.strip_prefix("rust")).unwrap();
    assert_eq!(shown.trim(), include_str!("../data/readme.rs").trim());
}

#[test]
fn the_example_runs_the_module_that_the_readme_suggests() {
    let printed = run(include_bytes!("../../../modules/conformance/calls.v2.qvm")).unwrap();
    assert_eq!(
        printed,
        include_str!("../../../modules/conformance/calls.expected")
    );
}
