//! The compiled modules print what the engines, or IEEE 754, say that they should.

use crate::support::{configs, instance, lazy, modules};
use qvm_runtime::{Backend, Compilation, Config, FrameModel};
use std::fs;

fn output(file: &[u8], config: &Config) -> String {
    let mut instance = instance(file, config);
    instance.call(0, &[]).unwrap();
    String::from_utf8(instance.into_state()).unwrap()
}

/// Each module's stem, and its expected output.
fn expectations() -> Vec<(std::path::PathBuf, String)> {
    let folder = modules().join("conformance");
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "expected")
    });
    let paths = Vec::from_iter(paths.chain([folder.join("disputed/ieee_edges.ieee")]));
    assert_eq!(paths.len(), 15);
    paths
        .into_iter()
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_module_prints_its_expected_output() {
    for (path, expected) in expectations() {
        for version in ["v1.qvm", "v2.qvm"] {
            let file = fs::read(path.with_extension(version)).unwrap();
            for config in configs() {
                assert!(
                    output(&file, &config) == expected,
                    "{} {version} {config:?}",
                    path.display()
                );
            }
        }
    }
}

#[test]
fn options_that_change_no_result_change_no_output() {
    for (path, expected) in expectations() {
        let file = fs::read(path.with_extension("v2.qvm")).unwrap();
        for &compilation in Compilation::ALL {
            let config = lazy(Backend::Jit)
                .compilation(compilation)
                .fuel(true)
                .interruptible(true);
            let config = config.observable(compilation == Compilation::Lazy);
            assert!(
                output(&file, &config) == expected,
                "{} {compilation}",
                path.display()
            );
        }
    }
}

const ORDINARY: &str = "expected.tsv";
const CLIFFS: &str = "cliffs.tsv";

fn check_benchmarks(lists: &[&str], config: &Config, models: &[FrameModel]) {
    let read = |list| fs::read_to_string(modules().join("bench").join(list)).unwrap();
    let tables = Vec::from_iter(lists.iter().map(read));
    let lines = tables.iter().flat_map(|table| table.lines().skip(1));
    let rows = Vec::from_iter(lines.filter_map(|row| row.split_once('\t')));
    assert!(rows.len() >= 5 * lists.len());
    for (name, checksum) in rows {
        let file = fs::read(modules().join(format!("bench/{name}.qvm"))).unwrap();
        for &model in models {
            let expected = format!("BENCH {name} checksum={checksum} ms=0\n");
            let mut instance = instance(&file, &config.clone().frame_model(model));
            instance.call(0, &[]).unwrap();
            assert_eq!(
                String::from_utf8_lossy(instance.state()),
                expected,
                "{model}"
            );
            let module = instance.module();
            if module.backend() == Backend::Jit {
                assert!(
                    module.compiled_functions() > 0,
                    "{name} was only interpreted with {model} frames"
                );
            }
        }
    }
}

#[test]
fn the_reference_machine_is_what_runs_when_it_is_chosen() {
    let file = fs::read(modules().join("conformance/calls.v2.qvm")).unwrap();
    let instance = instance(&file, &lazy("reference".parse().unwrap()));
    assert_eq!(instance.module().backend(), Backend::Reference);
    assert!(instance.module().compile_all().is_err());
}

#[test]
fn benchmarks_give_their_checksums_on_the_jit() {
    check_benchmarks(&[ORDINARY], &lazy(Backend::Jit), FrameModel::ALL);
}

#[test]
fn benchmarks_and_cliffs_give_their_checksums_when_compiled_from_a_profile() {
    let tiered = Config::new().verify_code(true);
    check_benchmarks(&[ORDINARY, CLIFFS], &tiered, FrameModel::ALL);
}

#[test]
#[ignore = "takes minutes"]
fn benchmarks_give_their_checksums_on_the_interpreter_with_private_frames() {
    check_benchmarks(&[ORDINARY], &lazy(Backend::Interp), &[FrameModel::Private]);
}

#[test]
#[ignore = "takes minutes"]
fn benchmarks_give_their_checksums_on_the_interpreter_with_flat_frames() {
    check_benchmarks(&[ORDINARY], &lazy(Backend::Interp), &[FrameModel::Flat]);
}
