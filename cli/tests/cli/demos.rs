//! `--write-demo` and `qvm watch`.

use crate::harness::{Folder, assert_holds};

const CGAME: &[u8] = include_bytes!("../../../dropin/tests/data/cgame.qvm");
const PROBE: &[u8] = include_bytes!("../../../server/tests/data/console/probe.qvm");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("game.qvm", PROBE);
    folder.write("cgame.qvm", CGAME);
    folder
}

#[test]
fn a_match_is_the_same_with_a_demo_and_the_demo_plays_alike_on_both_backends() {
    let folder = folder();
    let play = "play game.qvm --players 2 --seconds 3";
    let written = folder.json(&format!("{play} --write-demo m.dm_68"));
    assert_eq!(written, folder.json(play));
    let watch = "watch m.dm_68 --cgame cgame.qvm";
    let watched = folder.json(watch);
    assert_eq!(watched, folder.json(&format!("{watch} --backend interp")));
    assert_eq!(
        (&watched["map"], &watched["seconds"]),
        (&"arena".into(), &3.into())
    );
    assert_eq!(watched["cgame"]["frames"], 123);
    assert_eq!(
        folder.json(&format!("{watch} --seconds 1"))["cgame"]["frames"],
        40
    );
}

#[test]
fn a_failing_scenario_can_be_watched_through_any_player() {
    let folder = folder();
    let scenario = "module game.qvm\nconnect ann\nconnect bob\nconsole drop 0\nwait 1s\n\
                    console map arena\nwait 1s\nexpect console \"nothing like this\"\n";
    folder.write("s.scenario", scenario);
    folder.exits(1, "test s.scenario --write-demo s.dm_68 --demo-player bob");
    let watched = folder.ok("watch s.dm_68 --cgame cgame.qvm -v");
    assert_holds(watched.out, "78 frames");
    assert_eq!(watched.err.matches("cgame says goodbye").count(), 2);

    let before = folder.read("s.dm_68");
    let empty = folder.exits(
        1,
        "test s.scenario --write-demo s.dm_68 --demo-player nobody",
    );
    assert_holds(empty.err, "the demo is empty");
    assert_eq!(folder.read("s.dm_68"), before);
}

#[test]
fn a_demo_replaces_only_a_demo_and_needs_quake_3s_protocol() {
    let folder = folder();
    folder.write(
        "notes.dm_68",
        "my notes, which are long enough to have a header",
    );
    let play = "play game.qvm --seconds 1 --write-demo";
    assert_holds(folder.fails(&format!("{play} notes.dm_68")), "not a demo");
    let refused = folder.exits(2, &format!("{play} new.dm_68 --dialect jk2"));
    assert_holds(refused.err, "jk2 cannot write a demo");
    assert_eq!(folder.count(), 3);
}

#[test]
fn a_demo_that_is_damaged_or_cut_short_says_so() {
    let folder = folder();
    folder.ok("play game.qvm --seconds 2 --write-demo m.dm_68");
    let demo = folder.read("m.dm_68");
    folder.write("short.dm_68", &demo[..demo.len() - 100]);
    assert_holds(
        folder.ok("watch short.dm_68 --cgame cgame.qvm").err,
        "cut short",
    );
    folder.write("empty.dm_68", "");
    assert_holds(
        folder.fails("watch empty.dm_68 --cgame cgame.qvm"),
        "no level",
    );
    assert_holds(
        folder.fails("watch game.qvm --cgame cgame.qvm"),
        "only .dm_66",
    );
}
