//! Compiled code that is kept for later starts.

#![cfg(feature = "jit")]

use crate::support::{assemble, instance, into_fault, trace};
use qvm_runtime::{Backend, Bounds, CodeCache, Compilation, Config, Module, Optimisation};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

/// Gives 84 over its command, by a call through a pointer, or for command 1 goes a long way round.
/// A third function is never called.
fn game() -> Vec<u8> {
    let detour = "CONST 64 | CONST 64 | LOAD4 | CONST 1 | ADD | STORE4 |".repeat(40);
    assemble(&format!(
        "ENTER 16 | LOCAL 24 | LOAD4 | CONST 1 | NE usual | {detour} CONST 64 | LOAD4 | LEAVE 16
         usual: LOCAL 24 | LOAD4 | ARG 8 | CONST pointer | LOAD4 | CALL | LEAVE 16
         divide: ENTER 12 | CONST 0 | ARG 8 | CONST trap(104) | CALL | POP
         CONST 84 | LOCAL 20 | LOAD4 | DIVI | LEAVE 12
         ENTER 8 | PUSH | LEAVE 8
         .data | pointer: .word divide"
    ))
}

/// What one start of a module has done.
#[derive(Debug, PartialEq)]
struct Start {
    stored_functions: usize,
    retreats: u64,
}

const FIRST: Start = Start {
    stored_functions: 0,
    retreats: 0,
};

const LATER: Start = Start {
    stored_functions: 2,
    retreats: 0,
};

fn start_with(config: Config, commands: &[i32]) -> Start {
    let count = Arc::new(AtomicU64::new(0));
    let mut instance = instance(&game(), &config.count_retreats(Arc::clone(&count)));
    let stored_functions = instance.module().compiled_functions();
    for &command in commands {
        let expected = if command == 1 { 40 } else { 84 / command };
        assert_eq!(instance.call(command, &[]).unwrap(), expected);
    }
    let retreats = count.load(Ordering::Relaxed);
    Start {
        stored_functions,
        retreats,
    }
}

fn cached(folder: &Path) -> Config {
    Config::new().cache(CodeCache::at(folder))
}

fn start(folder: &Path) -> Start {
    start_with(cached(folder), &[2])
}

fn only_entry(folder: &Path) -> PathBuf {
    let mut files = Vec::from_iter(folder.read_dir().unwrap());
    assert_eq!(files.len(), 1);
    files.remove(0).unwrap().path()
}

#[test]
fn what_a_run_has_used_once_is_native_in_the_next() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("not/there/yet");
    assert_eq!(start(&folder), FIRST);
    let stored = fs::read(only_entry(&folder)).unwrap();
    assert_eq!(start(&folder), LATER);
    assert!(fs::read(only_entry(&folder)).unwrap() == stored);

    assert_eq!(start_with(cached(&folder), &[1]).retreats, 1);
    assert_eq!(start_with(cached(&folder), &[1, 2]), LATER);
}

#[test]
fn a_fault_in_stored_code_has_its_backtrace() {
    let folder = tempfile::tempdir().unwrap();
    start(folder.path());
    let interpreted = Config::new().backend(Backend::Interp);
    let [found, expected] = [cached(folder.path()), interpreted].map(|config| {
        let failed = instance(&game(), &config).call(0, &[]);
        into_fault(failed.unwrap_err())
    });
    assert_eq!(trace(&found).len(), 2);
    assert_eq!(found, expected);
}

#[test]
fn code_serves_only_what_it_was_compiled_for() {
    let folder = tempfile::tempdir().unwrap();
    let config = || cached(folder.path());
    start(folder.path());
    let usual = only_entry(folder.path());
    let others = [
        config().bounds(Bounds::Fault),
        config().fuel(true),
        config().canonical_nans(true),
        config().optimise(Optimisation::None),
    ];
    for config in others {
        assert_eq!(start_with(config, &[2]), FIRST);
    }
    let lazy = config().compilation(Compilation::Lazy);
    assert_eq!(start_with(lazy, &[2]), LATER);
    let other = Module::with_config(&assemble("ENTER 8 | PUSH | LEAVE 8"), &config());
    assert_eq!(other.unwrap().compiled_functions(), 0);

    // Not even under another's name.
    let entries = CodeCache::at(&folder).entries().unwrap();
    let foreign = entries.iter().find(|entry| entry.path != usual).unwrap();
    fs::copy(&foreign.path, &usual).unwrap();
    assert_eq!(start(folder.path()), FIRST);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    start(folder);
    let path = only_entry(folder);
    let whole = fs::read(&path).unwrap();
    let flipped = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        bytes
    };
    let last = whole.len() - 1;
    let cut = [0, 20, last].map(|length| whole[..length].to_vec());
    let changed = [0, 7, 8, 40, last / 2, last].map(flipped);
    for damaged in cut.into_iter().chain(changed).chain([whole.repeat(2)]) {
        fs::write(&path, damaged).unwrap();
        assert_eq!(start(folder), FIRST);
        assert_eq!(start(folder), LATER);
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for _ in 0..2 {
        assert_eq!(start(file.path()), FIRST);
    }
    let mut instance = instance(&game(), &cached(file.path()));
    instance.call(2, &[]).unwrap();
    assert!(instance.module().save_code().is_err());
}

#[cfg(unix)]
#[test]
fn code_that_others_could_have_written_is_not_run() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("cache");
    start(&folder);
    let entry = only_entry(&folder);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&folder), mode(&entry)], [0o700, 0o600]);

    for (path, open) in [(&folder, 0o770), (&folder, 0o707), (&entry, 0o606)] {
        let private = path.metadata().unwrap().permissions();
        fs::set_permissions(path, PermissionsExt::from_mode(open)).unwrap();
        assert_eq!(start(&folder), FIRST);
        fs::set_permissions(path, private).unwrap();
        assert_eq!(start(&folder), LATER);
    }
    let elsewhere = root.path().join("elsewhere");
    fs::rename(&entry, &elsewhere).unwrap();
    symlink(&elsewhere, &entry).unwrap();
    assert_eq!(start(&folder), FIRST);
}

#[test]
fn many_may_share_a_cache_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let restart = || {
        for _ in 0..10 {
            start_with(cached(folder), &[2, 1]);
            // On Windows a file that is in use cannot be removed.
            let _ = CodeCache::at(folder).clear();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(restart)));
    start(folder);
    assert_eq!(start(folder), LATER);
    only_entry(folder);
}

#[test]
fn the_entries_used_longest_ago_make_room_and_other_files_stay() {
    let folder = tempfile::tempdir().unwrap();
    let make = |name: &str, mebibytes: u64, hours: u64| {
        let file = File::create(folder.path().join(name)).unwrap();
        file.set_len(mebibytes << 20).unwrap();
        let age = Duration::from_hours(hours);
        file.set_modified(SystemTime::now() - age).unwrap();
        folder.path().join(name)
    };
    let name = |digit: &str| format!("{}.native.qvm", digit.repeat(64));
    let files = [
        make(&name("a"), 128, 1),
        make(&name("b"), 128, 2),
        make("unfinished-abcdef.native.qvm", 1, 2),
        make("game.native.qvm", 1, 9),
    ];
    start(folder.path());
    assert_eq!(
        files.each_ref().map(|it| it.exists()),
        [true, false, false, true]
    );
    assert_eq!(CodeCache::at(&folder).clear().unwrap(), 2);
    assert_eq!(only_entry(folder.path()), files[3]);
}
