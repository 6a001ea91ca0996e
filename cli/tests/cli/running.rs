use crate::harness::{DIVIDE, Folder, HELLO, assert_holds, conformance, module, pak};
use std::fs;

const ENDLESS: &str = "ENTER 8 | again: CONST again | JUMP";

#[test]
fn conformance_modules_print_what_is_expected() {
    let folder = Folder::new();
    let paths = fs::read_dir(conformance())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "expected")));
    assert!(paths.len() >= 14);
    for path in paths {
        for (version, options) in [
            ("v1.qvm", "--backend jit"),
            ("v1.qvm", "--backend reference"),
            ("v2.qvm", "--backend interp --frame-model flat"),
        ] {
            folder.write("m.qvm", fs::read(path.with_extension(version)).unwrap());
            let output = folder.ok(&format!("run m.qvm {options}"));
            assert_eq!(
                output.out,
                fs::read_to_string(&path).unwrap(),
                "{path:?} {options}"
            );
            assert_eq!(output.err, "");
        }
    }
}

#[test]
fn the_command_follows_two_dashes() {
    let folder = Folder::with_module(DIVIDE);
    for (words, result) in [
        ("2", 42),
        ("-2 7", -42),
        ("0xffffffff", -84),
        ("game_client_think", 12),
    ] {
        assert_eq!(
            folder.ok(&format!("run m.qvm -v -- {words}")).err,
            format!("vmMain returned {result}\n")
        );
    }
}

#[test]
fn text_reaches_a_pipe_exactly() {
    let folder = Folder::with_module(&HELLO.replace("hello", r"\x1b[2J\xff\r"));
    assert_eq!(
        folder.command("run m.qvm").output().unwrap().stdout,
        b"\x1b[2J\xff\r\n"
    );
}

#[test]
fn a_fault_shows_its_backtrace_with_any_symbols() {
    let folder = Folder::with_module(DIVIDE);
    let expected = "error: division by zero (at instruction 11)\n  \
                    #0 instruction 11 in fn_7+4\n  #1 instruction 5 in vmMain+5\n";
    assert_eq!(folder.fails("run m.qvm"), expected);
    folder.write("m.map", "0 7 Beside\r\n");
    assert_holds(folder.fails("run m.qvm --backend interp"), "in Beside+4");
    folder.write("other.map", "0 7 Named\n0 8 Stale");
    let named = folder.fails("run m.qvm --symbols other.map");
    assert_holds(&named, "in Named+4");
    assert_holds(&named, "another build");
    folder.write(
        "m.pk3",
        pak(&[
            ("vm/qagame.qvm", &module(DIVIDE)),
            ("vm/QAGAME.map", b"0 7 Packed"),
        ]),
    );
    assert_holds(folder.fails("run m.pk3"), "in Packed+4");
}

#[test]
fn a_bad_map_is_an_error_only_if_it_was_named() {
    let folder = Folder::with_module(HELLO);
    folder.write("m.map", "\n{\n");
    assert_holds(
        folder.ok("run m.qvm").err,
        "warning: ignoring m.map: line 2",
    );
    assert_holds(folder.fails("run m.qvm --symbols m.map"), "m.map: line 2");
}

#[test]
fn limits_stop_an_endless_loop() {
    let folder = Folder::with_module(ENDLESS);
    for command in ["run --backend jit", "run --backend interp", "play"] {
        assert_holds(
            folder.fails(&format!("{command} m.qvm --timeout 0.1")),
            "timeout",
        );
        assert_holds(
            folder.fails(&format!("{command} m.qvm --fuel 1000")),
            "out of fuel",
        );
    }
}

#[test]
fn limits_span_all_the_calls_of_a_match() {
    let folder = Folder::with_module("ENTER 8 | PUSH | LEAVE 8");
    assert_holds(
        folder.fails("play m.qvm --players 0 --fuel 100"),
        "out of fuel",
    );
    assert_holds(
        folder.fails("play m.qvm --players 0 --seconds 200000 --timeout 0.01"),
        "timeout",
    );
}

#[test]
fn bounds_fault_reports_the_first_stray_access() {
    let folder = Folder::with_module("ENTER 8 | CONST 0x7000000 | LOAD4 | LEAVE 8");
    folder.ok("run m.qvm");
    let message = folder.fails("run m.qvm --bounds fault");
    assert_holds(
        message,
        "address 0x7000000 is outside guest memory (at instruction 2)\n  #0",
    );
}

#[test]
fn traces_and_profiles_stay_off_standard_output() {
    let folder = Folder::with_module(HELLO);
    let output = folder.ok("run --trace-traps m.qvm --profile p.svg");
    assert_eq!(output.out, "hello\n");
    assert_holds(output.err, r#"vmMain+4: G_PRINT("hello\n")"#);
    assert!(folder.read("p.svg").trim_ascii_end().ends_with(b"</svg>"));
    assert_eq!(folder.ok("run m.qvm --trace-traps=G_TRACE").err, "");
}

#[test]
fn a_run_that_times_out_is_still_profiled() {
    let folder = Folder::with_module(ENDLESS);
    assert_holds(
        folder.fails("run m.qvm --timeout 0.5 --profile p.svg"),
        "100.0%  vmMain",
    );
}

#[test]
#[cfg(feature = "jit")]
fn diff_runs_both_backends_but_prints_once() {
    let output = Folder::with_module(HELLO).ok("diff m.qvm");
    assert_eq!(output.out, "hello\n");
    assert_holds(output.err, "agree");
    assert_holds(
        Folder::with_module(DIVIDE).fails("diff m.qvm"),
        "division by zero",
    );
}
