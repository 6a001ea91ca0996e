//! Debian's unmodified ioq3ded, with networking off.

use crate::guest::{DIVIDE_BY_ZERO, module, trap};
use crate::home::{Home, Launch, from_environment};
use crate::seeded::seeded;
use qvm_runtime::{Config, Replay};
use std::fs;

const MATCH: &str = include_str!("../data/bots.cfg");

fn drop_in() -> Launch {
    Launch::server().with("+set vm_game 0")
}

fn seeded_game() -> Vec<u8> {
    seeded(&fs::read(from_environment("QVM_QAGAME")).unwrap())
}

/// Plays the eight-bot match, and gives the console and the logged kills, pickups and chat.
fn play(home: &Home, launch: &Launch) -> (String, Vec<String>) {
    let console = home.run(launch, MATCH);
    let log = fs::read(home.file("games.log")).unwrap();
    fs::remove_file(home.file("games.log")).unwrap();
    let is_event = |line: &&str| ["Kill:", "Item:", "say:"].iter().any(|e| line.contains(e));
    let log = String::from_utf8_lossy(&log);
    let events: Vec<_> = log.lines().filter(is_event).map(String::from).collect();
    let kills = events.iter().filter(|event| event.contains("Kill:"));
    assert!(kills.count() > 40);
    (console, events)
}

#[test]
#[ignore = "needs ioq3ded, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn the_bot_match_is_the_one_that_the_engines_own_vm_plays() {
    let home = Home::new(&seeded_game());
    let (console, expected) = play(&home, &Launch::server().with("+set vm_game 2"));
    assert!(!console.contains("qvm: "));
    let (console, events) = play(&home, &drop_in());
    assert!(console.contains("qvm: vm/qagame.qvm loaded, backend jit"));
    assert_eq!(events, expected);
}

#[test]
#[ignore = "needs ioq3ded, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn the_bot_match_has_no_mismatch_in_lockstep() {
    let launch = drop_in().with("+set qvm_backend lockstep");
    let (console, _) = play(&Home::new(&seeded_game()), &launch);
    assert!(console.contains("qvm: vm/qagame.qvm loaded, backend lockstep"));
}

#[test]
#[ignore = "needs ioq3ded, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn each_level_is_recorded_and_replays_without_the_engine() {
    let home = Home::new(&seeded_game());
    let script = MATCH.replace("wait 4800", "wait 200\nkick Liz\nmap_restart 0\nwait 200");
    home.run(&drop_in().with("+set qvm_record tapes/match"), &script);
    for name in ["tapes/match-1.rec", "tapes/match-2.rec"] {
        let recording = fs::File::open(home.file(name)).unwrap();
        let report = Replay::open(recording, &Config::new())
            .unwrap()
            .run()
            .unwrap();
        assert!(report.calls > 150, "{report:?}");
    }
}

#[test]
#[ignore = "needs ioq3ded, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn the_last_minutes_replay_and_recordings_keep_to_their_limit() {
    let home = Home::new(&seeded_game());
    let replay = |name: &str| {
        let recording = fs::File::open(home.file(name)).unwrap();
        let replay = Replay::open(recording, &Config::new()).unwrap();
        let report = replay.run().unwrap();
        assert!(!report.cut_short && report.faults.is_empty());
        report
    };
    let script = MATCH.replace("wait 4800", "wait 100\nkick Liz\nwait 100\nqvm save");
    home.run(&drop_in().with("+set qvm_flightRecorder flight"), &script);
    assert!(replay("flight-1.rec").calls > 150);

    let script = MATCH.replace("wait 4800", "wait 1000\nmap_restart 0\nwait 20");
    let limited = drop_in().with("+set qvm_record tape +set qvm_recordLimit 1");
    let console = home.run(&limited, &script);
    assert!(console.contains("qvm_recordLimit, so tape-1.rec ends here"));
    assert!(console.contains("qvm_recordLimit; not recording"));
    assert!(replay("tape-1.rec").calls > 50);
    assert!(fs::metadata(home.file("tape-1.rec")).unwrap().len() < 3 << 19);
    assert!(!home.file("tape-2.rec").exists());
}

#[test]
#[ignore = "needs ioq3ded, gcc, QVM_BASEPATH and QVM_QAGAME"]
fn map_changes_and_restarts_neither_compile_nor_grow() {
    let round = "map oa_dm1;wait 20;map_restart 0;wait 20;map oa_dm3;wait 20;map_restart 0;wait 20;\
        echo MEASURE\n";
    let script = MATCH.replace("wait 4800\nquit\n", round);
    let launch = drop_in().with("+set qvm_compilation eager +set qvm_timeout 500");
    let mut samples = Vec::new();
    let home = Home::new(&seeded_game());
    let console = home.converse(&launch, &script, |process, line| {
        if line.trim() != "MEASURE" {
            return if line.contains("ERROR: ") {
                "quit\n"
            } else {
                ""
            };
        }
        samples.push(Usage::of(process));
        if samples.len() < 7 { round } else { "quit\n" }
    });
    assert!(!console.contains("ERROR: "), "{console}");
    assert_eq!(console.matches("qagame.qvm loaded").count(), 1);
    assert_eq!(console.matches("qagame.qvm already loaded").count(), 28);
    // The engine's own heaps fill up in the first rounds. Twenty changes follow the second.
    let (warm, last) = (&samples[1], &samples[6]);
    assert!(last.resident_kib < warm.resident_kib + 2048, "{samples:?}");
    assert!(last.mapped_kib < warm.mapped_kib + 2048, "{samples:?}");
    assert!(last.threads <= 2, "{samples:?}");
}

#[derive(Debug)]
struct Usage {
    resident_kib: u64,
    mapped_kib: u64,
    threads: u64,
}

impl Usage {
    fn of(process: &str) -> Self {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let field = |name: &str| {
            let rest = status
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .unwrap();
            rest.split_whitespace().next().unwrap().parse().unwrap()
        };
        let (resident_kib, mapped_kib) = (field("VmRSS:"), field("VmSize:"));
        Self {
            resident_kib,
            mapped_kib,
            threads: field("Threads:"),
        }
    }
}

/// Starts a level three times over, each of which must end in the one error.
fn survives(game: &[u8], error: &str) -> String {
    let mut replies = ["map oa_dm1\n", "map oa_dm3\n", "quit\n"].into_iter();
    let script = "set bot_enable 0\nmap oa_dm1\n";
    let home = Home::new(game);
    let console = home.converse(&drop_in(), script, |_, line| {
        match line.contains("ERROR: ") {
            true => replies.next().unwrap_or_default(),
            false => "",
        }
    });
    assert_eq!(console.matches("ERROR: ").count(), 3, "{console}");
    assert_eq!(
        console.matches(&format!("ERROR: {error}")).count(),
        3,
        "{console}"
    );
    assert_eq!(
        console.matches("\nbye").count(),
        3,
        "the game is shut down each time"
    );
    console
}

#[test]
#[ignore = "needs ioq3ded, gcc and QVM_BASEPATH"]
fn a_fault_is_one_engine_error_and_the_server_lives() {
    let game = module(&[(8, DIVIDE_BY_ZERO), (1, &trap(0, &["bye"]))]);
    assert!(survives(&game, "qvm: division by zero").contains("  #0 instruction 8 in vmMain+8"));
}

#[test]
#[ignore = "needs ioq3ded, gcc and QVM_BASEPATH"]
fn the_engine_may_jump_out_of_a_trap() {
    let game = module(&[(8, &trap(36, &["-1", "buffer"])), (1, &trap(0, &["bye"]))]);
    survives(&game, "SV_GetUsercmd: bad clientNum");
}
