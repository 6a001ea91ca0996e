use crate::harness::{Folder, HELLO, assert_holds};
use std::process::Stdio;

const COMMANDS: [&str; 13] = [
    "run",
    "play",
    "menu",
    "demo",
    "diff",
    "replay",
    "debug",
    "check",
    "inspect",
    "disasm",
    "asm",
    "paks",
    "completions",
];

#[test]
fn every_command_has_examples_and_completes() {
    let folder = Folder::new();
    let completions = folder.ok("completions bash").out;
    for command in COMMANDS {
        assert_holds(folder.ok(&format!("{command} --help")).out, "Examples:");
        assert_holds(&completions, &format!("qvm,{command})"));
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::with_module(HELLO);
    for line in [
        "",
        "run",
        "run m.qvm --backend gcc",
        "run m.qvm --timeout NaN",
        "run m.qvm --set novalue",
        "run m.qvm --trace-traps=G_NOTHING",
        "run m.qvm -- 1 2 3 4 5 6 7 8 9 10 11 12 13 14",
        "run m.qvm -- 4294967296",
        "play m.qvm --players 65",
        "play m.qvm --seconds 4000000000",
        "diff m.qvm --json",
        "diff m.qvm --players 1 -- 0",
    ] {
        assert_eq!(folder.exits(2, line).out, "");
    }
}

#[test]
fn a_refused_file_is_one_line() {
    let folder = Folder::new();
    folder.write("native.qvm", "\x7fELF");
    folder.write("empty.pk3", "");
    for command in [
        "run", "play", "diff", "check", "inspect", "disasm", "replay",
    ] {
        for file in ["native.qvm", "empty.pk3", "missing.qvm"] {
            let message = folder.fails(&format!("{command} {file}"));
            assert!(
                message.lines().count() == 1 && message.contains(file),
                "{message}"
            );
        }
    }
}

#[test]
#[cfg(unix)]
fn an_endless_file_is_refused() {
    let folder = Folder::with_module(HELLO);
    for line in [
        "check /dev/zero",
        "asm /dev/zero -o out",
        "replay /dev/zero",
        "run m.qvm --symbols /dev/zero",
    ] {
        assert_holds(folder.fails(line), "/dev/zero");
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let endless = HELLO
        .replace("CONST text", "again: CONST text")
        .replace("LEAVE 12", "POP | CONST again | JUMP");
    let folder = Folder::with_module(&endless);
    for line in [
        "run m.qvm",
        "disasm m.qvm",
        "inspect m.qvm --json",
        "completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder
            .command(line)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}
