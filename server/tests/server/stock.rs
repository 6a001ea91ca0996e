//! A probing game runs the same configs and scripts here and in Debian's server.

use crate::rig::{Log, data, from_environment, options};
use qvm_runtime::Config;
use qvm_server::{Game, GameFile};
use std::fs;
use std::path::Path;
use std::process::Command;

const CONFIGS: [&str; 3] = ["words", "cvars", "levels"];
const FIRST_MAP: &str = "oa_dm1";

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// A home whose folder `mod` has the probe and its configs.
fn home() -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("mod");
    copy_folder(&data("console"), &folder);
    fs::create_dir(folder.join("vm")).unwrap();
    fs::rename(folder.join("probe.qvm"), folder.join("vm/qagame.qvm")).unwrap();
    home
}

fn probed_lines(console: &str) -> Vec<String> {
    let probed = console.lines().filter(|line| line.starts_with("P:"));
    probed.map(|line| line.trim_end().into()).collect()
}

fn in_qvm(home: &Path, basepath: Option<&Path>, config: &str) -> Vec<String> {
    let options = options(|o| {
        o.homepath = Some(home.into());
        o.basepath = basepath.map(Into::into);
        o.map = basepath.map(|_| FIRST_MAP.into());
        o.game = Some("mod".into());
        o.cvars = vec![("com_basegame".into(), "baseoa".into())];
    });
    let (file, log) = (GameFile::open(data("console/probe.qvm")), Log::default());
    let mut game = Game::new(&file.unwrap(), &options, Config::new(), log.sink()).unwrap();
    game.start(1).unwrap();
    game.execute(format!("exec {config}; quit")).unwrap();
    for _ in 0..1000 {
        game.advance(50).unwrap();
    }
    assert!(game.wants_to_quit());
    probed_lines(&log.take())
}

fn in_debians_server(home: &Path, basepath: &Path, config: &str) -> Vec<String> {
    let mut command = Command::new("timeout");
    command.args(["60", "/usr/lib/ioquake3/ioq3ded"]);
    for master in 1..=5 {
        command.args(["+set", &format!("sv_master{master}"), "\"\""]);
    }
    command.args(["+set", "fs_basepath"]).arg(basepath);
    command.args(["+set", "fs_homepath"]).arg(home);
    let rest = format!(
        "+set dedicated 1 +set net_enabled 0 +set com_basegame baseoa +set fs_game mod \
         +set sv_pure 0 +set vm_game 2 +set com_hunkMegs 128 \
         +map {FIRST_MAP} +wait 3 +exec {config} +quit"
    );
    let output = command.args(rest.split_whitespace()).output().unwrap();
    let console = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{console}");
    probed_lines(&console)
}

#[track_caller]
fn assert_same_in_both(home: &Path, config: &str) {
    let basepath = from_environment("QVM_BASEPATH");
    let ours = in_qvm(home, Some(&basepath), config);
    let theirs = in_debians_server(home, &basepath, config);
    assert!(theirs.len() > 10, "{theirs:?}");
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours, theirs, "in {config}");
    }
    assert_eq!(ours, theirs);
}

#[test]
#[ignore = "needs ioq3ded, and OpenArena's paks in QVM_BASEPATH"]
fn configs_do_what_they_do_in_debians_server() {
    for config in CONFIGS {
        assert_same_in_both(home().path(), config);
    }
}

#[test]
#[ignore = "needs ioq3ded, and OpenArena's paks in QVM_BASEPATH"]
fn scripts_have_the_tokens_that_they_have_in_debians_server() {
    let home = home();
    let scripts = data("scripts");
    copy_folder(&scripts, &home.path().join("mod/s"));
    let entries = scripts.read_dir().unwrap().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().is_file());
    let lines = files.map(|file| format!("pc s/{}\n", file.file_name().display()));
    fs::write(
        home.path().join("mod/scripts.cfg"),
        String::from_iter(lines),
    )
    .unwrap();
    assert_same_in_both(home.path(), "scripts");
}

/// The expected lines are those of Debian's server.
#[test]
fn comments_quotes_and_flags_are_the_engines() {
    let home = home();
    let words = in_qvm(home.path(), None, "words");
    assert_eq!(words[1..3], ["P: cv gravity =", "P: p 4 a | b | c |"]);
    let cvars = in_qvm(home.path(), None, "cvars");
    assert_eq!(cvars[3], "P: reg later 2 2 2000 3");
    assert_eq!(cvars[5], "P: reg fixed 1 1 1000 2");
}
