//! A probing game in a stock server, on the engine's own VM and on the drop-in.
//!
//! The server is Debian's, unless `QVM_TEST_SERVER` names another, such as Quake3e.

use crate::home::{Home, Launch};
use std::process::Command;
use std::{fs, thread, time::Duration};

const VERSION_1: &[u8] = include_bytes!("../data/probe.v1.qvm");
const VERSION_2: &[u8] = include_bytes!("../data/probe.v2.qvm");

const OWN_VM: &str = "+set vm_game 2";
const DROP_IN: &str = "+set vm_game 0";

const START: &str = "set bot_enable 0\nmap oa_dm1\nwait 10\n";

fn home(game: &[u8]) -> Home {
    let home = Home::new(game);
    // In Quake3e a loose module loses to any pak's.
    home.pack("vm", &home.file("probe.pk3"));
    home
}

fn launch(settings: &str) -> Launch {
    Launch::server()
        .with("+set sv_maxclients 64")
        .with(settings)
}

fn probed_lines(console: &str) -> Vec<&str> {
    let lines = console.lines().filter_map(|line| line.split_once("P: "));
    lines.map(|(_, probed)| probed.trim_end()).collect()
}

fn is_quake3e(home: &Home) -> bool {
    let script = format!("{START}show \"//trap_GetValue\"\nquit\n");
    probed_lines(&home.run(&launch(OWN_VM), &script)).contains(&"700")
}

/// Runs the commands on the engine's VM, and on the drop-in with each of some settings.
fn assert_same_output(home: &Home, commands: &str, settings: &[&str]) -> Vec<String> {
    let script = format!("{START}{commands}\nmark done\nquit\n");
    let expected = home.run(&launch(OWN_VM), &script);
    assert!(!expected.contains("qvm: vm/"), "{expected}");
    let expected = probed_lines(&expected);
    assert_eq!(expected.last(), Some(&"done"));
    for settings in settings {
        let console = home.run(&launch(DROP_IN).with(settings), &script);
        assert!(console.contains("qvm: vm/qagame.qvm loaded"), "{console}");
        assert_eq!(probed_lines(&console), expected, "{settings}");
    }
    expected.into_iter().map(String::from).collect()
}

#[test]
#[ignore = "needs ioq3ded, gcc, Python and QVM_BASEPATH"]
fn probes_give_what_they_give_on_the_engines_own_vm() {
    for game in [VERSION_1, VERSION_2] {
        let home = home(game);
        let mut commands = String::from("floats; vectors; results; private; nest; roots");
        if is_quake3e(&home) {
            commands += "; quake3e";
        }
        let eager = "+set qvm_compilation eager";
        let settings = ["", eager, &format!("{eager} +set qvm_backend lockstep")];
        let lines = assert_same_output(&home, &commands, &settings);
        let floats = lines.iter().filter(|line| line.starts_with("float "));
        assert_eq!(floats.count(), 24);
        for expected in ["unset local 7", "bots 40"] {
            assert!(lines.iter().any(|line| line == expected), "{lines:?}");
        }
    }
}

#[test]
#[ignore = "needs ioq3ded, gcc, Python and QVM_BASEPATH"]
fn a_game_may_restart_the_map_at_once() {
    let home = home(VERSION_1);
    for command in [
        "now \"map_restart 0\"",
        "now \" MAP_RESTART 0;mark injected\"",
        "flush \"map_restart 0\"",
        "set again \"map_restart 0\"; flush \"vstr again\"",
    ] {
        let script = format!("{START}{command}\nwait 10\nmark done\nquit\n");
        let console = home.run(&launch(DROP_IN), &script);
        assert_eq!(probed_lines(&console), ["started 0", "started 1", "done"]);
    }

    // The drop-in cannot see into a config, but the server outlives that too.
    fs::write(home.file("again.cfg"), "map_restart 0\n").unwrap();
    let script = format!("{START}flush \"exec again.cfg\"\n");
    let console = home.until_error(&launch(DROP_IN), &script);
    assert!(console.contains("ERROR: qvm: the game had the engine run a map_restart"));
}

#[test]
#[ignore = "needs ioq3ded, gcc, Python and QVM_BASEPATH"]
fn a_module_changes_no_setting_in_this_process_or_the_next() {
    let home = home(VERSION_1);
    let mischief = "assign qvm_dialect tremulous-1.1; assign qvm_timeout 0; assign qvm_record tape\n\
        now \"seta qvm_backend jit\"; now \"setenv QVM_FRAMEMODEL private\"\n\
        assign \"//trap_GetValue\" 700\n\
        put autoexec.cfg \"seta qvm_dialect urt; setenv QVM_OPTIMISE none\"\n\
        put qagame.so code; put a.EXE code; put vm/qagame.qvm code";
    let script = format!("{START}{mischief}\nmap oa_dm3\nwait 10\nmap_restart 0\nwait 10\nquit\n");
    let settings = "+set developer 1 +set qvm_timeout 50";
    let mut launch = launch(DROP_IN).with(settings);
    launch.wrapper = crate::home::words("env QVM_BACKEND=interp");

    let consoles = [(); 2].map(|()| home.run(&launch, &script));
    let lines = consoles.iter().flat_map(|console| console.lines());
    let mut in_force = Vec::from_iter(lines.filter(|line| line.contains("qvm: qvm_dialect ")));
    assert_eq!(in_force.len(), 6);
    in_force.dedup();
    let [in_force] = in_force[..] else {
        panic!("{in_force:#?}");
    };
    for setting in ["dialect q3,", "backend interp,", "timeout 50,"] {
        assert!(in_force.contains(setting), "{in_force}");
    }
    assert!(consoles[1].contains("put +set qvm_dialect VALUE on the engine's command line"));
    assert_eq!(consoles[0].matches("P: opened 0").count(), 3);
    assert!(!home.file("qagame.so").exists() && !home.file("tape-1.rec").exists());
}

#[test]
#[ignore = "needs ioq3ded, gcc, Python and QVM_BASEPATH"]
fn symbols_do_not_offer_a_servers_own_pak_to_clients() {
    let home = Home::new(VERSION_1);
    fs::write(home.file("vm/qagame.map"), "0 0 G_Main\n").unwrap();
    fs::create_dir(home.file("../baseoa")).unwrap();
    home.pack("vm", &home.file("../baseoa/zzz-server-only.pk3"));
    fs::remove_dir_all(home.file("vm")).unwrap();
    let lines = assert_same_output(&home, "show sv_referencedPakNames", &[""]);
    let listed = lines.iter().find(|line| line.contains("baseoa/"));
    assert!(!listed.unwrap().contains("server-only"));
}

/// Sends SIGTERM at each line that has one of the marks, and gives what the game saved.
fn saved_after_signals(vm: &str, command: &str, marks: &[&str]) -> String {
    let home = home(VERSION_1);
    let script = format!("{START}{command} scores\n");
    let (console, _) = home.talk(&launch(vm), &script, |process, line| {
        if marks.iter().any(|mark| line.contains(mark)) {
            // By then the trap that printed the line has returned.
            thread::sleep(Duration::from_millis(100));
            let kill = format!("kill -TERM {process}");
            Command::new("sh").args(["-c", &kill]).status().unwrap();
        }
        ""
    });
    assert_eq!(console.matches("P: saving").count(), 1, "{console}");
    fs::read_to_string(home.file("saved.txt")).unwrap()
}

#[test]
#[ignore = "needs ioq3ded, gcc, Python and QVM_BASEPATH"]
fn a_signal_that_lands_in_the_game_still_shuts_it_down() {
    let interpreted = format!("{DROP_IN} +set qvm_backend interp");
    for vm in [OWN_VM, DROP_IN, &interpreted] {
        assert_eq!(saved_after_signals(vm, "busy", &["P: busy"]), "scores");
    }
}

#[test]
#[ignore = "needs ioq3ded, gcc, Python and QVM_BASEPATH"]
fn a_second_signal_waits_for_the_game_to_save() {
    let with_every_thread = format!("{DROP_IN} +set qvm_timeout 50");
    for vm in [OWN_VM, &with_every_thread] {
        let saved = saved_after_signals(vm, "slow", &["P: idle", "P: saving"]);
        assert_eq!(saved, "scores");
    }
}
