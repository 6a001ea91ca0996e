//! Detecting, naming and describing dialects, with modules that are assembled here.

use crate::clients::{handling, trap};
use crate::harness::{Folder, assert_holds, module, pak};
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use serde_json::json;

/// A command that no engine gives.
const NEVER: i32 = 2000;

/// Code that calls each of a table's traps with the right number of zeros.
fn every_trap(kind: ModuleKind, dialect: Dialect) -> (i32, String) {
    let catalog = Catalog::new(kind, dialect);
    let traps = catalog.iter().filter(|it| !it.is_extension());
    let calls = traps.map(|it| trap(it.number.0 as i32, &vec!["0"; it.arguments.len()]));
    (NEVER, calls.collect())
}

fn with_whole_module(kind: ModuleKind, dialect: Dialect) -> Folder {
    let folder = Folder::new();
    folder.write("m.qvm", handling(&[every_trap(kind, dialect)], 0, ""));
    folder
}

#[test]
fn every_table_is_detected_unless_an_earlier_one_is_the_same() {
    for &dialect in Dialect::ALL {
        for &kind in ModuleKind::ALL {
            let expected = match (dialect, kind) {
                (Dialect::Urt, ModuleKind::Cgame) => Dialect::Q3,
                // One more trap may be a mod's own. Real modules are known by their cvars.
                (Dialect::Wop | Dialect::Wop1_6, ModuleKind::Cgame) => Dialect::Q3,
                (Dialect::Wop1_6, ModuleKind::Qagame) => Dialect::Q3,
                (Dialect::Wop1_6, ModuleKind::Ui) => Dialect::Wop,
                (Dialect::TremulousSvn, ModuleKind::Qagame) => Dialect::Tremulous1_1,
                _ => dialect,
            };
            let report = with_whole_module(kind, dialect).json("inspect m.qvm");
            assert_eq!(report["dialect"], expected.to_string(), "{dialect} {kind}");
            assert_eq!(
                report["table"]["kind"],
                kind.to_string(),
                "{dialect} {kind}"
            );
        }
    }
}

#[test]
fn a_game_without_bots_is_dated_by_the_structs_that_it_copies() {
    let catalog = Catalog::new(ModuleKind::Qagame, Dialect::Q3);
    let traps = catalog.iter().take(34);
    let calls =
        String::from_iter(traps.map(|it| trap(it.number.0 as i32, &vec!["0"; it.arguments.len()])));
    for (player_state, dialect) in [(444, "q3-1.16"), (468, "q3")] {
        let code = format!("{calls} CONST buffer | CONST buffer | BLOCK_COPY {player_state} |");
        let folder = Folder::new();
        folder.write("m.qvm", handling(&[(NEVER, code)], 0, ""));
        assert_eq!(folder.json("inspect m.qvm")["dialect"], dialect);
    }
}

#[test]
fn the_choice_is_told_and_can_be_overridden() {
    let folder = with_whole_module(ModuleKind::Qagame, Dialect::TremulousGpp);
    let play = "play m.qvm --players 1 --seconds 1";
    let output = folder.ok(play);
    assert_holds(
        output.err,
        "detected a qagame module of dialect tremulous-gpp",
    );
    assert_holds(output.out, "\ndialect tremulous-gpp\n");
    assert_eq!(folder.json(play)["dialect"], "tremulous-gpp");

    let overridden = format!("{play} --dialect JK2");
    assert_eq!(folder.json(&overridden)["dialect"], "jk2");
    assert_holds(folder.ok(&overridden).err, "needs --dialect tremulous-gpp");
    assert_eq!(folder.json("inspect m.qvm --dialect jk2")["dialect"], "jk2");
    assert_holds(folder.exits(2, "play m.qvm --dialect jk3").err, "q3-1.16");
}

#[test]
fn one_odd_trap_does_not_make_a_small_module_another_games() {
    let folder = Folder::new();
    folder.write("m.qvm", handling(&[(0, trap(49, &["0"]))], 0, ""));
    let error = folder.exits(1, "play m.qvm --json").out;
    assert_holds(&error, r#""kind": "unbound_trap""#);
    assert_holds(&error, r#""dialect": "q3""#);
}

#[test]
fn a_game_of_no_dialect_is_refused_before_it_runs() {
    let strange = String::from_iter((0..40).map(|number| trap(number, &["0"; 13])));
    let handlers = [(0, trap(0, &["text"])), (NEVER, strange)];
    let folder = Folder::new();
    folder.write(
        "m.qvm",
        handling(&handlers, 0, r#"text: .string "progs/player.mdl""#),
    );
    for command in [
        "run m.qvm",
        "play m.qvm",
        "diff m.qvm --players 4",
        "menu m.qvm",
    ] {
        assert_holds(
            folder.fails(command),
            "QuakeWorld, and fits no known dialect",
        );
    }
    assert_eq!(folder.json("inspect m.qvm")["dialect"], json!(null));
    assert_eq!(folder.ok("run m.qvm --dialect q3").out, "progs/player.mdl");
}

#[test]
fn a_printed_dialect_can_be_changed_and_used() {
    let folder = Folder::new();
    assert_eq!(
        Vec::from_iter(folder.ok("dialect").out.lines()),
        Dialect::NAMES
    );
    folder.write(
        "m.qvm",
        handling(&[(0, trap(49, &["text"]))], 0, r#"text: .string "go""#),
    );
    let printed = folder.ok("dialect tremulous-gpp").out;
    folder.write("mine.toml", printed.replace("\"G_ADDCOMMAND", "\"G_OFFER"));
    assert_holds(
        folder.ok("run m.qvm --dialect mine.toml --trace-traps").err,
        r#"G_OFFER("go")"#,
    );

    folder.write("bad.toml", "format = 1\nname = \"bad\"\nbase = \"q4\"\n");
    let error = folder.fails("run m.qvm --dialect bad.toml");
    assert!(error.contains("bad.toml") && error.contains('3'), "{error}");
}

#[test]
fn the_tracer_decodes_a_dialects_structs() {
    let folder = Folder::new();
    let usercmd =
        r#"command: .string "\x01\0\0\0\x04\x05\0\0\x02\0\0\0\0\0\0\0\0\0\0\0\x06\x07\x08""#;
    folder.write(
        "m.qvm",
        handling(&[(0, trap(211, &["0", "command"]))], 0, usercmd),
    );
    let trace = folder.ok("run m.qvm --dialect q3-1.16 --trace-traps").err;
    assert_holds(
        trace,
        "{time=1, angles=[2, 0, 0], buttons=0x4, weapon=5, move=[6, 7, 8]}",
    );
}

#[test]
fn a_game_is_taken_from_a_pak_by_its_familys_name() {
    let (game, other) = (
        module(crate::harness::HELLO),
        module("ENTER 8 | CONST 0 | LEAVE 8"),
    );
    for name in ["vm/game.qvm", "vm/jk2mpgame.qvm"] {
        let folder = Folder::new();
        folder.write("mod.pk3", pak(&[("vm/cgame.qvm", &other), (name, &game)]));
        assert_eq!(folder.ok("run mod.pk3").out, "hello\n");
    }
}

#[test]
fn a_zip_of_paks_is_to_be_unpacked() {
    let inner = pak(&[("vm/qagame.qvm", &module(crate::harness::HELLO))]);
    let members = [("mod/Pak0.PK3", &*inner), ("__MACOSX/mod/._Pak0.PK3", b"")];
    let folder = Folder::new();
    folder.write("mod.zip", pak(&members));
    assert_holds(
        folder.fails("play mod.zip"),
        r#"unpack it, and name one of ["mod/Pak0.PK3"]"#,
    );
}

#[test]
fn a_dialect_gives_its_cvars_unless_the_user_does() {
    let show = trap(7, &["name", "buffer", "64"]) + &trap(0, &["buffer"]);
    let folder = Folder::new();
    folder.write(
        "m.qvm",
        handling(&[(0, show)], 0, r#"name: .string "VERSION""#),
    );
    assert_eq!(folder.ok("run m.qvm --dialect jk2").out, "JK2MP: v1.04");
    assert_eq!(
        folder.ok("run m.qvm --dialect jk2 --set version=mine").out,
        "mine"
    );
}

#[test]
fn fields_that_quake_3_lacks_reach_the_cgame() {
    // The last word of a Jedi's state, and the last config string.
    let start = [
        trap(15, &["buffer", "1", "408", "buffer+1000", "1380"]),
        "CONST buffer+2376 | CONST 0x216968 | STORE4 |".into(),
        trap(18, &["1399", "text"]),
    ];
    let print_last_string = "CONST buffer+5596 | LOAD4 | CONST buffer+5600 | ADD | ARG 8 | \
                             CONST trap(0) | CALL | POP |";
    let on_start = trap(220, &["buffer"]) + print_last_string;
    let frame = trap(222, &["1", "buffer"]) + &trap(0, &["buffer+1420"]);
    let folder = Folder::new();
    folder.write(
        "game.qvm",
        handling(
            &[(0, start.concat())],
            0,
            r#".string "" | text: .string "<last>""#,
        ),
    );
    folder.write("cgame.qvm", handling(&[(0, on_start), (3, frame)], 0, ""));
    let line = "diff game.qvm --cgame cgame.qvm --players 1 --seconds 1 --dialect jk2 --verbose";
    assert_holds(folder.ok(line).err, "<last>hi!hi!");
}

#[test]
fn a_ui_gets_its_dialects_commands_and_version() {
    for (dialect, version, refresh, draw) in [
        ("q3-1.16", 3, 5, 27),
        ("tremulous-gpp", 6, 7, 28),
        ("jk2", 7, 5, 27),
    ] {
        let folder = Folder::new();
        folder.write(
            "ui.qvm",
            handling(&[(refresh, trap(draw, &["0"; 9]))], version, ""),
        );
        let result = folder.json(&format!("menu ui.qvm --seconds 1 --dialect {dialect}"));
        assert_eq!(result["draws"], 40, "{dialect}");
    }
}

#[test]
fn a_jedis_text_is_drawn_and_measured() {
    let (one, text) = ("0x3f800000", "text");
    let measure = format!(
        "CONST number | CONST {text} | ARG 8 | CONST 1 | ARG 12 | CONST {one} | ARG 16 | CONST trap(57) | CALL | STORE4 |"
    );
    let frame = measure + &trap(60, &["*number", "0", text, "0", "1", "-1", one]);
    let folder = Folder::new();
    folder.write(
        "ui.qvm",
        handling(&[(5, frame)], 7, r#"text: .string "abc""#),
    );
    let line = "menu ui.qvm --seconds 1 --dialect jk2";
    assert_eq!(folder.json(line)["draws"], 40);
    assert_holds(
        folder.ok(&format!("{line} --trace-traps=60")).err,
        r#"(24, 0, "abc""#,
    );
}

#[test]
fn a_game_that_gives_up_is_told_the_file_that_it_missed() {
    let start = trap(10, &["name", "number", "0"]) + &trap(1, &["why"]);
    let data = r#"name: .string "Data/Hulls.dat" | why: .string "no hulls""#;
    let folder = Folder::new();
    folder.write("m.qvm", handling(&[(0, start)], 0, data));
    for command in ["run m.qvm", "play m.qvm"] {
        assert_holds(
            folder.fails(command),
            r#"did not find are ["data/hulls.dat"]"#,
        );
    }
}

/// Prints whether a NaN takes EQF and NEF, and what 2.75 becomes.
fn probe_of_rules(on_command: i32) -> Vec<u8> {
    let branch = |name: &str| {
        let print = trap(0, &[name]);
        format!(
            "CONST 0x7fc00000 | CONST 1.0 | {name} taken{name} | CONST past{name} | JUMP
                 taken{name}: {print} past{name}: |"
        )
    };
    let digit = "CONST buffer | CONST 2.75 | CVFI | CONST 48 | ADD | STORE4 |";
    let [start, digits, end] = ["start", "buffer", "end"].map(|text| trap(0, &[text]));
    let code = [
        start,
        branch("eqf"),
        branch("nef"),
        digit.into(),
        digits,
        end,
    ]
    .concat();
    let texts =
        r#"eqf: .string "EQF " | nef: .string "NEF " | start: .string "<" | end: .string ">\n""#;
    handling(&[(on_command, code)], 0, texts)
}

#[test]
fn matches_follow_their_dialects_rules_and_a_single_call_keeps_ieee_branches() {
    let folder = Folder::new();
    folder.write("m.qvm", probe_of_rules(0));
    for (command, expected) in [
        ("run m.qvm --dialect q3", "<NEF 2>"),
        ("run m.qvm --dialect q3-1.16", "<NEF 3>"),
        ("play m.qvm --dialect q3", "<2>"),
        ("play m.qvm --dialect urt", "<NEF 2>"),
        ("play m.qvm --dialect q3-1.16", "<EQF 3>"),
        ("play m.qvm --dialect q3 --nan-branches ieee", "<NEF 2>"),
    ] {
        // This game locates no entities, so a match ends once it has started.
        let output = folder.command(&format!("{command} -v")).output().unwrap();
        let printed = [output.stdout, output.stderr].concat();
        assert_holds(String::from_utf8(printed).unwrap(), expected);
    }
}
