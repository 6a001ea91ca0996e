//! `qvm fuzz`.

use crate::harness::{Folder, assert_holds};
use serde_json::Value;

/// Divides by zero on a command from the first slot.
const FRAGILE: &str = "ENTER 8
    LOCAL 16 | LOAD4 | CONST 6 | NE done | CONST 1 | LOCAL 20 | LOAD4 | DIVI | POP
    done: CONST 0 | LEAVE 8";

const FUZZ: &str = "fuzz m.qvm --out out --cases 200 --threads 1";

#[test]
fn a_finding_fails_once_and_then_as_a_scenario() {
    let folder = Folder::with_module(FRAGILE);
    let first = folder.exits(1, &format!("{FUZZ} --json"));
    let first: Value = serde_json::from_str(&first.out).unwrap();
    assert_eq!(first["error"]["kind"], "new_findings");
    assert_eq!(first["findings"].as_array().unwrap().len(), 1);
    assert_eq!(first["findings"][0]["message"], "division by zero");

    let replay = folder.exits(1, "test out/findings --sanitize");
    assert_holds(replay.out, "division by zero");

    folder.write("out/corpus/bad.scenario", "dance");
    let second = folder.ok(FUZZ);
    assert_holds(second.out, "findings: 0 new, 1 old");
    assert_holds(second.err, "bad.scenario:1");
}

#[test]
fn what_cannot_be_fuzzed_is_refused() {
    let folder = Folder::with_module(FRAGILE);
    assert_holds(
        folder.exits(2, &format!("{FUZZ} --homepath .")).err,
        "no home",
    );
    assert_holds(folder.fails("fuzz m.qvm --out m.qvm"), "cannot write");
    let full = folder.fails(&format!("{FUZZ} --set sv_maxclients=1"));
    assert_holds(full, "the game fails at `connect Bob`");
}
