//! Matches of ioquake3's game, which cargo downloads the first time.

use crate::harness::{Folder, assert_holds};

pub fn with_game() -> Folder {
    let folder = Folder::new();
    folder.write(
        "game.qvm",
        std::fs::read(folder.ok("demo --path").out.trim_end()).unwrap(),
    );
    folder
}

#[test]
fn a_real_match_is_the_same_on_both_backends() {
    let folder = with_game();
    for model in ["private", "flat"] {
        let play = format!("play game.qvm --players 8 --seconds 60 --seed 1 --frame-model {model}");
        let result = folder.json(&format!("{play} --backend jit"));
        assert!(result["kills"].as_u64().unwrap() > 0, "{result}");
        assert!(
            result["thinks"].as_u64().unwrap() >= 8 * 60 * 20,
            "{result}"
        );
        assert_eq!(folder.json(&format!("{play} --backend interp")), result);
    }
}

#[test]
fn the_reference_machine_plays_the_same_match() {
    let (folder, play) = (with_game(), "play game.qvm --players 2 --seconds 2");
    assert_eq!(
        folder.json(&format!("{play} --backend reference")),
        folder.json(play)
    );
}

#[test]
fn the_demo_prints_a_scoreboard_and_draws_the_match() {
    let folder = Folder::new();
    let output = folder.ok("demo --players 2 --seconds 2 --plot match.svg --verbose");
    assert_holds(output.out, "Deaths");
    assert_holds(output.err, "Game Initialization");
    assert!(
        folder
            .read("match.svg")
            .trim_ascii_end()
            .ends_with(b"</svg>")
    );
}

#[test]
fn a_recorded_match_replays_whole_or_up_to_a_cut() {
    let folder = with_game();
    let played = folder.json("play game.qvm --players 3 --seconds 10 --record whole.rec");
    let whole = folder.json("replay whole.rec --backend interp");
    assert_eq!(
        (&whole["state"], &whole["cut_short"]),
        (&played["state"], &false.into())
    );
    let traced = folder.ok("replay whole.rec --trace-traps=get_usercmd --profile p.svg");
    assert_holds(traced.err, "G_GET_USERCMD(0, ");

    let recording = folder.read("whole.rec");
    folder.write("cut.rec", &recording[..recording.len() - 2000]);
    assert_holds(folder.ok("replay cut.rec").err, "cut short");
    assert!(folder.json("replay cut.rec")["calls"].as_u64() < whole["calls"].as_u64());
    assert_holds(folder.fails("replay game.qvm"), "not a qvm recording");
}

#[test]
#[cfg(feature = "jit")]
fn a_match_runs_in_lockstep() {
    let (folder, script) = (with_game(), "game.qvm --players 2 --seconds 2");
    assert_eq!(
        folder.json(&format!("diff {script}")),
        folder.json(&format!("play {script}"))
    );
}

#[test]
fn the_real_game_is_recognised_and_survives_disassembly() {
    let folder = with_game();
    let report = folder.json("inspect game.qvm");
    assert_eq!(report["instructions"], 150_714);
    assert_eq!(
        report["table"],
        serde_json::json!({"kind": "qagame", "dialect": "q3"})
    );
    assert_eq!(report["command_range"], serde_json::json!([0, 10]));
    assert_eq!(report["unbound_traps"], serde_json::json!([]));
    folder.ok("disasm game.qvm -o game.s");
    folder.ok("asm game.s -o again.qvm");
    assert!(folder.read("again.qvm") == folder.read("game.qvm"));
}

#[test]
fn a_client_module_is_named_as_one_when_it_faults() {
    let register_shader = "ENTER 12 | CONST 0 | ARG 8 | CONST trap(57) | CALL | LEAVE 12";
    assert_holds(
        Folder::with_module(register_shader).fails("play m.qvm"),
        "looks like a cgame",
    );
}

#[test]
fn another_games_module_is_named_as_one_whether_or_not_it_faults() {
    let calls = "ENTER 12 | CONST trap(900) | CALL | POP | CONST trap(901) | CALL | LEAVE 12";
    let faulting = Folder::with_module(&format!("{calls} | .lit | .string \"tremulous 1.1\""));
    assert_holds(faulting.fails("play m.qvm"), "a module of Tremulous");
    let idle = Folder::with_module(&format!("ENTER 8 | PUSH | LEAVE 8 | {calls}"));
    let warning = idle.ok("play m.qvm --seconds 1").err;
    assert_holds(warning, "a module of another game");
}

#[test]
fn the_demo_ignores_the_cargo_configuration_of_the_folder_that_it_is_in() {
    let folder = Folder::new();
    let path = folder.ok("demo --path").out;
    folder.make_folder(".cargo");
    folder.make_folder("vendor");
    folder.write(
        ".cargo/config.toml",
        "source.crates-io.replace-with = 'here'\nsource.here.directory = 'vendor'",
    );
    let mut demo = folder.command("demo --path");
    let output = demo.env("TMPDIR", folder.path()).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), path);
}

#[test]
fn a_missing_game_folder_is_pointed_out() {
    let (folder, play) = (
        with_game(),
        "play game.qvm --seconds 0 --basepath . --game mod/",
    );
    assert_holds(folder.ok(play).err, "holds a folder \"mod/\"");
    folder.make_folder("mod");
    assert_eq!(folder.ok(play).err, "");
}
