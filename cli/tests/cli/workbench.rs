//! Source lines, the sanitizer and coverage, on the workbench's module of errors.

use crate::harness::{Folder, assert_holds};
use serde_json::Value;
use std::{fs, path::Path};

/// A folder with the module, its sources and their assembly.
fn sample() -> Folder {
    let folder = Folder::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../workbench/tests/data/errors");
    for entry in fs::read_dir(sample).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        folder.write(&name, fs::read(entry.path()).unwrap());
    }
    folder
}

#[test]
fn backtraces_traces_profiles_and_disassembly_show_lines() {
    let folder = sample();
    let fault = folder.fails("run errors.qvm --sources . -- 5");
    assert_holds(&fault, "in descend+0 at helpers.c:19\n");
    let trace = folder.ok("run errors.qvm --sources . --trace-traps=G_ARGV -- 11");
    assert_holds(trace.err, " at errors.c:41: G_ARGV(0, ");
    let text = folder.ok("disasm errors.qvm --function sum --sources errors.asm helpers.asm");
    assert_holds(&text.out, "  helpers.c:10\n");
    assert!(
        !text.out.contains("&greetings"),
        "the sources say that 4 is a number"
    );
    let spin = "run errors.qvm --sources . --profile out.svg --timeout 0.3 -- 30";
    assert_holds(folder.fails(spin), "vmMain at errors.c:27");
}

#[test]
fn sources_are_found_below_a_folder() {
    let folder = sample();
    folder.make_folder("vm/game");
    for name in ["errors.asm", "helpers.asm"] {
        folder.write(&format!("vm/game/{name}"), folder.read(name));
    }
    let fault = folder.fails("run errors.qvm --sources vm -- 5");
    assert_holds(&fault, "at helpers.c:19\n");
}

#[test]
fn stale_sources_are_refused_before_the_run() {
    let folder = sample();
    let text = String::from_utf8(folder.read("helpers.asm")).unwrap();
    folder.write("helpers.asm", text.replace("ADDI4", "SUBI4"));
    let error = folder.fails("run errors.qvm --sources .");
    assert_holds(&error, "helpers.asm is stale");
    assert_holds(&error, "differs from helpers.c:10 on");
}

#[test]
fn the_sanitizer_stops_a_run_and_its_replay_or_warns() {
    let folder = sample();
    let found = "sanitizer: global-overrun: a read of 4 bytes at offset 40 of `scores`";
    assert_holds(folder.fails("run errors.qvm --sanitize -- 9"), found);

    let warned = folder.ok("run errors.qvm --sanitize=warn --record run.rec -- 9");
    assert_holds(&warned.err, found);
    assert_holds(&warned.err, "sanitizer: 1 finding\n");

    let replayed = folder.exits(1, "replay run.rec --sanitize --sources . --json");
    let error = &serde_json::from_str::<Value>(&replayed.out).unwrap()["error"];
    assert_eq!(error["kind"], "sanitizer");
    assert_eq!(error["backtrace"][0]["function"], "sum");
    assert_eq!(error["backtrace"][0]["file"], "helpers.c");
    assert_eq!(error["backtrace"][0]["line"], 10);

    assert_eq!(
        folder.ok("run errors.qvm --sanitize --backend interp").err,
        ""
    );
    for line in [
        "run errors.qvm --sanitize --backend jit",
        "diff errors.qvm --sanitize",
    ] {
        assert_holds(folder.exits(2, line).err, "cannot watch the JIT");
    }
}

#[test]
fn an_accepted_finding_is_listed_but_only_a_new_one_fails() {
    let folder = sample();
    folder.ok("run errors.qvm --record run.rec -- 9");
    let replay = "replay run.rec --sanitize --sources . --accept known.txt";
    folder.write(
        "known.txt",
        "\u{feff}format 1\r\n\r\nGlobal-Overrun  sum # inherited\r\n",
    );
    let findings = &folder.json(replay)["findings"];
    assert_eq!(findings[0]["accepted"], true);
    assert_eq!(findings[0]["backtrace"][0]["function"], "sum");

    folder.write("known.txt", "null sum\nglobal-overrun other");
    assert_holds(folder.fails(replay), "sanitizer: global-overrun");
    folder.write("known.txt", "\noverrun sum");
    assert_holds(folder.fails(replay), "known.txt:2: ");
}

#[test]
fn coverage_is_written_even_after_a_fault() {
    let folder = sample();
    let error = folder.fails("run errors.qvm --sources . --coverage lcov.info -- 5");
    assert_holds(error, " lines (");
    assert_holds(
        String::from_utf8(folder.read("lcov.info")).unwrap(),
        "\nDA:21,",
    );
    let summary = folder.ok("run errors.qvm --coverage lcov.info").err;
    assert_eq!(summary, "coverage: 3 of 7 functions (42.9%)\n");
}

#[test]
fn generated_code_counts_the_lines_that_the_reference_does() {
    let folder = sample();
    folder.ok("run errors.qvm --sources . --coverage compiled.info --backend jit");
    folder.ok("run errors.qvm --sources . --coverage stepped.info --backend reference");
    assert_eq!(folder.read("compiled.info"), folder.read("stepped.info"));
}

#[test]
fn by_default_coverage_stops_exactly_at_a_fault() {
    let folder = sample();
    folder.fails("run errors.qvm --sources . --coverage default.info -- 5");
    folder.fails("run errors.qvm --sources . --coverage stepped.info --backend reference -- 5");
    assert_eq!(folder.read("default.info"), folder.read("stepped.info"));
}
