//! Files, names and paths as people give them.

use crate::harness::{DIVIDE, Folder, HELLO, assert_holds, module, pak};
use serde_json::json;

#[test]
fn a_module_is_found_in_any_zip() {
    let (folder, hello) = (Folder::new(), module(HELLO));
    let metadata = b"\0\x05\x16\x07";
    type Members<'a> = &'a [(&'a str, &'a [u8])];
    let paks: [(&str, Members); 5] = [
        ("mod.zip", &[("vm/qagame.qvm", &hello)]),
        ("mod.pk3.download", &[("vm/qagame.qvm", &hello)]),
        (
            "mac.pk3",
            &[("qagame.qvm", &hello), ("._qagame.qvm", metadata)],
        ),
        (
            "mac.zip",
            &[("a.qvm", &hello), ("__MACOSX/._a.qvm", metadata)],
        ),
        (
            "folder.ZIP",
            &[("m/vm/ui.qvm", b""), ("m/vm/qagame.qvm", &hello)],
        ),
    ];
    for (name, members) in paks {
        folder.write(name, pak(members));
        assert_eq!(folder.ok(&format!("run {name}")).out, "hello\n");
    }
}

#[test]
fn a_file_of_another_format_is_named() {
    let folder = Folder::new();
    for (start, what) in [
        (&0x1272_1443_u32.to_le_bytes()[..], "Spearmint's format"),
        (b"\0asm\x01\0\0\0", "this is a WebAssembly module"),
        (b"IBSP", "this is a map"),
        (b"QVMTAPE\n", "qvm replay"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"\n\n<!DOCTYPE html>", "a web page"),
    ] {
        folder.write("m.qvm", [start, &module(HELLO)[4..]].concat());
        assert_holds(folder.fails("check m.qvm"), what);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_does_not_work_says_what_would() {
    let folder = Folder::with_module(HELLO);
    folder.make_folder("base/baseoa");
    folder.write("base/baseoa/a.pk3", pak(&[("a", b"a")]));
    for (line, advice) in [
        ("run M.QVM", "did you mean \"m.qvm\"?"),
        ("inspect m", "did you mean \"m.qvm\"?"),
        ("run base/baseoa", "name its vm/qagame.qvm"),
        ("paks base\\BaseOA", "did you mean \"base/baseoa\"?"),
        ("run m.qvm --basepath Base", "did you mean \"base\"?"),
        ("run m.qvm --basepath base --map x", "one of [\"baseoa\"]"),
        (
            "run m.qvm --basepath base --game oa --map x",
            "one of [\"baseoa\"]",
        ),
        (
            "run m.qvm --basepath base/baseoa --map x",
            "give its parent",
        ),
        ("run m.qvm --map base/baseoa/a.pk3", "the name of its map"),
    ] {
        assert_holds(folder.fails(line), advice);
    }
    for options in ["--basepath base --game BaseOA", "--game base/baseoa/"] {
        assert_eq!(folder.ok(&format!("run m.qvm {options}")).err, "");
    }
    let mut run = folder.command("run m.qvm --basepath=~/base");
    assert!(
        run.env("HOME", folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn symbols_and_their_file_may_be_in_another_case() {
    let folder = Folder::with_module(DIVIDE);
    folder.write("M.Map", "0 7 G_Divide");
    let listing = folder.ok("disasm m.qvm --function g_divide").out;
    assert!(listing.starts_with("G_Divide:\n"), "{listing}");
}

#[test]
fn a_pak_folder_is_listed_in_its_place() {
    let folder = Folder::new();
    folder.make_folder("b.pk3dir");
    let alone = folder.ok("paks .");
    assert_holds(alone.out, "b.pk3dir");
    assert_eq!(alone.err, "");
    folder.write("a.pk3", pak(&[("file", b"text")]));
    folder.write("c.pk3", pak(&[("file", b"text")]));
    let paks = folder.json("paks .");
    let rows = [0, 1, 2].map(|row| [&paks[row]["name"], &paks[row]["members"]]);
    assert_eq!(json!(rows), json!([["c", 1], ["b", null], ["a", 1]]));
}

#[test]
fn a_trace_shows_a_long_string_whole() {
    let long = "x".repeat(4000);
    let folder = Folder::with_module(&HELLO.replace("hello", &long));
    let trace = folder.ok("run m.qvm --trace-traps").err;
    assert_holds(trace, &format!("G_PRINT(\"{long}\\n\")"));
}
