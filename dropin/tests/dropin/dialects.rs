//! Engines that are not Quake 3.

use crate::guest::{module, trap};
use crate::mock::{ENGINE, Words, call, error, printed, start, start_as, text, write};
use qvm_runtime::traps::{Description, Dialect, ModuleKind};
use std::fs;
use tempfile::TempDir;

const HEAD: &str = "format = 1\nname = 'mine'\n";

/// Gives the folder that holds the file.
fn start_with_file(differences: &str, module: Vec<u8>, handler: fn(Words) -> isize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.toml");
    fs::write(&file, format!("{HEAD}{differences}")).unwrap();
    start(
        Some(module),
        &[("qvm_dialect", file.to_str().unwrap())],
        handler,
    );
    folder
}

#[test]
fn a_file_describes_the_engine() {
    let differences = r#"rules.float_to_int = "round"
        [qagame]
        shift = [{ from = 100, to = 113, by = 800 }]
        traps.50 = { trap = "G_MOTD(size: int, text: out text[size]) -> int", forward = true }
        commands.20 = "GAME_GREETING() -> str?"
        commands.21 = "GAME_MANY(a, b, c, d) -> void""#;
    let greet = trap(50, &["16", "buffer"]) + "POP\nCONST buffer";
    let root = trap(906, &[&9.0_f32.to_bits().to_string()]);
    let game = module(&[(20, &greet), (8, &root), (7, "CONST 2.75\nCVFI")]);
    let _folder = start_with_file(differences, game, |words| {
        assert_eq!(words[..2], [50, 16]);
        write(words[2], b"welcome\0");
        0
    });
    assert_eq!(text(call(20)), "welcome");
    assert_eq!(f32::from_bits(call(8) as u32), 3.0);
    assert_eq!(call(7), 3);
    assert!(printed().contains("qvm_dialect mine, "));
    call(21);
    assert!(error().ends_with("command 21 has 4 arguments, and the drop-in passes only three"));
}

#[test]
fn a_file_that_cannot_be_used_stops_the_level() {
    for (differences, cause) in [
        (
            "qagame.traps.50 = 'G_NONE'",
            "mine.toml: line 3: no standard trap is called G_NONE",
        ),
        ("qagame.traps.50 = 'G_PRINT'", "needs G_PRINT to be trap 0"),
        (
            "qagame.traps.9 = 'G_ARGV(word, count)'",
            "needs G_ARGV, with Quake 3's arguments",
        ),
        (
            "qagame.remove = ['G_CVAR_REGISTER']",
            "needs G_CVAR_REGISTER",
        ),
        (
            "qagame.commands.20 = 'GAME_SHUTDOWN'",
            "needs command 1 to shut",
        ),
    ] {
        let _folder = start_with_file(differences, module(&[(8, "CONST 5")]), |_| 0);
        assert_eq!(call(8), 0);
        assert!(error().contains(cause), "{}", error());
    }
    start(Some(module(&[])), &[("qvm_dialect", "other.toml")], |_| 0);
    call(8);
    assert!(error().contains("there is no \"other.toml\""));
}

#[test]
fn every_built_in_dialect_runs_each_module_and_answers_its_console() {
    for &kind in ModuleKind::ALL {
        // A thread serves one kind of module.
        let run = move || {
            Dialect::ALL
                .iter()
                .for_each(|&dialect| run_in(kind, dialect))
        };
        std::thread::spawn(run).join().unwrap();
    }
}

fn run_in(kind: ModuleKind, dialect: Dialect) {
    let description = Description::from(dialect);
    let cvars = [("qvm_dialect", description.name())];
    start_as(kind, Some(module(&[(0, "CONST 5")])), &cvars, |words| {
        unreachable!("trap {}", words[0])
    });
    ENGINE.with_borrow_mut(|engine| (engine.dialect, engine.command) = (description, "qvm"));
    assert_eq!(call(0), 5, "{dialect} {kind}");
    let mut exports = description.catalog(kind).exports();
    let console = exports.find(|export| export.name.ends_with("_CONSOLE_COMMAND"));
    assert_eq!(call(console.unwrap().command), 1, "{dialect} {kind}");
    assert_eq!(
        printed()
            .matches(&format!("qvm_dialect {dialect}, "))
            .count(),
        2
    );
}
