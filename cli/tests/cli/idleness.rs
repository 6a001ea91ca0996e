//! A run in which nothing happens says so, and gives a hint.

use crate::clients::{handling, trap};
use crate::harness::{Folder, assert_holds};
use crate::matches::with_game;
use serde_json::json;

const UI_INIT: i32 = 1;
const UI_REFRESH: i32 = 5;

/// The run's only warning must be of this kind and hold the hint, as text and as JSON.
#[track_caller]
fn assert_warned(folder: &Folder, line: &str, kind: &str, hint: &str) {
    let warnings = folder.json(line)["warnings"].take();
    assert_eq!(warnings.as_array().unwrap().len(), 1, "{warnings}");
    assert_eq!(warnings[0]["kind"], kind);
    let [message, found] = ["message", "hint"].map(|key| warnings[0][key].as_str().unwrap());
    assert_holds(found, hint);
    let told = format!("warning: {message}\n  hint: {found}");
    assert_holds(folder.ok(line).err, &told);
}

#[test]
fn a_match_with_no_kills_is_explained() {
    let folder = with_game();
    let kick = trap(16, &["0", "why"]) + &trap(16, &["1", "why"]);
    folder.write("empty.qvm", handling(&[], 0, ""));
    let why = r#"why: .string "no key""#;
    folder.write("strict.qvm", handling(&[(7, kick)], 0, why));
    for (line, hint) in [
        ("game.qvm --players 1 --seconds 2", "give --players 2"),
        ("game.qvm --players 2 --seconds 1", "try --seconds 60"),
        ("empty.qvm --players 2", "did not get into the game"),
        ("strict.qvm --players 2", "dropped its players: no key"),
    ] {
        assert_warned(&folder, &format!("play {line}"), "no_kills", hint);
    }
    let lively = folder.json("play game.qvm --seconds 10");
    assert_eq!(lively["warnings"], json!([]));
}

#[test]
fn a_menu_that_draws_nothing_is_explained() {
    let draw = trap(27, &["0"; 9]);
    let open = trap(13, &["name", "number", "0"]);
    let name = r#"name: .string "ui/main.txt""#;
    let line = "menu ui.qvm --seconds 1 --dialect q3";
    let folder = Folder::new();

    let once = (UI_INIT, draw.clone());
    folder.write("ui.qvm", handling(&[once], 6, ""));
    assert_warned(&folder, line, "nothing_drawn", "--verbose");

    folder.write(
        "ui.qvm",
        handling(&[(UI_INIT, open), (99, draw.clone())], 6, name),
    );
    assert_warned(&folder, line, "nothing_drawn", r#"["ui/main.txt"]"#);

    folder.write("ui.qvm", handling(&[(UI_REFRESH, draw)], 6, ""));
    assert_eq!(folder.json(line)["warnings"], json!([]));
}

#[test]
fn a_cgame_that_draws_nothing_is_reported() {
    let folder = with_game();
    folder.write("cgame.qvm", handling(&[], 0, ""));
    let played = folder.json("play game.qvm --cgame cgame.qvm --seconds 10");
    assert_eq!(played["warnings"][0]["message"], "the cgame drew nothing");
}
