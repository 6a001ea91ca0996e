//! What holds for every generated program. `QVM_FUZZ_CASES` sets how many each test tries.

use arbitrary::Unstructured;
use qvm_fuzz::{Case, Manners, Shape, generate, random_input, targets};
use qvm_runtime::Module;
use std::ops::Range;

const DEFAULT_CASES: u64 = 1500;

fn seeds() -> Range<u64> {
    0..std::env::var("QVM_FUZZ_CASES").map_or(DEFAULT_CASES, |cases| cases.parse().unwrap())
}

pub fn case(seed: u64, manners: Manners) -> Case {
    generate(&mut Unstructured::new(&random_input(seed)), manners)
}

#[test]
fn every_generated_program_loads() {
    for manners in [Manners::Tame, Manners::Wild] {
        let exhausted = generate(&mut Unstructured::new(&[]), manners);
        for case in seeds().map(|seed| case(seed, manners)).chain([exhausted]) {
            assert!(case.loads(), "{case}");
        }
    }
}

#[test]
fn backends_agree_on_generated_programs() {
    for seed in seeds() {
        let case = targets::generated_case(&random_input(seed));
        if let Err(difference) = case.settings.compare_backends(&case.file().unwrap()) {
            panic!("{difference}\nto shrink it: cargo run -p qvm-fuzz -- soak {seed} 1");
        }
    }
}

#[test]
fn frame_models_agree_on_tame_programs() {
    for case in seeds().map(|seed| case(seed, Manners::Tame)) {
        if let Err(difference) = case.settings.compare_frame_models(&case.file().unwrap()) {
            panic!("{difference}\n{case}");
        }
    }
}

#[test]
fn the_costly_shapes_compile_when_small() {
    for seed in 0..40 {
        let shape = Shape::random(seed, 6);
        let module = Module::with_config(&shape.file(), &shape.config()).unwrap();
        let functions = module.compile_all().unwrap();
        assert_eq!(module.compiled_functions(), functions, "{shape:?}");
    }
}

#[test]
fn backends_agree_on_mutated_modules() {
    // Each compiles a whole module, so takes far longer than a generated program.
    let inputs = Vec::from_iter(
        seeds()
            .step_by(20)
            .map(|seed| random_input(seed)[..64].to_vec()),
    );
    let loads = |input: &&Vec<u8>| targets::mutated_case(input).is_some_and(|case| case.loads());
    assert!(
        inputs.iter().filter(loads).count() * 2 > inputs.len(),
        "most do not load"
    );
    inputs.iter().for_each(|input| targets::mutated(input));
}

#[test]
fn generated_code_checks_a_traps_words_as_the_forwarder_does() {
    let inputs = Vec::from_iter(seeds().map(random_input));
    let direct: usize = inputs.iter().map(|it| targets::direct_calls(it)).sum();
    let usual = inputs.len() / 4..inputs.len() * 7 / 8;
    assert!(usual.contains(&direct), "{direct} calls went directly");
}
