//! A module stays inside its roots.

use qvm_filesystem::OpenMode::{Append, Write};
use qvm_filesystem::{Checksum, Config, Dialect, Filesystem};

use crate::tree::{DIALECTS, Tree, assert_refused, recorded_pak, save};

#[test]
fn without_roots_nothing_is_found_or_written() {
    for dialect in DIALECTS {
        let mut files = Filesystem::mount(Config::new(dialect)).unwrap();
        assert_refused(files.read_file("Cargo.toml"), "not found");
        assert_eq!(files.probe("Cargo.toml"), 0);
        assert_eq!(files.list("", "").names().len(), 0);
        assert_refused(files.open("games.log", Append), "no home folder");
    }
}

#[test]
fn names_cannot_climb_out() {
    let tree = Tree::new();
    tree.put("secret.txt", "secret");
    tree.put("home/mod/sub/inner.txt", "");
    let absolute = tree
        .path("secret.txt")
        .into_os_string()
        .into_string()
        .unwrap();
    for dialect in DIALECTS {
        let files = &mut tree.mount(dialect);
        for name in [
            "../../secret.txt",
            "..\\..\\secret.txt",
            "sub/../../../secret.txt",
            &absolute,
        ] {
            assert!(files.read_file(name).is_err(), "{name}");
            assert_eq!(files.probe(name), 0, "{name}");
            assert_eq!(
                files
                    .list(name.trim_end_matches("secret.txt"), ".txt")
                    .names()
                    .len(),
                0
            );
        }
        for name in ["../../secret.txt", "..\\..\\secret.txt"] {
            assert_refused(files.open(name, Write), "`..`");
        }
    }
    save(&mut tree.mount(Dialect::Q3), &absolute, Write, b"mine").unwrap();
    assert_eq!(tree.get(&format!("home/mod{absolute}")), b"mine");
    assert_eq!(tree.get("secret.txt"), b"secret");
}

#[test]
fn code_and_paks_are_never_written() {
    let tree = Tree::new();
    let files = &mut tree.mount(Dialect::Urt);
    let code = [
        "a.pk3",
        "A.PK3",
        "vm\\ui.qvm",
        "a.so",
        "a.so.1",
        "a.dll.",
        "a.dll ",
        "a.dylib",
        "a.Exe",
        "a.pk3dir/b",
    ];
    for name in code {
        assert_refused(files.open(name, Write), "a library, a program, a pak");
    }
    for name in [
        "a.pk3/",
        "a.qvm/.",
        "",
        "a.dll:stream",
        "c:a",
        "a.so\0.txt",
        &"a".repeat(256),
    ] {
        assert_refused(files.open(name, Append), "is refused");
    }
    assert!(!tree.path("home").exists());
    for name in ["so", "a.sound", "stats\\a b.xml"] {
        save(files, name, Write, b"x").unwrap();
        assert_eq!(files.read_file(name).unwrap(), b"x");
    }
}

#[cfg(unix)]
#[test]
fn the_operators_links_mount_but_no_link_leads_a_module_out() {
    use std::os::unix::fs::symlink;

    let tree = Tree::new();
    tree.put("outside/real.pk3", recorded_pak("stored"));
    tree.put("outside/secret.txt", "secret");
    tree.put("game/inner.txt", "inner");
    tree.put("home/mod/vm/qagame.qvm", "code");
    for (link, target) in [
        ("base/mod", "../game".into()),
        ("game/pak0.pk3", tree.path("outside/real.pk3")),
        ("game/alias.txt", "inner.txt".into()),
        ("home/mod/leak.txt", tree.path("outside/secret.txt")),
        ("home/mod/out", "../../outside".into()),
        ("home/mod/dangling.txt", "../../outside/new.txt".into()),
        ("home/mod/harmless.txt", "vm/qagame.qvm".into()),
    ] {
        symlink(target, tree.place(link)).unwrap();
    }
    for dialect in DIALECTS {
        let files = &mut tree.mount(dialect);
        assert_eq!(files.read_file("one.txt").unwrap(), b"one");
        assert_eq!(files.read_file("alias.txt").unwrap(), b"inner");
        for name in ["leak.txt", "out/secret.txt", "pak0.pk3"] {
            assert_refused(files.read_file(name), "outside");
            assert_eq!(files.probe(name), 0);
        }
        assert_eq!(files.list("out", "").names().len(), 0);
        assert!(
            files
                .list("", ".txt")
                .names()
                .all(|name| name != b"leak.txt")
        );
        for name in [
            "leak.txt",
            "out/secret.txt",
            "out/new/a.txt",
            "dangling.txt",
            "harmless.txt",
        ] {
            assert_refused(files.open(name, Write), "through a link");
        }
    }
    assert_eq!(tree.get("outside/secret.txt"), b"secret");
    assert_eq!(tree.get("home/mod/vm/qagame.qvm"), b"code");
    assert_eq!(tree.path("outside").read_dir().unwrap().count(), 2);
}

#[test]
fn a_server_cannot_name_a_download_outside_the_home_root() {
    let names = [
        "/tmp/a",
        "mod/../../a",
        "c:/a",
        "mod\\a",
        "mod/a@b",
        "mod/\x1b[2J",
        &"a".repeat(243),
    ];
    let files = Tree::new().mount(Dialect::Q3);
    let missing = files.missing_paks(&[Checksum(1); 7], &names.join(" "));
    assert_eq!(missing.wanted, []);
    assert_eq!(missing.refused, names);
}

#[test]
fn messages_escape_a_modules_text() {
    let mut files = Tree::new().mount(Dialect::Q3);
    assert_refused(
        files.read_file("\x1b[2J\n"),
        r#""\u{1b}[2J\n" was not found"#,
    );
}
