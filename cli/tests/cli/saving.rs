//! A module with a home still gets its shutdown call after a signal.

use crate::harness::{Folder, assert_holds, module};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

const PRINT: &str = "CONST name | ARG 8 | CONST trap(0) | CALL | POP";
const SPIN: &str = "again: CONST again | JUMP";

/// A kind of module: its shutdown command, and its traps that print, open and write.
struct Kind {
    shutdown: i32,
    traps: [i32; 3],
}

const GAME: Kind = Kind {
    shutdown: 1,
    traps: [0, 10, 12],
};
const UI: Kind = Kind {
    shutdown: 2,
    traps: [1, 13, 15],
};

/// It prints a line and runs `body` in every call but two. A ui's first gives its version, and
/// shutting down prints, runs `before_saving`, and adds four bytes to the file `saved`.
fn saving(kind: &Kind, body: &str, before_saving: &str) -> Vec<u8> {
    let (shutdown, [print, open, write]) = (kind.shutdown, kind.traps);
    let print = PRINT.replace("trap(0)", &format!("trap({print})"));
    let version = if shutdown == UI.shutdown {
        "LOCAL 32 | LOAD4 | CONST 0 | EQ version"
    } else {
        ""
    };
    module(&format!(
        r#"ENTER 24 | LOCAL 32 | LOAD4 | CONST {shutdown} | EQ save | {version}
           {print} | {body} | CONST 0 | LEAVE 24 | version: CONST 6 | LEAVE 24
           save: {print} | {before_saving}
           CONST file | ARG 8 | CONST 4 | ARG 12 | CONST 2 | ARG 16 | CONST trap({open}) | CALL | POP
           CONST name | ARG 8 | CONST 4 | ARG 12 | CONST 4 | LOAD4 | ARG 16 | CONST trap({write}) | CALL
           LEAVE 24 | .data | .word 0, 0 | .lit | name: .string "here\n" | file: .string "saved""#
    ))
}

fn folder_with(module: Vec<u8>) -> Folder {
    let folder = Folder::new();
    folder.write("m.qvm", module);
    folder.write("long.scenario", "module m.qvm\nwait 3600s\n");
    folder
}

fn send(signal: &str, child: &Child) {
    let kill = format!("kill -{signal} {}", child.id());
    let sent = Command::new("sh").args(["-c", &kill]).status();
    assert!(sent.unwrap().success());
}

/// The tests themselves may be under `nohup`, which a child would inherit.
#[allow(unsafe_code, reason = "std cannot set how a child handles a signal")]
fn heed_hangups(command: &mut Command) {
    let reset = || {
        // SAFETY: It sets no handler, and may be called between `fork` and `exec`.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: `reset` neither allocates nor locks.
    unsafe { command.pre_exec(reset) };
}

/// Starts a command, and waits until its module prints. Until more is read of that, a module that
/// goes on printing cannot finish.
fn started(mut command: Command) -> (Child, impl Read) {
    let (reader, writer) = std::io::pipe().unwrap();
    heed_hangups(&mut command);
    command.stdin(Stdio::null());
    command.stdout(writer.try_clone().unwrap()).stderr(writer);
    let child = command.spawn().unwrap();
    // It holds the pipe open, which would then never end.
    drop(command);
    let mut console = BufReader::new(reader);
    let mut lines = console.by_ref().lines();
    assert!(lines.any(|line| line.unwrap() == "here"));
    (child, console)
}

/// Sends the signal twice, as `timeout` does, and gives the exit status.
fn stopped_by(signal: &str, folder: &Folder, line: &str) -> Option<i32> {
    let (mut child, mut console) = started(folder.command(&format!("{line} -v --homepath home")));
    send(signal, &child);
    send(signal, &child);
    let mut rest = String::new();
    console.read_to_string(&mut rest).unwrap();
    assert_holds(rest, "interrupted by signal");
    child.wait().unwrap().code()
}

#[test]
fn each_signal_lets_each_command_save_once() {
    for (kind, line, signal, status) in [
        (
            &GAME,
            "play m.qvm --seconds 200000 --compilation eager",
            "TERM",
            143,
        ),
        (
            &GAME,
            "play m.qvm --seconds 200000 --backend interp",
            "HUP",
            129,
        ),
        (&GAME, "test long.scenario", "INT", 130),
        (&UI, "menu m.qvm --seconds 200000", "TERM", 143),
    ] {
        let folder = folder_with(saving(kind, "", ""));
        let line = format!("{line} --record m.rec --profile p.svg");
        assert_eq!(stopped_by(signal, &folder, &line), Some(status), "{line}");
        assert_eq!(folder.read("home/baseq3/saved"), b"here", "{line}");
        assert!(folder.read("p.svg").trim_ascii_end().ends_with(b"</svg>"));
        assert_holds(
            folder.exits(1, "replay m.rec --json").out,
            r#""cut_short": false"#,
        );
    }
}

#[test]
fn the_client_of_a_match_saves() {
    let folder = Folder::with_module("ENTER 8 | CONST 0 | LEAVE 8");
    // A cgame has the same numbers as a game.
    folder.write("c.qvm", saving(&GAME, "", ""));
    let line = "play m.qvm --cgame c.qvm --seconds 200000";
    assert_eq!(stopped_by("TERM", &folder, line), Some(143));
    assert_eq!(folder.read("home/baseq3/saved"), b"here");
}

#[test]
fn a_call_that_hangs_is_stopped_and_the_game_saves() {
    let folder = folder_with(saving(&GAME, SPIN, ""));
    assert_eq!(stopped_by("TERM", &folder, "run m.qvm"), Some(143));
    assert_eq!(folder.read("home/baseq3/saved"), b"here");
}

#[test]
fn a_signal_does_not_stop_a_game_that_is_saving() {
    // It prints more than a pipe holds, so the signal finds it in the loop.
    let long = format!(
        "more: {PRINT} | CONST 0 | CONST 0 | LOAD4 | CONST 1 | ADD | STORE4
         CONST 0 | LOAD4 | CONST 50000 | LTI more"
    );
    let folder = folder_with(saving(&GAME, "", &long));
    let (mut child, mut console) = started(folder.command("run m.qvm --homepath home -- 1"));
    send("TERM", &child);
    console.read_to_end(&mut Vec::new()).unwrap();
    // It may be done before it hears of the signal.
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 143)));
    assert_eq!(folder.read("home/baseq3/saved"), b"here");
}

#[test]
fn a_game_saves_though_nobody_reads_what_it_prints() {
    let folder = folder_with(saving(&GAME, "", ""));
    let line = "play m.qvm --seconds 200000 -v --homepath home";
    let (mut child, console) = started(folder.command(line));
    drop(console);
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.read("home/baseq3/saved"), b"here");
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let folder = folder_with(saving(&GAME, "", ""));
    let line = "trap '' HUP; exec \"$0\" play m.qvm --seconds 200000 -v --homepath home";
    let (mut child, mut console) = started(folder.shell(line));
    send("HUP", &child);
    send("TERM", &child);
    console.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
}
