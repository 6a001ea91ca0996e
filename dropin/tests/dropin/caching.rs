//! Compiled code that is kept for the next start.

use crate::guest::module;
use crate::mock::{QUAKE3E, call, printed, start};
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use qvm_runtime::{CodeCache, Config, Module, StockVm};
use std::{fs, path::Path};

fn game() -> Vec<u8> {
    module(&[(8, "CONST 5")])
}

/// Plays a level to its shutdown, and gives how many entries the cache then has.
fn play(root: &Path, cache: &str, make: &[(&str, &str)]) -> usize {
    let [home, cache] = ["home", cache].map(|name| root.join(name).display().to_string());
    let cvars = [("fs_homepath", &*home), ("qvm_cache", &cache)];
    start(Some(game()), &[&cvars, make].concat(), |_| 0);
    assert_eq!(call(8), 5);
    call(1);
    CodeCache::at(cache).entries().unwrap().len()
}

#[test]
fn a_levels_code_is_saved_at_its_end_just_as_it_can_be_compiled_ahead() {
    let root = tempfile::tempdir().unwrap();
    let cache = CodeCache::at(root.path().join("cache"));
    let quake3e = StockVm::quake3e(ModuleKind::Qagame);
    for (entries, cvars, make) in [(1, &[][..], StockVm::IOQUAKE3), (2, QUAKE3E, quake3e)] {
        assert_eq!(play(root.path(), "cache", cvars), entries);
        let catalog = Catalog::new(ModuleKind::Qagame, Dialect::Q3);
        let config = make.configure(Config::new().cache(cache.clone()), catalog);
        let module = Module::with_config(&game(), &config).unwrap();
        assert_eq!(module.compiled_functions(), 1);
    }
}

#[test]
fn there_is_no_cache_where_a_module_could_write() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let assert_refused = |cache| {
        assert_eq!(play(root, cache, &[]), 0, "{cache}");
        assert!(printed().contains("a module could write there"), "{cache}");
    };
    // At first there is not even a home.
    assert_refused("home/.cache/qvm");
    fs::create_dir_all(root.join("home")).unwrap();
    fs::create_dir_all(root.join("else")).unwrap();
    assert_refused("home");
    assert_refused("else/../home/cache");
    #[cfg(unix)]
    for (link, target, cache) in [
        ("in", "home", "in/cache"),
        ("home/out", "else", "else/cache"),
    ] {
        std::os::unix::fs::symlink(root.join(target), root.join(link)).unwrap();
        assert_refused(cache);
    }
}
