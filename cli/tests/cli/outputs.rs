//! An output never replaces an input, another output, or a file of another format.

use crate::harness::{Folder, HELLO, assert_holds, module, pak};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// It admits players, and prints nothing.
const IDLE: &str = "ENTER 8 | CONST 0 | LEAVE 8";
const MATCH: &str = "play m.qvm --players 1 --seconds 1";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        if entry.file_type().unwrap().is_dir() {
            files.extend(contents(&entry.path()));
        } else {
            files.insert(entry.path(), fs::read(entry.path()).unwrap_or_default());
        }
    }
    files
}

/// The command must fail for this cause, with no result, and leave every file as it was.
#[track_caller]
fn assert_refused(folder: &Folder, line: &str, cause: &str) {
    let before = contents(folder.path());
    assert_holds(folder.fails(line), cause);
    assert!(before == contents(folder.path()), "qvm {line}");
}

#[test]
fn a_pattern_after_coverage_does_not_lose_the_first_scenario() {
    let folder = Folder::with_module(IDLE);
    for name in ["a.scenario", "b.scenario"] {
        folder.write(name, "module m.qvm\nwait 1 frames\n");
    }
    let cause = "cannot write --coverage a.scenario: it exists, and is not lcov coverage";
    assert_refused(&folder, "test --coverage a.scenario b.scenario", cause);
    assert_refused(&folder, "test --coverage a.scenario .", "the scenario");
    assert_refused(&folder, "test --coverage m.qvm .", "the qagame module");
    folder.write("own.bsp", "IBSP");
    folder.write("b.scenario", "module m.qvm\nmap own.bsp\nwait 1s\n");
    assert_refused(&folder, "test b.scenario --record own.bsp", "the map");
}

#[test]
fn no_output_of_a_match_replaces_any_input() {
    let folder = Folder::with_module(IDLE);
    folder.write("c.qvm", module(IDLE));
    folder.write("u.qvm", module(IDLE));
    folder.write("m.map", "0 0 vmMain\n");
    folder.write("named.map", "0 0 vmMain\n");
    folder.write("own.bsp", "IBSP");
    folder.write("own.toml", folder.ok("dialect q3").out);
    folder.make_folder("base/baseq3");
    folder.write("base/baseq3/pak0.pk3", pak(&[("a.txt", b"a")]));
    folder.write("base/baseq3/autoexec.cfg", "");
    fs::hard_link(folder.path().join("m.qvm"), folder.path().join("link")).unwrap();
    let inputs = "--cgame c.qvm --ui u.qvm --symbols named.map --map own --dialect own.toml \
                  --basepath base";
    for option in ["--record", "--profile", "--coverage", "--plot"] {
        for (path, role) in [
            ("./m.qvm", "the qagame module m.qvm"),
            ("link", "the qagame module m.qvm"),
            ("c.qvm", "the cgame module"),
            ("u.qvm", "the ui module"),
            ("m.map", "the symbol file"),
            ("named.map", "the symbol file"),
            ("own.bsp", "the map"),
            ("own.toml", "the dialect"),
            ("base/baseq3/pak0.pk3", "the pak"),
            ("base/baseq3/autoexec.cfg", "a file of the game folder"),
        ] {
            assert_refused(&folder, &format!("{MATCH} {inputs} {option} {path}"), role);
        }
    }
}

#[test]
fn sources_and_recordings_are_inputs() {
    let folder = Folder::new();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../workbench/tests/data/laps");
    for name in ["laps.qvm", "laps.asm", "laps.c"] {
        folder.write(name, fs::read(samples.join(name)).unwrap());
    }
    for command in ["run laps.qvm --coverage", "disasm laps.qvm -o"] {
        for (path, role) in [("laps.asm", "--sources file"), ("laps.c", "the C file")] {
            assert_refused(&folder, &format!("{command} {path} --sources ."), role);
        }
    }
    folder.write("m.qvm", module(IDLE));
    folder.ok("run m.qvm --record m.rec");
    assert_refused(&folder, "replay m.rec --profile m.rec", "the recording");
    assert_refused(&folder, "asm laps.asm -o laps.asm", "the assembly text");
}

#[test]
fn an_output_replaces_only_an_empty_file_or_its_own_format() {
    let writers = [
        ("run m.qvm --record", "a recording"),
        ("run m.qvm --coverage", "lcov coverage"),
        ("run m.qvm --profile", "an SVG picture"),
        (
            "play m.qvm --players 1 --seconds 1 --plot",
            "an SVG picture",
        ),
        ("disasm m.qvm -o", "assembly text"),
        ("disasm m.qvm -f vmMain -o", "assembly text"),
        ("asm m.s -o", "a module"),
        #[cfg(feature = "jit")]
        ("disasm m.qvm --listing ir -o", "a listing"),
        #[cfg(feature = "jit")]
        ("disasm m.qvm --listing clif -o", "a listing"),
        #[cfg(feature = "jit")]
        ("disasm m.qvm --listing machine -o", "a listing"),
    ];
    let folder = Folder::with_module(IDLE);
    folder.write("m.s", IDLE.replace('|', "\n"));
    let mut samples = vec![
        (b"Notes:\nadd more\n".to_vec(), "notes"),
        (b"<html><svg></svg></html>".to_vec(), "a page"),
    ];
    for (writer, format) in writers {
        folder.write("out", "");
        folder.ok(&format!("{writer} out"));
        samples.push((folder.read("out"), format));
    }
    for (writer, format) in writers {
        for (sample, its_format) in &samples {
            folder.write("out", sample);
            let line = format!("{writer} out");
            if format == *its_format {
                folder.ok(&line);
            } else {
                assert_refused(&folder, &line, &format!("it exists, and is not {format}"));
            }
        }
    }
}

#[test]
fn two_outputs_are_never_one_file() {
    let folder = Folder::with_module(IDLE);
    let line = format!("{MATCH} --profile a.svg --plot ./a.svg");
    let cause = "--plot ./a.svg: it is also the output --profile a.svg";
    assert_refused(&folder, &line, cause);
    folder.ok(&format!("{MATCH} --plot a.svg"));
    assert_refused(&folder, &line, cause);
}

#[test]
fn a_redirected_stream_counts_as_its_file() {
    let folder = Folder::with_module(HELLO);
    let open = |name| {
        let mut options = File::options();
        options.create(true).append(true);
        options.open(folder.path().join(name)).unwrap()
    };
    for (line, redirected, cause) in [
        ("run m.qvm", "m.qvm", "standard output: it is the input"),
        ("disasm m.qvm", "m.qvm", "standard output: it is the input"),
        ("check m.qvm", "m.qvm", "standard output: it is the input"),
        ("inspect m.qvm --json", "m.qvm", "it is the input"),
        ("run m.qvm --record a", "a", "it is also standard output"),
    ] {
        let output = folder.command(line).stdout(open(redirected)).output();
        let output = output.unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}");
        assert_holds(String::from_utf8(output.stderr).unwrap(), cause);
        assert_eq!(folder.read("m.qvm"), module(HELLO));
    }
}

#[test]
fn a_run_that_cannot_start_keeps_the_earlier_outputs() {
    let folder = Folder::with_module(IDLE);
    let outputs = "--record m.rec --profile p.svg --plot m.svg --coverage m.info";
    folder.ok(&format!("{MATCH} {outputs}"));
    let before = contents(folder.path());
    folder.exits(1, &format!("{MATCH} {outputs} --map absent"));
    folder.exits(
        2,
        &format!("play m.qvm --players 0 --cgame m.qvm {outputs}"),
    );
    assert!(before == contents(folder.path()));
}

#[test]
fn a_file_that_the_module_makes_is_not_replaced() {
    let folder = Folder::with_module(
        r#"ENTER 24 | CONST name | ARG 8 | CONST 4 | ARG 12 | CONST 1 | ARG 16 | CONST trap(10) | CALL
           POP | CONST name | ARG 8 | CONST 4 | ARG 12 | CONST 4 | LOAD4 | ARG 16 | CONST trap(12)
           CALL | LEAVE 24 | .data | .word 0, 0 | .lit | name: .string "game.log""#,
    );
    folder.make_folder("home/baseq3");
    let message = folder.fails("run m.qvm --homepath home --record home/baseq3/game.log");
    assert_holds(message, "it was written during the run");
    assert_eq!(folder.read("home/baseq3/game.log"), b"game");
    assert_eq!(contents(folder.path()).len(), 2);
}

#[cfg(unix)]
mod on_unix {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn links_do_not_hide_a_file() {
        let folder = Folder::with_module(IDLE);
        for (target, link) in [
            ("m.qvm", "game"),
            (".", "here"),
            ("a", "dangling"),
            ("x", "x"),
        ] {
            symlink(target, folder.path().join(link)).unwrap();
        }
        for (outputs, cause) in [
            ("--record game", "the qagame module"),
            ("--record a --coverage here/a", "also the output --record a"),
            (
                "--record a --coverage dangling",
                "also the output --record a",
            ),
            ("--record x", "circle"),
        ] {
            assert_refused(&folder, &format!("run m.qvm {outputs}"), cause);
        }
    }

    #[test]
    fn a_replaced_file_keeps_its_mode_and_the_link_to_it() {
        for option in ["--record", "--coverage"] {
            let folder = Folder::with_module(IDLE);
            let (link, file) = (folder.path().join("link"), folder.path().join("file"));
            symlink("file", &link).unwrap();
            folder.ok(&format!("run m.qvm {option} link"));
            fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
            let earlier = folder.read("file");
            folder.write("n.qvm", module(HELLO));
            folder.ok(&format!("run n.qvm {option} link"));
            assert_ne!(folder.read("file"), earlier);
            assert!(link.is_symlink());
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
            assert_eq!(folder.count(), 4);
        }
    }

    #[test]
    fn devices_and_redirections_are_written_to() {
        let folder = Folder::with_module(HELLO);
        folder.ok("run m.qvm --record /dev/null --profile /dev/null --coverage /dev/null");
        let piped = folder.ok("run m.qvm --coverage /dev/stdout").out;
        assert_holds(&piped, "hello\nSF:");

        let file = File::create(folder.path().join("log")).unwrap();
        let mut run = folder.command("run m.qvm --coverage /dev/stdout");
        assert!(run.stdout(file).output().unwrap().status.success());
        assert_eq!(folder.read("log"), piped.as_bytes());
    }

    #[test]
    fn a_full_disk_keeps_the_earlier_output() {
        let folder = Folder::with_module(IDLE);
        folder.ok(&format!("{MATCH} --record m.rec --plot m.svg"));
        let before = contents(folder.path());
        for output in [
            "--seconds 200000 --record m.rec",
            "--seconds 1 --plot m.svg",
        ] {
            let line = format!("ulimit -f 1; exec \"$0\" play m.qvm {output}");
            let ended = folder.shell(&line).output().unwrap();
            assert_eq!(ended.status.code(), Some(1), "{output}");
            assert!(before == contents(folder.path()), "{output}");
        }
    }
}
