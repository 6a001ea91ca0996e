//! `qvm test`, on the example mod and on modules that misbehave.

use crate::clients::{handling, trap};
use crate::harness::{Folder, assert_holds, module};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};

/// Prints an escape sequence as it starts, and divides by zero on a client command.
const UNRULY: &str = r#"ENTER 12
    LOCAL 20 | LOAD4 | CONST 0 | NE started | CONST text | ARG 8 | CONST trap(0) | CALL | POP
    started: LOCAL 20 | LOAD4 | CONST 6 | NE done | CONST 1 | LOCAL 24 | LOAD4 | DIVI | POP
    done: CONST 0 | LEAVE 12
    .lit | .string "" | text: .string "\x1b[2Jhi\r\n""#;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A copy of the example mod's folder.
fn hill() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(in_repository("examples/hill")).unwrap() {
        let path = entry.unwrap().path();
        fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
    }
    folder
}

/// Writes each scenario, in which `|` also ends a line, to the folder `t`.
fn write_all<'t>(folder: &Folder, scenarios: impl Iterator<Item = &'t str>) {
    folder.make_folder("t");
    for (number, text) in scenarios.enumerate() {
        folder.write(&format!("t/{number:03}.scenario"), text.replace('|', "\n"));
    }
}

fn failing_json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.exits(1, &format!("{line} --json")).out).unwrap()
}

/// Each scenario must fail at its last line, with a message that holds the text beside it.
fn assert_each_fails(folder: &Folder, options: &str, cases: &[(&str, &str)]) {
    write_all(folder, cases.iter().map(|(scenario, _)| *scenario));
    let result = failing_json(folder, &format!("test t {options}"));
    for (index, (scenario, message)) in cases.iter().enumerate() {
        let failure = &result["scenarios"][index]["failure"];
        assert_eq!(
            failure["line"],
            scenario.split('|').count(),
            "{scenario}\n{result:#}"
        );
        assert_holds(failure["message"].as_str().unwrap(), message);
    }
}

#[test]
fn steps_do_what_they_say() {
    let scenarios = [
        "connect A|command A #1 // why|expect servercommand A 'unknown command #1'",
        "connect A|connect B|command A what|expect servercommand A|expect no servercommand B",
        "console newround  # again|expect console 'A new round'|wait 1ms|expect no console",
        "wait 1ms|set x '1 2.5'|expect cvar X = 1 2.5|expect cvar x contains '2.'|expect no cvar y",
        "set x 5|expect cvar x >= 5|expect cvar x <= 5|expect cvar x != 4|expect cvar x != '5.0'",
        "connect A|wait 101ms|expect player A command_time = 550",
        "connect A|weapon A 7|wait 2 frames|expect player A weapon = 7",
        "connect A|place A 0.1 -2 3e2|expect player A origin = 0.1 -2 300",
        "connect A|aim A 0 -90|wait 1ms|release A|wait 1ms|expect player A viewangles[1] = 270",
        "connect A|wait 1ms|hold A back=64|release A forward|wait 1s|\
         expect player A origin[0] = -661.26 within 0.01",
        "connect A|hold A button0|wait 1ms|expect player A eFlags = 256|\
         release A attack|wait 1ms|expect player A eFlags = 0",
        "connect A|connect B|disconnect A|connect C|connect A|expect configstring 546 key N = 'A'",
        "connect A|userinfo A name=|expect no configstring 544 key n",
        "connect A|expect console|console map_restart|expect console 'A has come'|\
         command A taunt|expect servercommand A 'A laughs'",
        "set sv_hostname Hill|expect configstring 0 key sv_hostname = 'Hill'",
    ];
    let folder = hill();
    write_all(&folder, scenarios.into_iter());
    let result = folder.json("test t joining.scenario running.scenario --module hill.qvm");
    assert_eq!(result["passed"], scenarios.len() + 2);
}

#[test]
fn each_sort_of_expectation_can_fail() {
    let cases = [
        (
            "connect A|expect console 'B has'",
            "since the start, the game printed:\n  | A has come",
        ),
        ("connect A|expect no console 'A has'", "| A has come"),
        ("connect A|expect no console", "| A has come"),
        (
            "connect A|expect player A|wait 1s|expect console 'A'",
            "since line 3, the game printed nothing",
        ),
        ("connect A|expect servercommand A", "A was sent nothing"),
        (
            "connect A|command A x|expect servercommand A 'y'",
            r#"| print "unknown command x\n""#,
        ),
        (
            "connect A|command A x|expect no servercommand A 'x'",
            "unknown command x",
        ),
        (
            "connect A|expect configstring 544 = 'A'",
            r#"config string 544 is "n\A""#,
        ),
        (
            "connect A|expect configstring 544 key n contains 'B'",
            r#"its key n is "A""#,
        ),
        ("connect A|expect no configstring 544", r#""n\A""#),
        ("expect configstring 544", r#"is """#),
        ("set x 5|expect cvar x < 5", r#"x is "5""#),
        ("set x 5|expect cvar x > 5", r#"x is "5""#),
        ("set x 5|expect cvar x != 5.5 within 1", r#"x is "5""#),
        ("set x 5|expect cvar x has 6", r#"x is "5""#),
        ("set x five|expect no cvar x = 5", "cannot be compared"),
        ("expect no cvar x = 5", "there is no cvar x"),
        (
            "connect A|expect player A origin = -500 0 1 within 0.9",
            "A's origin is -500 0 0",
        ),
        (
            "connect A|expect no player A origin[0] < 0",
            "A's origin[0] is -500",
        ),
        ("connect A|expect no player A", "A is connected, in slot 0"),
        (
            "connect A|console clientkick 0|expect player A",
            "no longer connected: was kicked",
        ),
        (
            "connect A|disconnect A|expect no player A weapon = 1",
            "no longer connected",
        ),
        ("connect A|disconnect A|hold A jump", "no longer connected"),
        ("connect A|connect a", "A is connected already"),
        ("connect A refused", "the game admitted A"),
        (
            "set hill_private 1|connect A",
            "the game refused A: This hill is private.",
        ),
        (
            "set hill_private 1|connect A refused 'banned'",
            "This hill is private.",
        ),
        (
            "set sv_maxclients 1|connect A|connect B",
            "set sv_maxclients",
        ),
    ];
    assert_each_fails(&hill(), "--module hill.qvm", &cases);
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    let long_line = format!("console {}", "x".repeat(1024));
    let unparsed = [
        ("wait 1s|conect A", "starts with one of format, module"),
        (
            "connect A|hold B jump",
            "no player `B` has connected, only A",
        ),
        ("connect A|hold A fire", "attack, talk"),
        ("connect A|place A 1 2", "write: place PLAYER X Y Z"),
        ("connect A|place A 1 2 nan", "`nan` is not a number"),
        ("connect A model", "`model` does not belong here"),
        (r"connect A x=a\b", "backslash"),
        ("wait 5", "units s, ms and frames"),
        ("wait 3600s|wait 1ms", "at most 3600 s"),
        ("wait 1s|map q3dm1", "`console map NAME`"),
        ("format 2", "reads format 1, not 2"),
        ("expect console “hi”", "straight quotes"),
        ("expect no console ''", "is empty"),
        ("expect console \"hi", "a closing \" is missing"),
        ("expect cvar x=1", "a space must follow"),
        ("expect cvar x is 1", "contains or has"),
        ("w\0a\0i\0t\0", "save the scenario as UTF-8"),
        (&long_line, "at most 1023 bytes"),
    ];
    let unfit = [
        (
            "connect A|expect player A health = 1",
            "has no `health`; it has command",
        ),
        ("connect A|expect player A origin > 1", "with 3 numbers"),
        ("connect A|expect player A weapon = 'x'", "with one number"),
        ("connect A|expect player A stats[16] = 1", "is stats[15]"),
        ("expect configstring 1024", "has 1024 config strings"),
    ];
    for cases in [&unparsed[..], &unfit] {
        let folder = hill();
        write_all(&folder, cases.iter().map(|(scenario, _)| *scenario));
        let err = folder.fails("test joining.scenario t --module hill.qvm");
        let messages = Vec::from_iter(err.split(".scenario:").skip(1));
        assert_eq!(messages.len(), cases.len(), "{err}");
        for (message, (scenario, part)) in messages.into_iter().zip(cases) {
            assert!(
                message.starts_with(&format!("{}: ", scenario.split('|').count())),
                "{message}"
            );
            assert_holds(message, part);
        }
    }
}

#[test]
fn files_that_cannot_be_used_are_named() {
    let folder = hill();
    let message = |text: &str| {
        folder.write("s", text);
        folder.fails("test s")
    };
    assert_holds(message("# nothing"), "s: it has no step");
    assert_holds(message("wait 1s"), "s: it names no module");
    assert_holds(message("\nmodule hil.qvm\nwait 1s"), "s:2: cannot read");
    assert_holds(message(&"\n".repeat(300_000)), "over the limit");
    folder.write("s", "module hill.qvm\nmap nowhere\nwait 1s");
    assert_holds(folder.exits(1, "test s").out, "FAIL  s:2: map nowhere");
    folder.make_folder("empty");
    assert_holds(folder.fails("test empty"), "holds no .scenario file");
    assert_holds(folder.exits(2, "test hill.qvm").err, "--module hill.qvm");
    assert_holds(
        folder.exits(2, "test . --record r").err,
        "one scenario, not 3",
    );
}

#[test]
fn a_scenario_may_be_saved_and_typed_in_any_way() {
    let folder = hill();
    folder.make_folder("t/deep");
    let text = "\u{feff}#saved\r\n\r\n\tMODULE ..\\..\\Hill.QVM \r\nDefine Up 2\r\nConnect Alice\r\n\
                Place ALICE 1 2 3\rWAIT 1 Frame\r\nExpect Player alice ORIGIN[UP] == 3";
    folder.write("t/deep/A.SCENARIO", text);
    folder.write("t/._A.scenario", "\0");
    assert_eq!(folder.json("test t")["passed"], 1);
}

#[test]
fn options_take_the_place_of_what_a_scenario_starts_with() {
    let folder = hill();
    folder.write(
        "s",
        "module gone.qvm\nset x 1\nset y 1\nexpect cvar x = 2\nexpect cvar y = 1",
    );
    assert_eq!(
        folder.json("test s --module hill.qvm --set x=2")["passed"],
        1
    );
}

#[test]
fn a_fault_fails_only_its_own_scenario() {
    let folder = Folder::with_module(UNRULY);
    write_all(&folder, ["connect A|command A x", "connect A"].into_iter());
    let result = failing_json(&folder, "test t --module m.qvm");
    let failure = &result["scenarios"][0]["failure"];
    assert_eq!(
        (&failure["kind"], &failure["line"]),
        (&json!("fault"), &json!(2))
    );
    assert_holds(
        failure["message"].as_str().unwrap(),
        "division by zero (at instruction 17)\n  #0 instruction 17 in vmMain",
    );
    assert_eq!(
        (&result["passed"], &result["failed"]),
        (&json!(1), &json!(1))
    );
    assert_eq!(result["error"]["kind"], "scenario_failed");
}

#[test]
fn a_modules_text_is_escaped() {
    let cases = [("expect no console", r"| \x1b[2Jhi\r")];
    assert_each_fails(&Folder::with_module(UNRULY), "--module m.qvm", &cases);
}

#[test]
fn output_that_was_not_kept_is_not_taken_as_absent() {
    let chatty = format!(
        r#"ENTER 12 | CONST text | ARG 8 | CONST trap(0) | CALL | POP | CONST 0 | LEAVE 12
           .lit | .string "" | text: .string "{}""#,
        "x".repeat(1000)
    );
    let cases = [("wait 60s|expect no console 'y'", "too much to keep")];
    assert_each_fails(&Folder::with_module(&chatty), "--module m.qvm", &cases);
}

#[test]
fn fields_are_those_of_the_dialect() {
    // It sets the word at offset 192 of the first player's state to 7.
    let game = "ENTER 32 | CONST entities | ARG 8 | CONST 1 | ARG 12 | CONST 1024 | ARG 16
        CONST players | ARG 20 | CONST 2048 | ARG 24 | CONST trap(15) | CALL | POP
        CONST players+192 | CONST 7 | STORE4 | CONST 0 | LEAVE 32
        .bss | entities: .zero 1024 | players: .zero 16384 | .zero 65536";
    let folder = Folder::new();
    folder.write("m.qvm", module(game));
    for (dialect, field) in [("q3", "stats[2]"), ("tremulous-gpp", "stats[0]")] {
        folder.write("s", format!("connect A\nexpect player A {field} = 7"));
        folder.ok(&format!("test s --module m.qvm --dialect {dialect}"));
    }
    folder.write("s", "connect A\nexpect player A basespeed = 0");
    folder.ok("test s --module m.qvm --dialect jk2");
    assert_holds(
        folder.fails("test s --module m.qvm"),
        "dialect q3 has no `basespeed`",
    );
}

#[test]
fn a_run_repeats_and_can_be_replayed() {
    let folder = hill();
    let state = |backend: &str| {
        folder.ok(&format!(
            "test running.scenario --backend {backend} --record r"
        ));
        folder.json("replay r")["state"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(state("interp"), state("reference"));
}

#[test]
fn the_tutorial_quotes_what_happens() {
    let page = fs::read_to_string(in_repository("docs/tutorial.md")).unwrap();
    let folder = hill();
    let text_of = |name| String::from_utf8(folder.read(name)).unwrap();
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("text", quoted) => assert_eq!(text_of("rounds.scenario"), quoted),
            ("c", quoted) => assert_holds(text_of("hill.c"), quoted),
            ("lcov", quoted) => quoted
                .lines()
                .for_each(|line| assert_holds(text_of("lcov.info"), line)),
            ("console", session) => {
                let (command, quoted) = session.split_once('\n').unwrap();
                // One file takes both streams, in the order that a terminal shows them.
                let terminal = fs::File::create(folder.path().join("terminal")).unwrap();
                let mut command = folder.command(command.strip_prefix("$ qvm ").unwrap());
                command
                    .stdout(terminal.try_clone().unwrap())
                    .stderr(terminal);
                let status = command.status().unwrap();
                assert_eq!(text_of("terminal"), quoted);
                assert_eq!(status.success(), !quoted.contains("FAIL"));
                commands += 1;
            }
            // These need the C compiler.
            (language, _) => assert_eq!(language, "sh"),
        }
    }
    assert_eq!(commands, 3);
}

#[test]
#[ignore = "needs ioquake3's game in QVM_QAGAME"]
fn the_examples_pass_on_the_real_game() {
    let game = std::env::var_os("QVM_QAGAME").expect("QVM_QAGAME is not set");
    let folder = Folder::new();
    let reference = fs::read_to_string(in_repository("docs/scenarios.md")).unwrap();
    let sample = reference.split("```").nth(1).unwrap();
    folder.write("sample", sample.strip_prefix("text").unwrap());
    let mut command = folder.command("test sample");
    command
        .arg(in_repository("examples/ioquake3"))
        .arg("--module")
        .arg(game);
    let output = command.output().unwrap();
    assert_holds(
        String::from_utf8_lossy(&output.stdout),
        "\n6 passed, 0 failed\n",
    );
    assert!(output.status.success());
}

#[test]
#[ignore = "needs ioquake3's game in QVM_QAGAME, and OpenArena's maps in QVM_BASEPATH"]
fn a_scenario_loads_and_changes_real_maps() {
    let [game, basepath] =
        ["QVM_QAGAME", "QVM_BASEPATH"].map(|name| std::env::var_os(name).expect(name));
    let folder = Folder::new();
    let scenario = "map OA_DM3|connect A|expect cvar mapname = 'oa_dm3'|\
                    console map oa_dm5|wait 1s|expect cvar mapname = 'oa_dm5'|\
                    expect player A stats[0] > 100";
    write_all(&folder, [scenario].into_iter());
    let mut command = folder.command("test t --game baseoa");
    command
        .arg("--module")
        .arg(game)
        .arg("--basepath")
        .arg(basepath);
    let output = command.output().unwrap();
    assert_holds(
        String::from_utf8_lossy(&output.stdout),
        "1 passed, 0 failed",
    );
}

#[test]
fn no_break_spaces_and_comments_in_latin_1_are_read() {
    let folder = Folder::with_module("ENTER 8 | CONST 0 | LEAVE 8");
    let steps = "console set\u{a0}a\u{a0}1\nexpect\u{a0}cvar a = 1 ".as_bytes();
    folder.write(
        "s.scenario",
        [b"#caf\xe9\n", steps, b"// na\xefve\n"].concat(),
    );
    folder.ok("test s.scenario --module m.qvm");
    folder.write("s.scenario", b"console echo caf\xe9\n");
    assert_holds(folder.fails("test s.scenario --module m.qvm"), "as UTF-8");
}

#[test]
fn lines_can_be_included_and_repeated_and_a_failure_says_which() {
    let folder = hill();
    folder.make_folder("parts");
    folder.write(
        "parts/Twice.inc",
        "repeat 2\r\n  console toggle n 1 2 3 4 5 6 7\r\nEND\r\n",
    );
    let test = "test s.scenario --module hill.qvm";
    let thrice = "repeat 3\ninclude parts\\twice.inc\nend\n";
    folder.write("s.scenario", format!("{thrice}expect cvar n = 6"));
    folder.ok(test);
    folder.write("parts/check.inc", "\nexpect cvar n < 4");
    folder.write(
        "s.scenario",
        "repeat 3\ninclude parts/Twice.inc\ninclude parts/check.inc\nend",
    );
    let failure = "s.scenario:3: expect cvar n < 4  # check.inc:2  # round 2";
    assert_holds(folder.exits(1, test).out, failure);
    for (text, mistake) in [
        ("include s.scenario", "at most 8 deep"),
        ("include nosuch", "s.scenario:1: cannot read"),
        ("repeat 2\nwait 1s", "has no `end`"),
        ("end", "has no `repeat`"),
        (
            "repeat 100000\nrepeat 100000\nend\nend",
            "at most 300000 lines",
        ),
    ] {
        folder.write("s.scenario", text);
        assert_holds(folder.fails(test), mistake);
    }
}

#[test]
fn a_scenario_waits_for_entities_and_globals() {
    let folder = hill();
    let test = "test s.scenario --module hill.qvm --sources .";
    let steps = "connect A\nplace A 1 2 300\nconsole wait 20; set a 1\nwait until cvar a = 1\n\
                 expect no entity 900\nexpect entity 0 s.number = 0\n";
    folder.write("s.scenario", format!("{steps}expect global names = 'A'"));
    folder.ok(test);
    for (last, found) in [
        ("wait 1s until no player A", "after 1 s, A is connected"),
        ("expect entity A r.linked = 1", "r.linked of entity 0 is 0"),
        ("expect global players+20 float = 0 0", "players+20 is 1 2"),
        ("expect global pointsToWin+4 = 0", "has only 4 bytes"),
        ("expect global nosuch = 0", "no global is named nosuch"),
    ] {
        folder.write("s.scenario", format!("{steps}{last}"));
        assert_holds(folder.exits(1, test).out, found);
    }
}

#[test]
fn a_finding_has_the_line_that_led_to_it() {
    let folder = Folder::with_module(
        "ENTER 8 | LOCAL 16 | LOAD4 | CONST 6 | NE done | CONST 0 | LOAD4 | POP | done: CONST 0 | LEAVE 8",
    );
    folder.write("s.scenario", "connect A\nwait 1s\ncommand A hi\nwait 1s");
    let result = folder.json("test s.scenario --module m.qvm --sanitize=warn");
    let finding = &result["scenarios"][0]["findings"][0];
    assert_eq!(
        (&finding["kind"], &finding["line"]),
        (&"null".into(), &3.into())
    );
}

#[test]
fn a_linked_entity_has_its_fields() {
    let start = trap(15, &["entities", "1", "516", "clients", "468"]) + &trap(30, &["entities"]);
    let data = ".bss | entities: .zero 516 | clients: .zero 4000";
    let folder = Folder::new();
    folder.write("m.qvm", handling(&[(0, start)], 0, data));
    folder.write(
        "s.scenario",
        "expect entity 0\nexpect entity 0 r.absmin = -1 -1 -1",
    );
    folder.ok("test s.scenario --module m.qvm");
}
