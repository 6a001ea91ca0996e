//! `qvm cache`, and what the other commands keep there.

use crate::harness::{DIVIDE, Folder, HELLO, assert_holds};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;

/// A game that only lets players in.
const IDLE: &str = "ENTER 8 | CONST 0 | LEAVE 8";

/// The contents of each entry in the folder `c`, by path.
fn stored(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let listed = folder.json("cache --cache c");
    let read = |entry: &Value| {
        let path = entry["path"].as_str().unwrap();
        (path.to_owned(), fs::read(path).unwrap())
    };
    listed["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

#[cfg(target_os = "linux")]
#[test]
fn by_default_code_is_kept_in_the_users_cache_folder() {
    let folder = Folder::with_module(HELLO);
    for (variable, place) in [("HOME", "home/.cache/qvm"), ("XDG_CACHE_HOME", "home/qvm")] {
        for _ in 0..2 {
            let mut command = folder.command("run m.qvm");
            command.env_remove("QVM_CACHE").env_remove("XDG_CACHE_HOME");
            let output = command.env(variable, folder.path().join("home")).output();
            assert_eq!(output.unwrap().stdout, b"hello\n");
            assert_eq!(folder.path().join(place).read_dir().unwrap().count(), 1);
        }
    }
}

#[test]
fn it_lists_and_clears() {
    let folder = Folder::with_module(DIVIDE);
    assert_holds(folder.ok("cache --cache c").out, "has no code");
    assert_holds(folder.fails("cache"), "there is no cache");
    let first = folder.fails("run m.qvm --cache c");
    assert_eq!(folder.fails("run m.qvm --cache c"), first);
    let listed = folder.json("cache list --cache c");
    assert_eq!(listed["entries"][0]["functions"], 2);
    let hash = listed["entries"][0]["module_sha256"].as_str().unwrap();
    assert_holds(folder.ok("cache --cache c").out, &hash[..16]);
    assert_eq!(folder.json("cache clear --cache c")["removed"], 1);
    assert!(stored(&folder).is_empty());
}

#[test]
fn there_is_no_cache_where_the_module_can_write() {
    let folder = Folder::with_module(HELLO);
    for home in ["--homepath .", "--homepath c", "--set FS_HOMEPATH=."] {
        folder.ok(&format!("run m.qvm --cache c {home}"));
        assert!(stored(&folder).is_empty(), "{home}");
    }
    folder.ok("run m.qvm --cache c --homepath home");
    assert_eq!(stored(&folder).len(), 1);
}

#[test]
fn after_it_is_filled_a_run_has_nothing_to_add() {
    let folder = Folder::with_module(IDLE);
    folder.ok("play m.qvm --seconds 1 --record m.rec");
    for source in ["m.qvm", "m.rec"] {
        folder.ok("cache clear --cache c");
        folder.ok(&format!("cache fill {source} --cache c"));
        let filled = stored(&folder);
        assert_eq!(filled.len(), 5, "{source}");
        for line in [
            "run m.qvm",
            "play m.qvm --seconds 1",
            "play m.qvm --seconds 1 --json",
        ] {
            folder.ok(&format!("{line} --cache c"));
            assert!(stored(&folder) == filled, "{source}: {line}");
        }
    }
    folder.ok("cache clear --cache c");
    folder.ok("cache fill m.qvm --for quake3e --cache c");
    assert_eq!(stored(&folder).len(), 1);
    assert_holds(folder.fails("cache fill m.qvm --cache m.rec"), "m.rec");
}
