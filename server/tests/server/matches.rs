//! Matches of small modules written as text.

use crate::rig::{BACKENDS, Log, assembled, calling, options};
use qvm_runtime::{Address, Config, FaultKind};
use qvm_server::{Error, Match, Options, Script};

const SCRIPT: Script = Script {
    players: 3,
    seconds: 2,
    seed: 1,
};

/// A module that runs `body` for one command. It has 256 bytes at `buffer`, and `text`.
fn game(command: i32, body: &str, text: &str, options: &Options, config: Config) -> (Match, Log) {
    let source = format!(
        "ENTER 32\nLOCAL 40\nLOAD4\nCONST {command}\nNE done\n{body}done: CONST 0\nLEAVE 32\n\
         .data\n.word 0\nbuffer: .zero 256\n.lit\ntext: .string {text:?}"
    );
    let log = Log::default();
    (
        Match::new(&assembled(&source), options, config, SCRIPT, log.sink()).unwrap(),
        log,
    )
}

fn plain(command: i32, body: &str, text: &str) -> (Match, Log) {
    game(command, body, text, &Options::default(), Config::new())
}

#[test]
fn players_think_forty_times_a_second_on_every_backend() {
    let [jit, interpreter] = BACKENDS.map(|backend| {
        let think = calling(36, &["2", "buffer"]);
        let (mut game, _) = game(
            7,
            &think,
            "",
            &Options::default(),
            Config::new().backend(backend),
        );
        let mut seen = Vec::new();
        let report = game
            .play(|progress| seen.push((progress.second, progress.thinks)))
            .unwrap();
        assert_eq!(seen, [(1, 120), (2, 240)]);
        assert_eq!(
            game.instance().memory().word(Address(4)),
            2550,
            "the last usercmd's time"
        );
        assert_eq!(report.state, game.instance().memory_hash());
        assert!(game.play(|_| ()).is_err());
        report
    });
    assert_eq!(jit, interpreter);
}

#[test]
fn logged_kills_are_counted() {
    let (mut game, _) = plain(
        8,
        &calling(0, &["text"]),
        "  0:01 Kill: 2 1 7: a killed b\n",
    );
    let report = game.play(|_| ()).unwrap();
    let rows = Vec::from_iter(report.scoreboard.iter().map(|row| (row.kills, row.deaths)));
    assert_eq!((report.kills, rows), (47, vec![(0, 0), (0, 47), (47, 0)]));
}

#[test]
fn time_is_simulated_but_passes_while_a_module_waits() {
    let wait =
        "again: CONST trap(2)\nCALL\nCONST 5\nLTI again\n".to_owned() + &calling(41, &["buffer"]);
    let (mut game, _) = plain(0, &wait, "");
    game.play(|_| ()).unwrap();
    let calendar: [_; 9] =
        std::array::from_fn(|n| game.instance().memory().word(Address(4 + 4 * n as u32)));
    assert_eq!(calendar, [0, 0, 0, 1, 0, 100, 6, 0, 0]);
}

#[test]
fn a_game_that_always_restarts_still_ends() {
    let restart = calling(14, &["2", "text"]) + &calling(0, &["text"]);
    for (command, starts) in [
        ("map_restart 0\n", 41),
        ("map arena\n", 41),
        ("map missing\n", 1),
    ] {
        let (mut game, log) = plain(0, &restart, command);
        assert_eq!(game.play(|_| ()).unwrap().thinks, 240);
        assert_eq!(log.take().matches(command).count(), starts);
    }
}

#[test]
fn a_dropped_player_stops_thinking() {
    let (mut game, _) = plain(7, &calling(16, &["1", "text"]), "idle\n");
    let report = game.play(|_| ()).unwrap();
    assert_eq!(
        (report.thinks, report.scoreboard[1].dropped.as_deref()),
        (160, Some(r"idle\n"))
    );
}

#[test]
fn a_refusal_gives_the_reason() {
    let error = plain(2, "CONST text\nLEAVE 32\n", "Invalid password")
        .0
        .play(|_| ())
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "the game refused player 0: \"Invalid password\""
    );
}

#[test]
fn fuel_stops_an_endless_frame() {
    let spin = "again: CONST again\nJUMP\n";
    let (mut game, _) = game(8, spin, "", &Options::default(), Config::new().fuel(true));
    game.instance_mut().set_fuel(10_000).unwrap();
    assert_eq!(
        game.play(|_| ()).unwrap_err().fault().unwrap().kind(),
        &FaultKind::OutOfFuel
    );
}

#[test]
fn a_script_past_the_limits_is_refused() {
    let (file, few) = (
        assembled("ENTER 8\nPUSH\nLEAVE 8"),
        options(|o| o.cvars.push(("sv_maxclients".into(), "2".into()))),
    );
    for (options, script) in [
        (
            &Options::default(),
            Script {
                players: 65,
                ..SCRIPT
            },
        ),
        (
            &Options::default(),
            Script {
                seconds: u32::MAX,
                ..SCRIPT
            },
        ),
        (&few, SCRIPT),
    ] {
        let refusal = Match::new(&file, options, Config::new(), script, |_| Ok(()));
        assert!(matches!(refusal, Err(Error::BadOption(_))));
    }
}

#[test]
fn a_map_name_stays_text_in_the_plot() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("<a>&\x1b.bsp");
    std::fs::write(&path, qvm_collision::MapBuilder::new().to_bsp()).unwrap();
    let options = options(|o| o.map = Some(path.to_str().unwrap().into()));
    let plot = game(0, "", "", &options, Config::new()).0.plot().unwrap();
    assert!(plot.contains(r"&lt;a&gt;&amp;\u{1b}: 0 kills"), "{plot}");
}

/// The cvars after a match, on the map `a` of two, in which `commands` are queued at the start.
fn cvars_after<const N: usize>(commands: &str, names: [&str; N]) -> [String; N] {
    let root = tempfile::tempdir().unwrap();
    let maps = root.path().join("baseq3/maps");
    std::fs::create_dir_all(&maps).unwrap();
    for name in ["a.bsp", "b.bsp"] {
        std::fs::write(maps.join(name), qvm_collision::MapBuilder::new().to_bsp()).unwrap();
    }
    let options = options(|o| (o.basepath, o.map) = (Some(root.path().into()), Some("a".into())));
    let (mut game, _) = game(0, "", "", &options, Config::new());
    let queued = format!("wait; {commands}");
    game.game_mut().execute(&queued).unwrap();
    game.play(|_| ()).unwrap();
    let engine = game.instance().state();
    names.map(|name| String::from_utf8_lossy(engine.cvar(name).unwrap()).into())
}

#[test]
fn only_loading_a_map_resets_nextmap() {
    for (change, map) in [
        ("map a", "a"),
        ("devmap A", "a"),
        ("g_gametype 4; map_restart 0", "a"),
        ("sv_maxclients 9; map_restart 0", "a"),
        ("map_restart 0", "b"),
        ("map missing", "b"),
        ("map ../a", "b"),
    ] {
        let commands = format!("set nextmap \"map b\"; {change}; vstr nextmap");
        assert_eq!(cvars_after(&commands, ["mapname"]), [map], "{change}");
    }
}

#[test]
fn a_map_change_sets_the_cvars_that_the_engines_set() {
    let names = ["sv_cheats", "g_gametype", "sv_maxclients", "sv_serverid"];
    for (commands, expected) in [
        ("", ["0", "0", "8", "1"]),
        ("devmap b; map_restart 0", ["1", "0", "8", "3"]),
        ("devmap b; map b", ["0", "0", "8", "3"]),
        (
            "g_gametype 3; sv_maxclients 12; map b",
            ["0", "3", "12", "2"],
        ),
        ("g_gametype 2; sv_maxclients 1; map b", ["0", "0", "3", "2"]),
        ("sv_maxclients 12; spdevmap b", ["1", "2", "8", "2"]),
    ] {
        assert_eq!(cvars_after(commands, names), expected, "{commands}");
    }
    assert_eq!(cvars_after("set cl_paused 1; map b", ["cl_paused"]), ["0"]);
}
