use crate::generated::Program;
use crate::sample::{self, MODULE};
use qvm_runtime::{Config, FaultKind, FrameModel, Instance, Observer};
use qvm_tools::Symbols;
use qvm_workbench::FindingKind::{self, *};
use qvm_workbench::{Finding, Sanitizer, stepping};
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::mpsc::{Receiver, channel};
use std::{fs, path::Path};

/// What the sanitizer must be given to find an error.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Needs {
    Nothing,
    Names,
    Sources,
}

#[rustfmt::skip]
const ERRORS: &[(i32, FindingKind, Needs, &str)] = &[
    (1, Null, Needs::Nothing, "a read of 4 bytes through a null pointer, at offset 4"),
    (2, Null, Needs::Nothing, "a write of 4 bytes through a null pointer, at offset 0"),
    (3, OutsideMemory, Needs::Nothing, "at 0x7000000, outside"),
    (4, BelowStack, Needs::Nothing, "a local of dangling, which has returned"),
    (5, StackOverflow, Needs::Nothing, "into the globals, of which the last is `"),
    (6, ReadOnly, Needs::Nothing, "a write of 1 byte to a string literal"),
    (7, ReadOnly, Needs::Nothing, "to a string literal"),
    (8, GlobalOverrun, Needs::Sources, "at offset 40 of `scores`, which has 40 bytes"),
    (9, GlobalOverrun, Needs::Names, "at offset 40 of `scores`"),
    (10, FrameOverrun, Needs::Nothing, "of the frame of overrun_frame"),
    (11, GlobalOverrun, Needs::Names, "64 bytes by G_ARGV at offset 0 of `short_word`"),
    (12, GlobalOverrun, Needs::Names, "44 bytes by memset"),
    (13, GlobalOverrun, Needs::Sources, "at offset -4 of `scores`"),
    (15, Null, Needs::Sources, "a read of 1 byte through a null pointer, at offset 8"),
    (16, Null, Needs::Nothing, "by G_PRINT through a null pointer"),
    (20, Uninitialised, Needs::Nothing, "a branch depends on a local"),
    (21, Uninitialised, Needs::Nothing, "the address of a read"),
    (22, Uninitialised, Needs::Nothing, "the argument `index` of G_ARGV"),
    (23, Uninitialised, Needs::Nothing, "what G_POINT_CONTENTS reads"),
    (24, Uninitialised, Needs::Nothing, "a branch"),
    (25, Uninitialised, Needs::Nothing, "read in sum+"),
];

fn sanitized(
    file: &[u8],
    symbols: &Symbols,
    model: FrameModel,
    reaction: ControlFlow<()>,
) -> (Instance<()>, Receiver<Finding>) {
    let mut instance = sample::instance(file, Config::new().frame_model(model));
    let (sender, findings) = channel();
    let report = move |finding: &Finding| {
        sender.send(finding.clone()).unwrap();
        reaction
    };
    let sanitizer = Sanitizer::new(
        instance.module(),
        symbols.clone(),
        sample::catalog(),
        report,
    );
    instance.observe(sanitizer);
    (instance, findings)
}

#[test]
fn each_error_stops_the_call_at_its_line() {
    let sources = sample::sources();
    let givens = [
        (Needs::Nothing, Symbols::default()),
        (Needs::Names, sample::names()),
        (Needs::Sources, sources.clone()),
    ];
    for (given, symbols) in givens {
        for &(command, kind, _, message) in ERRORS.iter().filter(|error| error.2 <= given) {
            for &model in FrameModel::ALL {
                let case = format!("command {command} with {given:?} and {model} frames");
                let (mut instance, findings) = sanitized(MODULE, &symbols, model, Break(()));
                let error = instance.call(command, &[]).expect_err(&case);
                assert_eq!(error.fault().unwrap().kind(), &FaultKind::Interrupted);
                let finding = findings.try_recv().unwrap();
                assert_eq!(finding.kind, kind, "{case}: {finding:?}");
                let line = sources.line(finding.backtrace.frames()[0].instruction);
                let marked = sample::line_with(&format!("/* {command} */"));
                assert_eq!(line.unwrap().to_string(), marked, "{case}");
                let is_named = given == Needs::Nothing || finding.message.contains(message);
                assert!(is_named, "{case}: {}", finding.message);
            }
        }
    }
}

#[test]
fn what_only_looks_like_an_error_is_passed() {
    for symbols in [sample::names(), sample::sources()] {
        let (mut instance, findings) = sanitized(MODULE, &symbols, FrameModel::Flat, Continue(()));
        assert_eq!(instance.call(0, &[]).unwrap(), 44);
        assert_eq!(Vec::from_iter(findings.try_iter()), []);
    }
}

#[test]
fn a_run_that_goes_on_hears_of_each_site_once() {
    let symbols = sample::sources();
    let (mut instance, findings) = sanitized(MODULE, &symbols, FrameModel::Flat, Continue(()));
    for command in [1, 20, 1, 8, 20, 8] {
        instance.call(command, &[]).unwrap();
    }
    // A fault leaves functions that never returned.
    assert!(instance.call(5, &[]).is_err());
    instance.call(0, &[]).unwrap();
    let kinds = Vec::from_iter(findings.try_iter().map(|finding| finding.kind));
    assert_eq!(kinds, [Null, Uninitialised, GlobalOverrun, StackOverflow]);
}

#[test]
fn the_conformance_modules_are_clean() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../modules/conformance");
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let maps = Vec::from_iter(files.filter(|path| path.extension() == Some("map".as_ref())));
    assert!(maps.len() >= 14);
    for map in maps {
        let file = fs::read(map.with_extension("v2.qvm")).unwrap();
        for symbols in [Symbols::open(&map).unwrap(), Symbols::default()] {
            let (mut instance, findings) =
                sanitized(&file, &symbols, FrameModel::Private, Continue(()));
            instance.call(0, &[]).unwrap();
            let findings = Vec::from_iter(findings.try_iter());
            assert_eq!(findings, [], "{}", map.display());
        }
    }
}

/// With a second observer, the sanitizer does not lead the machine.
struct Bystander;

impl Observer for Bystander {}

#[test]
fn it_finds_the_same_alone_as_beside_another_observer() {
    let mut found = 0;
    for seed in 0..150 {
        let program = Program::new(seed);
        let [alone, accompanied] = [false, true].map(|has_company| {
            let mut instance = program.instance(&stepping(program.config.clone()));
            let (sender, findings) = channel();
            let report = move |finding: &Finding| {
                sender.send(finding.clone()).unwrap();
                if seed % 4 == 0 {
                    Break(())
                } else {
                    Continue(())
                }
            };
            let module = instance.module();
            instance.observe(Sanitizer::new(
                module,
                Symbols::default(),
                sample::catalog(),
                report,
            ));
            if has_company {
                instance.observe(Bystander);
            }
            let results = program.run(&mut instance);
            let findings = Vec::from_iter(findings.try_iter());
            (results, findings, instance.fuel(), instance.memory_hash())
        });
        assert_eq!(alone, accompanied, "seed {seed}");
        found += alone.1.len();
    }
    assert!(found > 150);
}

#[test]
fn without_symbols_text_with_room_behind_it_may_be_written_to() {
    let kinds_found = |target: &str| {
        let source = format!(
            r#"ENTER 24 | CONST {target} | ARG 8 | CONST 32 | ARG 12 | CONST 4 | ARG 16
               CONST trap(100) | CALL | LEAVE 24
               .data | .word 0 | .lit | text: .string "text" | array: .string "none\0\0\0\0\0\0\0\0""#
        );
        let image = qvm_runtime::text::assemble(&source.replace('|', "\n")).unwrap();
        let symbols = Symbols::default();
        let (mut instance, findings) =
            sanitized(&image.encode(), &symbols, FrameModel::Flat, Continue(()));
        instance.call(0, &[]).unwrap();
        Vec::from_iter(findings.try_iter().map(|finding| finding.kind))
    };
    assert_eq!(kinds_found("text"), [ReadOnly]);
    assert_eq!(kinds_found("array"), []);
}
