//! What a module cannot reach, and where settings come from.

use crate::guest::{module, trap};
use crate::mock::{ENGINE, PRIVATE_HANDLE, QUAKE3E, call, error, printed, start, start_as};
use crate::mock::{text, write};
use qvm_runtime::TrapNumber;
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind};
use std::{fs, path::Path};

fn in_force(arguments: &[&str]) -> String {
    start(Some(module(&[])), &[], |_| 0);
    let arguments = ["+set qvm_cache off"].iter().chain(arguments);
    qvm_dropin::pretend_command_line(arguments.map(|it| it.to_string()).collect());
    call(0);
    printed()
}

#[test]
fn the_command_line_is_read_as_the_engines_read_it() {
    for arguments in [
        &["+set", "qvm_timeout", "7"][..],
        &["+SETA", "QVM_Timeout", "\"7\"", "+map", "a"],
        &["+set qvm_timeout 7"],
        &["+", "set", "qvm_timeout", "7+map", "a"],
        &["+set", "qvm_timeout", "1", "+set", "qvm_timeout", "7"],
        &["+set qvm_timeout 7", "+say \"a +set qvm_timeout 1\""],
        &["+set qvm_timeout 7", "--uri", "a", "+set qvm_timeout 1"],
    ] {
        let printed = in_force(arguments);
        assert!(printed.contains("qvm_timeout 7,"), "{arguments:?}");
    }
}

#[test]
fn a_setting_that_is_only_a_cvar_is_ignored_and_the_operator_is_told() {
    start(Some(module(&[])), &[("qvm_timeout", "5")], |_| 0);
    ENGINE.with_borrow_mut(|engine| {
        for (name, value) in [("qvm_timeout", "0"), ("qvm_dialect", "urt")] {
            engine.cvars.insert(name.into(), value.into());
        }
    });
    call(0);
    let printed = printed();
    assert!(printed.contains("qvm_dialect q3,") && printed.contains("qvm_timeout 5,"));
    assert!(printed.contains("put +set qvm_dialect VALUE on the engine's command line"));
    assert_eq!(printed.matches("warning").count(), 2);
}

/// Whether the level runs with this file as its dialect.
fn accepts_dialect(root: &Path, file: &Path) -> bool {
    let [home, base] = ["home", "base"].map(|name| root.join(name).display().to_string());
    let cvars = [
        ("fs_homepath", &*home),
        ("fs_basepath", &base),
        ("fs_game", "mod"),
        ("qvm_dialect", file.to_str().unwrap()),
    ];
    start(Some(module(&[(8, "CONST 5")])), &cvars, |_| 0);
    let runs = call(8) == 5;
    assert!(runs || error().contains("where a module could replace it"));
    runs
}

#[test]
fn a_dialects_file_must_lie_where_no_module_can_write() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    for file in ["home/mod/a.toml", "base/mod/b.toml", "else/c.toml"] {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), "format = 1\nname = 'mine'\n").unwrap();
    }
    assert!(accepts_dialect(root, &root.join("else/c.toml")));
    assert!(accepts_dialect(root, Path::new("b.toml")));
    assert!(!accepts_dialect(root, Path::new("a.toml")));
    assert!(!accepts_dialect(root, &root.join("home/mod/a.toml")));
    assert!(!accepts_dialect(
        root,
        &root.join("else/../home/mod/a.toml")
    ));

    #[cfg(unix)]
    for (link, target, file) in [
        ("in.toml", "home/mod/a.toml", "in.toml"),
        ("home/mod/out.toml", "else/c.toml", "home/mod/out.toml"),
        ("home/other", "base/mod", "base/mod/b.toml"),
    ] {
        std::os::unix::fs::symlink(root.join(target), root.join(link)).unwrap();
        assert!(!accepts_dialect(root, &root.join(file)), "{link}");
    }
}

/// What a module finds at `buffer + offset` after running code in Quake3e, and in ioquake3.
fn seen(kind: ModuleKind, code: &str, offset: u32) -> [String; 2] {
    const COMMAND: i32 = 4;
    let run = |make: &[(&str, &str)]| {
        let paths = [("FS_HOMEPATH", "/home"), ("fs_basepath", "/base")];
        let code = format!("{code}POP\nCONST buffer\nCONST {offset}\nADD\nARG 8\n");
        let print = u32::from(kind == ModuleKind::Ui);
        let game = module(&[(COMMAND, &(code + &trap(print, &[])))]);
        start_as(kind, Some(game), &[make, &paths].concat(), |words| {
            write(words[2], b"\\a\\1\\fs_basepath\\/base\\b\\2\0");
            0
        });
        call(COMMAND);
        printed().rsplit('\n').next().unwrap().to_owned()
    };
    [run(QUAKE3E), run(&[])]
}

#[test]
fn quake3es_private_cvars_are_hidden_on_every_route() {
    const COPY_TEXT: u32 = 16;
    for &kind in ModuleKind::ALL {
        let test = move || {
            let catalog = Catalog::new(kind, Dialect::Q3);
            let number = |ending: &str| {
                let mut traps = catalog.iter();
                let found = traps.find(|trap| trap.name.replace('_', "").ends_with(ending));
                let TrapNumber(number) = found.unwrap().number;
                number
            };
            let by_name = trap(number("VARIABLESTRINGBUFFER"), &["home", "buffer", "64"]);
            assert_eq!(seen(kind, &by_name, 0), ["", "/home"]);
            let register = trap(number("CVARREGISTER"), &["buffer", "base", "zero", "0"]);
            assert_eq!(seen(kind, &register, COPY_TEXT), ["", "/base"]);
            let guess = format!("CONST buffer\nCONST {PRIVATE_HANDLE}\nSTORE4\n");
            let update = guess + &trap(number("CVARUPDATE"), &["buffer"]);
            assert_eq!(seen(kind, &update, COPY_TEXT), ["", "/base"]);
            if kind == ModuleKind::Ui {
                let list = trap(number("INFOSTRINGBUFFER"), &["16", "buffer", "64"]);
                let whole = "\\a\\1\\fs_basepath\\/base\\b\\2";
                assert_eq!(seen(kind, &list, 0), ["\\a\\1\\b\\2", whole]);
            }
        };
        // A thread serves one kind of module.
        std::thread::spawn(test).join().unwrap();
    }
}

#[test]
fn a_module_cannot_open_a_library_for_writing() {
    for (mode, result) in [("1", -1), ("2", -1), ("3", -1), ("0", 9)] {
        let open = trap(10, &["library", "buffer", mode]);
        start(Some(module(&[(8, &open)])), &[], |words| {
            assert_eq!(text(words[1]), "qagame.SO.1");
            9
        });
        assert_eq!(call(8), result);
    }
}
