//! Runs that end early.

use crate::harness::{Folder, HELLO, assert_holds};
use serde_json::{Value, json};

/// A game that runs `body`, which starts at instruction 9, in each frame after the first second.
fn late_in_a_match(body: &str) -> Folder {
    Folder::with_module(&format!(
        r#"ENTER 12 | LOCAL 20 | LOAD4 | CONST 8 | NE done | LOCAL 24 | LOAD4 | CONST 1900 | LTI done
           {body} | done: PUSH | LEAVE 12 | .lit | text: .string "stuck\n""#
    ))
}

const SPIN: &str = "again: CONST again | JUMP";

fn failure(folder: &Folder, line: &str) -> Value {
    let output = folder.exits(1, &format!("{line} --json"));
    let result: Value = serde_json::from_str(&output.out).unwrap();
    assert_holds(output.err, result["error"]["message"].as_str().unwrap());
    result
}

fn assert_pictures_are_whole(folder: &Folder) {
    for name in ["plot.svg", "profile.svg"] {
        assert!(folder.read(name).trim_ascii_end().ends_with(b"</svg>"));
    }
}

const SAVING: &str = "--plot plot.svg --profile profile.svg --record m.rec";

#[test]
fn a_failed_match_gives_its_error_with_all_results_so_far_and_so_does_its_replay() {
    let divide = "CONST 1 | CONST 0 | DIVI | POP";
    let abort = "CONST text | ARG 8 | CONST trap(1) | CALL | POP";
    for (body, limit, kind, replayed_kind) in [
        (divide, "", "division_by_zero", "division_by_zero"),
        (abort, "", "aborted", "bad_trap_call"),
        (SPIN, "--fuel 100000", "out_of_fuel", "out_of_fuel"),
        (SPIN, "--timeout 2", "timeout", "interrupted"),
    ] {
        let folder = late_in_a_match(body);
        let played = failure(&folder, &format!("play m.qvm {limit} {SAVING}"));
        assert_eq!(played["error"]["kind"], kind);
        assert_eq!(played["error"]["backtrace"][0]["function"], "vmMain");
        assert_eq!(played["seconds_played"], 1);
        assert_eq!(played["thinks"], 8 * 2 * 22);
        assert_pictures_are_whole(&folder);

        let replayed = failure(&folder, "replay m.rec");
        assert_eq!(replayed["error"]["kind"], replayed_kind);
        assert_eq!(replayed["error"]["backtrace"], played["error"]["backtrace"]);
        assert_eq!(replayed["state"], played["state"]);
    }
}

#[test]
fn the_replay_of_a_stopped_run_says_where() {
    let folder = Folder::with_module(&format!("ENTER 8 | {SPIN}"));
    folder.fails("run m.qvm --timeout 0.5 --record m.rec");
    let message = folder.fails("replay m.rec");
    assert_holds(&message, "stopped in call 1: interrupted");
    assert_holds(&message, "in vmMain+");
}

#[test]
fn every_command_with_json_gives_an_error_for_a_refused_file() {
    let folder = Folder::new();
    for command in ["play", "diff --players 1", "replay", "inspect", "paks"] {
        let error = &failure(&folder, &format!("{command} missing"))["error"];
        assert_eq!(
            json!([error["kind"], error["backtrace"]]),
            json!(["input", []])
        );
    }
}

#[test]
#[cfg(unix)]
fn a_signal_ends_a_match_with_all_results_so_far() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let print = "CONST text | ARG 8 | CONST trap(0) | CALL | POP";
    let stuck = format!("{print} | {SPIN}");
    for (body, signal, status) in [
        (print, "INT", 130),
        (&stuck, "INT", 130),
        (&stuck, "TERM", 143),
    ] {
        let folder = late_in_a_match(body);
        let mut play = folder.command(&format!("play m.qvm --seconds 200000 -v --json {SAVING}"));
        let piped = play.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut console = BufReader::new(child.stderr.take().unwrap()).lines();
        assert_eq!(console.next().unwrap().unwrap(), "stuck");
        let kill = format!("kill -{signal} {}", child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert!(console.any(|line| line.unwrap().starts_with("error: interrupted")));

        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(result["error"]["kind"], "interrupted");
        assert!(result["seconds_played"].as_u64() >= Some(1));
        assert_pictures_are_whole(&folder);
        assert_eq!(failure(&folder, "replay m.rec")["state"], result["state"]);
    }
}

#[test]
#[cfg(unix)]
fn a_full_disk_stops_a_recorded_match_at_once() {
    let folder = late_in_a_match("");
    let line = "ulimit -f 20; exec \"$0\" play m.qvm --seconds 200000 --json --record m.rec";
    let output = folder.shell(line).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(result["error"]["kind"], "output");
    assert_holds(result["error"]["message"].to_string(), "m.rec");
    assert!((1..1000).contains(&result["seconds_played"].as_u64().unwrap()));
    assert_eq!(folder.json("replay m.rec")["cut_short"], true);
}

#[test]
fn a_closed_pipe_still_leaves_the_profile_and_a_whole_recording() {
    let folder = Folder::with_module(HELLO);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut run = folder.command("run m.qvm --profile p.svg --record m.rec");
    assert!(run.stdout(writer).output().unwrap().status.success());
    assert!(folder.read("p.svg").trim_ascii_end().ends_with(b"</svg>"));
    assert_eq!(failure(&folder, "replay m.rec")["cut_short"], false);
}
