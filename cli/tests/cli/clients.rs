//! cgame and ui modules, assembled here, and Urban Terror's stand-ins.

use crate::harness::{Folder, assert_holds, module, pak};
use crate::matches::with_game;

/// Calls a trap. An argument is a constant, or `*` and the address of a word.
pub fn trap(number: i32, arguments: &[&str]) -> String {
    let pass = |(index, argument): (usize, &&str)| {
        let load = if argument.starts_with('*') {
            "| LOAD4"
        } else {
            ""
        };
        format!(
            "CONST {} {load} | ARG {} |",
            argument.trim_start_matches('*'),
            8 + 4 * index
        )
    };
    let passed = String::from_iter(arguments.iter().enumerate().map(pass));
    format!("{passed} CONST trap({number}) | CALL | POP |")
}

/// A module that runs the code given for each command, and returns `result`.
pub fn handling(commands: &[(i32, String)], result: i32, data: &str) -> Vec<u8> {
    let case = |(command, code): &(i32, String)| {
        format!("LOCAL 72 | LOAD4 | CONST {command} | NE not{command} | {code} not{command}: |")
    };
    let cases = String::from_iter(commands.iter().map(case));
    module(&format!(
        "ENTER 64 | {cases} CONST {result} | LEAVE 64 | .data | .word 0 | .lit | {data}
         .bss | number: .zero 4 | time: .zero 4 | buffer: .zero 80000 | .zero 65536"
    ))
}

/// Draws the player's state as an entity, and prints each frame's latest server command.
fn cgame(on_start: &str) -> Vec<u8> {
    let (player, command_sequence) = ("buffer+44", "*buffer+53768");
    let frame = [
        trap(51, &["number", "time"]),
        trap(52, &["*number", "buffer"]),
        trap(41, &[player]),
        trap(44, &[player]),
        trap(53, &[command_sequence]),
        trap(8, &["0", "buffer", "64"]),
        trap(0, &["buffer"]),
    ];
    let data = r#"hello: .string "<started>""#;
    handling(
        &[(0, trap(0, &["hello"]) + on_start), (3, frame.concat())],
        0,
        data,
    )
}

/// Draws a picture at the latest mouse move.
fn ui(version: i32) -> Vec<u8> {
    let on_mouse = "CONST number | LOCAL 76 | LOAD4 | STORE4 |".to_owned();
    let picture = trap(27, &["*number", "0", "0", "0", "0", "0", "0", "0", "1"]);
    let on_start = trap(20, &["name"]) + &trap(41, &["2"]) + &trap(43, &["buffer"]);
    handling(
        &[(1, on_start), (4, on_mouse), (5, picture)],
        version,
        r#"name: .string "a""#,
    )
}

fn with_all_three() -> Folder {
    let folder = with_game();
    folder.write("cgame.qvm", cgame(""));
    folder.write("ui.qvm", ui(6));
    folder
}

const PLAY: &str = "play game.qvm --players 2 --seconds 2 --backend interp";

#[test]
fn a_client_sees_the_match_without_changing_it() {
    let folder = with_all_three();
    let line = format!("{PLAY} --cgame cgame.qvm --ui ui.qvm");
    let mut watched = folder.json(&line);
    let lockstep = "diff game.qvm --players 2 --seconds 2 --cgame cgame.qvm --ui ui.qvm";
    assert_eq!(folder.json(lockstep), watched);

    let fields = watched.as_object_mut().unwrap();
    let (cgame, ui) = (
        fields.remove("cgame").unwrap(),
        fields.remove("ui").unwrap(),
    );
    assert_eq!(watched, folder.json(PLAY));
    for count in [&cgame["frames"], &cgame["entities"], &ui["draws"]] {
        assert_eq!(count, 80);
    }
    let other = folder.json(&format!("{line} --seed 2"));
    assert_ne!(other["cgame"]["scene"], cgame["scene"]);
}

#[test]
fn a_restart_is_a_command_and_a_new_map_starts_the_cgame_again() {
    let folder = with_all_three();
    // Each level queues this, but only the first finds a command in the cvar.
    let text = r#"text: .string "wait 5; vstr once; set once echo\n""#;
    folder.write(
        "changing.qvm",
        handling(&[(0, trap(14, &["2", "text"]))], 0, text),
    );
    for (command, starts) in [("map_restart 0", 1), ("map arena", 2)] {
        let mut play =
            folder.command("play changing.qvm --seconds 1 --cgame cgame.qvm --verbose --set");
        let output = play.arg(format!("once={command}")).output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{printed}");
        assert_eq!(printed.matches("<started>").count(), starts, "{printed}");
        assert_eq!(printed.contains("map_restart"), starts == 1, "{printed}");
    }
}

#[test]
fn the_cgame_is_what_is_recorded_traced_and_profiled() {
    let folder = with_all_three();
    let line = format!("{PLAY} --cgame cgame.qvm");
    let played = folder.json(&format!("{line} --record c.rec --profile c.svg"));
    assert_eq!(
        folder.json("replay c.rec")["state"],
        played["cgame"]["state"]
    );
    assert!(!folder.read("c.svg").is_empty());
    let trace = folder
        .ok(&format!("{line} --trace-traps=CG_R_RENDERSCENE"))
        .err;
    assert_eq!(trace.matches("CG_R_RENDERSCENE").count(), 80);
}

#[test]
fn a_clients_fault_names_its_module() {
    let folder = with_all_three();
    let line = format!("{PLAY} --cgame bad.qvm");
    folder.write("bad.qvm", cgame(&trap(52, &["7", "buffer"])));
    let message = folder.fails(&line);
    assert_holds(&message, "cgame: ");
    assert_holds(&message, "there is no snapshot 7");
    folder.write("bad.qvm", cgame("again: CONST again | JUMP |"));
    assert_holds(folder.fails(&format!("{line} --timeout 0.2")), "timeout");
    folder.exits(2, "play game.qvm --players 0 --cgame cgame.qvm");
    folder.exits(2, "play game.qvm --ui ui.qvm");
}

#[test]
fn a_menu_follows_its_seed_on_every_backend() {
    let folder = Folder::new();
    folder.write("ui.qvm", ui(4));
    folder.write(
        "mod.pk3",
        pak(&[("vm/ui.qvm", &ui(4)), ("vm/cgame.qvm", &cgame(""))]),
    );
    let driven = folder.json("menu ui.qvm --seconds 2 --record ui.rec");
    assert_eq!(
        (&driven["frames"], &driven["draws"]),
        (&80.into(), &80.into())
    );
    assert_eq!(folder.json("diff ui.qvm --seconds 2"), driven);
    assert_eq!(
        folder.json("menu mod.pk3 --seconds 2 --backend reference"),
        driven
    );
    assert_eq!(folder.json("replay ui.rec")["state"], driven["state"]);
    assert_ne!(
        folder.json("menu ui.qvm --seconds 2 --seed 2")["scene"],
        driven["scene"]
    );
    folder.exits(2, "menu ui.qvm --seconds 4000000000");
    folder.write("ui.qvm", ui(3));
    assert_holds(folder.fails("menu ui.qvm"), "version 3");
}

#[test]
fn the_wrong_kind_of_module_is_told_its_command() {
    let folder = with_all_three();
    assert_holds(folder.ok("run ui.qvm").err, "`qvm menu ui.qvm`");
    assert_holds(
        folder.fails("play cgame.qvm"),
        "`qvm play GAME --cgame cgame.qvm`",
    );
    assert_holds(folder.fails("menu game.qvm"), "`qvm play game.qvm`");
}

#[test]
fn urban_terror_gets_stand_ins_only_for_missing_files() {
    let print_surface = [
        trap(10, &["name", "number", "0"]),
        trap(11, &["buffer", "400", "*number"]),
        trap(0, &["buffer+280"]),
    ];
    let name = r#"name: .string "models/players/athena/head_3.md3""#;
    let folder = Folder::new();
    folder.write("m.qvm", handling(&[(0, print_surface.concat())], 0, name));
    let output = folder.ok("run m.qvm --dialect urt --basepath .");
    assert_eq!(output.out, "h_head");
    assert_holds(
        output.err,
        "stand-ins took the place of missing files: models/players/athena",
    );

    folder.make_folder("q3ut4/models/players/athena");
    folder.write("q3ut4/models/players/athena/head_3.md3", "x".repeat(281));
    let output = folder.ok("run m.qvm --dialect urt --basepath .");
    assert_eq!((&*output.out, &*output.err), ("x", ""));
}
