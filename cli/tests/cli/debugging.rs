//! `qvm debug`, as a process. What it can do is tested in the workbench, and by `../dap`.

use crate::harness::{Folder, HELLO, assert_holds};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

/// Launches, and gives every message up to the end of the run. Anything else on standard output
/// fails the test.
pub fn transcript(folder: &Folder, line: &str, launch: Value) -> Vec<Value> {
    let mut command = folder.command(line);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut adapter = piped.spawn().unwrap();
    let mut input = adapter.stdin.take().unwrap();
    let requests = [("launch", launch), ("configurationDone", json!({}))];
    for (seq, (command, arguments)) in (1..).zip(requests) {
        let request = json!({"seq": seq, "command": command, "arguments": arguments}).to_string();
        write!(input, "Content-Length: {}\r\n\r\n{request}", request.len()).unwrap();
    }
    let mut output = BufReader::new(adapter.stdout.take().unwrap());
    let mut messages = Vec::<Value>::new();
    let is_last = |it: &Value| it["event"] == "terminated" || it["event"] == "stopped";
    while !messages.last().is_some_and(is_last) {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(output.read_line(&mut header).unwrap(), 0, "{messages:?}");
        }
        let length = header.strip_prefix("Content-Length:").unwrap().trim();
        let body = output.by_ref().take(length.parse().unwrap());
        messages.push(serde_json::from_reader(body).unwrap());
    }
    drop(input);
    assert!(adapter.wait().unwrap().success());
    messages
}

fn printed(messages: &[Value]) -> String {
    let pieces = messages.iter().map(|it| it["body"]["output"].as_str());
    pieces.flatten().collect()
}

#[test]
fn the_command_comes_from_the_line_or_from_the_launch() {
    let folder = Folder::with_module(HELLO);
    folder.make_folder("below");
    for (line, launch) in [
        ("debug run m.qvm -v -- 3", json!({})),
        ("debug run m.qvm -v", json!({"program": "m.qvm"})),
        ("debug", json!({"args": ["run", "m.qvm", "-v"]})),
        ("debug run", json!({"program": "m.qvm", "args": ["-v"]})),
        (
            "debug",
            json!({"program": "../m.qvm", "cwd": "below", "args": ["-v"]}),
        ),
    ] {
        let printed = printed(&transcript(&folder, line, launch));
        assert_holds(printed, "hello\nvmMain returned");
    }
    assert_holds(folder.ok("debug play --help").out, "--players");
    assert_eq!(folder.ok("debug").out, "");
}

#[test]
fn a_launch_that_fails_says_why() {
    let folder = Folder::with_module(HELLO);
    folder.ok("run m.qvm --record m.rec");
    for (launch, cause) in [
        (json!({}), "give a `program`"),
        (json!({"args": ["debug"]}), "give a `program`"),
        (json!({"program": "absent.qvm"}), "absent.qvm"),
        (json!({"program": "m.qvm", "cwd": "absent"}), "cwd absent"),
        (
            json!({"program": "m.qvm", "sources": ["."]}),
            "no .asm file",
        ),
        (json!({"program": "m.qvm", "args": ["--wrong"]}), "--wrong"),
        (
            json!({"program": "m.qvm", "args": ["--backend=jit"]}),
            "JIT",
        ),
        (json!({"program": "m.rec", "args": ["--sanitize"]}), "alone"),
    ] {
        let messages = transcript(&folder, "debug", launch);
        let answer = messages.iter().find(|it| it["command"] == "launch");
        assert_holds(answer.unwrap()["message"].as_str().unwrap(), cause);
    }
}

#[test]
fn the_end_of_input_ends_a_stopped_run_and_closes_its_recording() {
    let folder = Folder::with_module(HELLO);
    let launch = json!({"stopOnEntry": true});
    let messages = transcript(&folder, "debug run m.qvm --record m.rec", launch);
    assert_eq!(messages.last().unwrap()["body"]["reason"], "entry");
    let replayed = folder.exits(1, "replay m.rec --json").out;
    assert_holds(replayed, r#""cut_short": false"#);
}

#[test]
#[ignore = "needs npm"]
fn the_client_of_vs_code_debugs_each_command() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let installed = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dap");
    fs::create_dir_all(&installed).unwrap();
    for file in ["package.json", "package-lock.json", "adapter.test.js"] {
        fs::copy(here.join("tests/dap").join(file), installed.join(file)).unwrap();
    }
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&installed);
        command.env("QVM", env!("CARGO_BIN_EXE_qvm"));
        command.env("QVM_CACHE", "off");
        command.env("SAMPLES", here.join("../workbench/tests/data"));
        command.env("HILL", here.join("../examples/hill"));
        let output = command.output().expect(program);
        let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "{out}\n{err}");
    };
    run(
        "npm",
        &["ci", "--ignore-scripts", "--no-audit", "--no-fund"],
    );
    run("node", &["adapter.test.js"]);
}
