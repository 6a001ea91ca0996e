//! Debian's unmodified ioquake3 client, drawing in software.
//!
//! `QVM_CGAME` and `QVM_UI` can name real modules for the demo and the network game.

use crate::home::{Home, Launch, from_environment, words};
use crate::screen::Screen;
use crate::seeded::seeded;
use qvm_runtime::{Config, Replay};
use std::{collections::HashSet, env, fs};

const CGAME: &[u8] = include_bytes!("../data/cgame.qvm");
const UI: &[u8] = include_bytes!("../data/ui.qvm");
const RECORD_DEMO: &str = include_str!("../data/demo.cfg");

/// The values of `vm_cgame` and its like.
const DROP_IN: u8 = 0;
const ENGINES_JIT: u8 = 2;

/// The engine wants these before it starts its renderer.
const SETTINGS: &str = include_str!("../data/client.cfg");

fn home_with(cgame: &[u8], ui: &[u8]) -> Home {
    let home = Home::new(&seeded(&fs::read(from_environment("QVM_QAGAME")).unwrap()));
    home.install("cgame", cgame);
    home.install("ui", ui);
    home
}

fn home() -> Home {
    let named = |variable| env::var_os(variable).map(|path| fs::read(path).unwrap());
    let (cgame, ui) = (named("QVM_CGAME"), named("QVM_UI"));
    home_with(
        cgame.as_deref().unwrap_or(CGAME),
        ui.as_deref().unwrap_or(UI),
    )
}

struct Client {
    launch: Launch,
    _screen: Screen,
}

impl Client {
    /// With networking off, and all three modules on `vm`.
    fn new(home: &Home, vm: u8, settings: &str) -> Self {
        let vms = format!("set vm_game {vm}; set vm_cgame {vm}; set vm_ui {vm}\n");
        let startup = format!("{SETTINGS}set cg_draw2d 0\n{vms}{settings}\n");
        fs::write(home.file("autoexec.cfg"), startup).unwrap();
        let screen = Screen::start().unwrap();
        let engine = format!(
            "DISPLAY={} LIBGL_ALWAYS_SOFTWARE=1 SDL_AUDIODRIVER=dummy \
             /usr/lib/ioquake3/ioquake3 +set cl_motd 0 +set net_enabled 0",
            screen.display
        );
        let launch = Launch {
            wrapper: Vec::new(),
            engine: words(&engine),
        };
        Self {
            launch,
            _screen: screen,
        }
    }
}

fn run(home: &Home, vm: u8, settings: &str, script: &str) -> String {
    let client = Client::new(home, vm, settings);
    let console = home.run(&client.launch, script);
    assert_eq!(is_loaded(&console, "ui"), vm == DROP_IN, "{console}");
    console
}

fn is_loaded(console: &str, kind: &str) -> bool {
    console.contains(&format!("qvm: vm/{kind}.qvm loaded"))
}

/// Runs `start`, and then takes `count` pictures with `wait` between them.
fn pictures(home: &Home, vm: u8, start: &str, count: usize, wait: &str) -> Vec<Vec<u8>> {
    let shots =
        String::from_iter((0..count).map(|shot| format!("{wait}; screenshot {shot}; wait 4\n")));
    let console = run(home, vm, "", &format!("{start}\n{shots}wait 10; quit\n"));
    let is_on_drop_in = vm == DROP_IN && start.contains("demo");
    assert_eq!(is_loaded(&console, "cgame"), is_on_drop_in, "{console}");
    let read = |shot| fs::read(home.file(&format!("screenshots/{shot}.tga"))).unwrap();
    let pictures = Vec::from_iter((0..count).map(read));
    fs::remove_dir_all(home.file("screenshots")).unwrap();
    pictures
}

/// The pictures must show something that moves, and be the same on both VMs.
fn compare_pictures(home: &Home, start: &str, count: usize, wait: &str) {
    let expected = pictures(home, ENGINES_JIT, start, count, wait);
    let distinct = HashSet::<&Vec<u8>>::from_iter(&expected).len();
    assert!(distinct > count / 2, "only {distinct} pictures differ");
    let actual = pictures(home, DROP_IN, start, count, wait);
    let differing = Vec::from_iter((0..count).filter(|&shot| actual[shot] != expected[shot]));
    assert_eq!(differing, [0usize; 0], "these pictures differ");
}

#[test]
#[ignore = "needs ioquake3, Xvfb, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn the_menu_looks_as_it_does_on_the_engines_own_vm() {
    compare_pictures(&home_with(CGAME, UI), "set fixedtime 50", 5, "wait 10");
}

#[test]
#[ignore = "needs ioquake3, Xvfb, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn a_demo_of_a_bot_match_looks_as_it_does_on_the_engines_own_vm() {
    let home = home();
    // The drop-in runs all three modules here, in lockstep, and records them too.
    let client = Client::new(&home, DROP_IN, "set r_skipBackEnd 1");
    let settings = "+set qvm_backend lockstep +set qvm_record tape";
    let console = home.run(&client.launch.with(settings), RECORD_DEMO);
    assert!(is_loaded(&console, "qagame") && is_loaded(&console, "cgame"));
    let log = fs::read(home.file("games.log")).unwrap();
    assert!(String::from_utf8_lossy(&log).contains("Kill:"));
    for (name, least_calls) in [("tape-cgame-1.rec", 1200), ("tape-ui-1.rec", 2)] {
        let recording = fs::File::open(home.file(name)).unwrap();
        let replay = Replay::open(recording, &Config::new()).unwrap();
        assert!(replay.run().unwrap().calls >= least_calls, "{name}");
    }

    // Only the frames that are looked at are drawn.
    let skip = "set r_skipBackEnd 1; wait 86; set r_skipBackEnd 0; wait 4";
    compare_pictures(&home, "set timedemo 1; demo match", 24, skip);
}

#[test]
#[ignore = "needs ioquake3, Xvfb, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn a_fault_in_cgame_is_one_error_and_the_client_plays_on() {
    let home = home_with(CGAME, UI);
    let client = Client::new(&home, DROP_IN, "set bot_enable 0");
    let play = "map oa_dm1; wait 60; divide\n";
    let mut replies = [
        play,
        "map oa_dm1; wait 60; vid_restart; wait 20; qvm; qvm ui; quit\n",
    ]
    .into_iter();
    let console = home.converse(&client.launch, play, |_, line| {
        match line.contains("ERROR: ") {
            true => replies.next().unwrap_or("quit\n"),
            false => "",
        }
    });
    assert_eq!(console.matches("ERROR: ").count(), 2, "{console}");
    assert_eq!(console.matches("ERROR: qvm: division by zero").count(), 2);
    assert_eq!(console.matches("cgame says goodbye").count(), 4);
    assert_eq!(console.matches("qvm: vm/cgame.qvm, backend jit").count(), 1);
    assert_eq!(console.matches("qvm: vm/ui.qvm, backend jit").count(), 1);
}

#[test]
#[ignore = "needs ioquake3, Xvfb, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn links_to_one_library_are_refused_by_name() {
    let home = home_with(CGAME, UI);
    fs::remove_file(home.library("cgame")).unwrap();
    fs::hard_link(home.library("ui"), home.library("cgame")).unwrap();
    let client = Client::new(&home, DROP_IN, "set bot_enable 0");
    let script = "map oa_dm1; wait 60; quit\n";
    let console = home.converse(&client.launch, script, |_, line| {
        match line.contains("ERROR: ") {
            true => "quit\n",
            false => "",
        }
    });
    let complaint = "ERROR: qvm: the libraries for ui and cgame are links to one file";
    assert!(console.contains(complaint), "{console}");
}

/// Joins a dedicated server, walks and shoots, and gives the client's console and the server's.
fn join(is_pure: bool) -> (String, String) {
    // A pure server takes modules only from paks, and both sides must have the same.
    let (server_home, client_home) = (home(), home());
    let mut zip = std::process::Command::new("python3");
    zip.args("-m zipfile -c modules.pk3 vm".split(' '));
    assert!(
        zip.current_dir(server_home.file(""))
            .status()
            .unwrap()
            .success()
    );
    let pak = "modules.pk3";
    fs::copy(server_home.file(pak), client_home.file(pak)).unwrap();

    // Both have a network of their own, with nothing in it but loopback.
    let on_loopback = words("+set net_enabled 1 +set net_ip 127.0.0.1");
    let mut server = Launch::server();
    server.wrapper = words("unshare --map-root-user --net sh -c");
    server
        .wrapper
        .push("ip link set lo up && exec \"$@\"".into());
    server.wrapper.push("sh".into());
    server.engine.extend(on_loopback.clone());
    let mut client = Client::new(&client_home, DROP_IN, "set com_maxfps 60");
    client.launch.engine.extend(on_loopback);

    let pure = u8::from(is_pure);
    let serve = format!(
        "set vm_game 0; set bot_enable 0; set sv_floodProtect 0\nset sv_pure {pure}; devmap oa_dm3; echo READY\n"
    );
    let walk = "cmd where; +forward; +attack; wait 240; -forward; cmd where; wait 200; quit";
    let play = format!("set activeAction \"wait 60; {walk}\"; connect 127.0.0.1:27960\n");
    let mut client_console = String::new();
    let server_console = server_home.converse(&server, &serve, |process, line| {
        if line.trim() != "READY" {
            return "";
        }
        let enter = format!("nsenter --target {process} --user --net --preserve-credentials");
        client.launch.wrapper = words(&enter);
        client_console = client_home.run(&client.launch, &play);
        "quit\n"
    });
    (client_console, server_console)
}

#[test]
#[ignore = "needs ioquake3, Xvfb, gcc, iproute2, Python, QVM_BASEPATH and QVM_QAGAME"]
fn the_client_joins_a_drop_in_server_and_plays() {
    for is_pure in [false, true] {
        let (client, server) = join(is_pure);
        assert!(is_loaded(&server, "qagame"), "{server}");
        assert!(server.contains("ClientBegin: 0"), "{server}");
        assert_eq!(is_loaded(&client, "cgame"), !is_pure, "{client}");
        // The server answers `where` with a position in brackets.
        let is_position = |line: &&str| line.starts_with('(') && line.ends_with(')');
        let positions = Vec::from_iter(client.lines().filter(is_position));
        assert_eq!(positions.len(), 2, "{client}");
        assert_ne!(positions[0], positions[1]);
    }
}
