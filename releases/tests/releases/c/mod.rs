//! The releases' C programs on today's library. Building one with its release's own headers is
//! what an engine that was compiled then and is not compiled again amounts to.

use std::{env, fs, process::Command};
use tempfile::TempDir;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases/c");

const FIRST: &str = r#""$HERE/be3d543""#;
const SECOND: &str = r#""$HERE/94b82c1""#;
const TODAY: &str = "include";

/// For the commands 0 0 7 0. The game counts its calls of 0, and 7 is an error, which restarts it.
const EXPECTED: &str = "result 1\nresult 2\nERROR: cannot think\nresult 1\n";

/// A folder with today's library installed, and a game.
struct Prefix(TempDir);

impl Prefix {
    fn new() -> Self {
        let prefix = Self(tempfile::tempdir().unwrap());
        let game = crate::files::assemble(include_str!("game.s"));
        fs::write(prefix.0.path().join("game.qvm"), game).unwrap();
        prefix.run(r#""$HERE/../../../../capi/install.sh" "$PWD" "$BUILT""#);
        prefix
    }

    /// Runs a script there, which must succeed, and gives what it printed.
    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.0);
        shell.env("HERE", HERE);
        shell.env("BUILT", env::current_exe().unwrap().with_file_name(""));
        shell.env("PKG_CONFIG_PATH", "lib/pkgconfig");
        shell.env("LD_LIBRARY_PATH", "lib");
        let output = shell.output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}: {complaint}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Builds `a.out` with the headers in a folder.
    fn build(&self, source: &str, headers: &str) {
        let flags = "-Wall -Werror $(pkg-config --cflags --libs qvm)";
        self.run(&format!(r#"gcc -I{headers} "$HERE/{source}" {flags}"#));
    }

    fn declarations(&self, headers: &str) -> String {
        self.run(&format!(r#"sh "$HERE/declarations.sh" {headers}/qvm.h"#))
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn the_example() {
    let prefix = Prefix::new();
    for headers in [FIRST, SECOND, TODAY] {
        prefix.build("engine.c", headers);
        let printed = prefix.run("./a.out game.qvm 1 0 0 2 0");
        assert_eq!(
            printed,
            format!("argument 5\nresult 0\n{EXPECTED}"),
            "{headers}"
        );
    }
}

#[test]
#[ignore = "needs a C compiler and CMake"]
fn the_examples_project() {
    let prefix = Prefix::new();
    prefix.run(r#"cmake -S "$HERE" -B build -DCMAKE_PREFIX_PATH="$PWD" && cmake --build build"#);
    assert_eq!(prefix.run("build/engine game.qvm 0 0 7 0"), EXPECTED);
    assert_eq!(prefix.run("build/engine-static game.qvm 0 0 7 0"), EXPECTED);
}

#[test]
#[ignore = "needs a C compiler"]
fn the_documented_callback() {
    let prefix = Prefix::new();
    for headers in [FIRST, SECOND, TODAY] {
        prefix.build("callback.c", headers);
        assert_eq!(
            prefix.run("./a.out 0 0 7 0 <game.qvm"),
            EXPECTED,
            "{headers}"
        );
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn the_documented_glue() {
    let prefix = Prefix::new();
    for headers in [SECOND, TODAY] {
        prefix.build("glue.c", headers);
        assert_eq!(
            prefix.run("./a.out 0 0 7 0 <game.qvm"),
            EXPECTED,
            "{headers}"
        );
    }
}

/// The docs call the header the reference, so all of it is promised.
#[test]
#[ignore = "needs a C compiler"]
fn every_declaration_is_unchanged_and_every_function_exported() {
    let prefix = Prefix::new();
    let today = prefix.declarations(TODAY);
    let exports = prefix.run("nm -D --defined-only --format=just-symbols lib/libqvm_capi.so");
    for headers in [FIRST, SECOND] {
        let released = prefix.declarations(headers);
        assert!(released.contains("qvm_call "), "{released}");
        for declaration in released.lines() {
            let is_kept = today.lines().any(|line| line == declaration);
            assert!(is_kept, "gone or changed: {declaration}");
        }
        let words = released.split([' ', '*']);
        for function in words.filter(|word| word.starts_with("qvm_")) {
            let is_exported = exports.lines().any(|symbol| symbol == function);
            assert!(is_exported, "not exported: {function}");
        }
    }
}
