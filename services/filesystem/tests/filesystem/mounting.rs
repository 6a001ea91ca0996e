use proptest::collection::vec;
use proptest::prelude::*;
use qvm_filesystem::{Checksum, Config, Dialect, Filesystem, Pak, find_paks};

use crate::archive::{many_paks, pak};
use crate::tree::{DIALECTS, Tree, assert_refused, data, recorded_pak};

#[test]
fn a_game_folder_needs_no_base_game() {
    let tree = Tree::new();
    tree.put("base/mod/pak0.pk3", recorded_pak("stored"));
    for dialect in DIALECTS {
        let mut config = tree.config(dialect);
        config.game = Some("mod/".into());
        config.home = None;
        let mut files = Filesystem::mount(config).unwrap();
        assert!(files.skipped().is_empty());
        assert_eq!(files.read_file("one.txt").unwrap(), b"one");
    }
}

#[test]
fn bad_settings_name_their_cause() {
    let tree = Tree::new();
    let mut config = tree.config(Dialect::Q3);
    for game in ["..", "a/b", "/", "a\\b"] {
        config.game = Some(game.into());
        assert_refused(Filesystem::mount(config.clone()), "one folder");
    }
    config.game = None;
    config.install = Some(tree.path("misspelt"));
    assert_refused(Filesystem::mount(config), "misspelt");
    assert_refused(Checksum::parse_list("1 two"), "\"two\" is not a checksum");
}

#[test]
fn a_single_pak_can_be_listed_read_and_mounted() {
    let members = [("vm/QAGame.qvm", "code"), ("vm/qagame.map", "symbols")];
    let pak = Pak::from_bytes("mod.pk3", pak(&members)).unwrap();
    let listed: Vec<_> = pak
        .members()
        .iter()
        .map(|member| (member.name(), member.size()))
        .collect();
    assert_eq!(listed, [(&b"vm/QAGame.qvm"[..], 4), (b"vm/qagame.map", 7)]);
    assert_eq!(pak.read("VM\\qagame.qvm").unwrap(), b"code");
    assert_refused(pak.read("vm/ui.qvm"), "not found");

    let mut config = Config::new(Dialect::Q3);
    config.paks = vec![data("paks/b.pk3"), data("paks/a.pk3")];
    assert_eq!(
        Filesystem::mount(config)
            .unwrap()
            .read_file("shared.bin")
            .unwrap(),
        b"b:shared.bin"
    );
}

#[test]
fn paks_are_found_in_search_order_and_damaged_ones_reported() {
    let tree = Tree::new();
    for (name, pak) in [
        ("pak10.pk3", "a"),
        ("pak9.PK3", "b"),
        ("x.pk3", "cut-short"),
        ("y.zip", "c"),
    ] {
        tree.put(&format!("base/mod/{name}"), recorded_pak(pak));
    }
    let found = find_paks(tree.path("base/mod")).unwrap();
    let listed: Vec<_> = found
        .paks
        .iter()
        .map(|pak| (pak.name(), pak.checksum().0))
        .collect();
    assert_eq!(listed, [("pak9", 1829965963), ("pak10", 565161869)]);
    for skipped in [&found.skipped, tree.mount(Dialect::Q3).skipped()] {
        assert!(matches!(skipped, [error] if error.to_string().contains("x.pk3")));
    }
    assert_eq!(find_paks(data("paks/a.pk3")).unwrap().paks[0].name(), "a");
    assert_refused(find_paks(data("paks/cut-short.pk3")), "cut short");
}

#[test]
fn members_that_lie_are_refused() {
    let with_field = |offset: usize, value: &[u8]| {
        let mut bytes = pak(&[("a", "text")]);
        let record = bytes
            .windows(4)
            .position(|tag| tag == b"PK\x01\x02")
            .unwrap();
        bytes[record + offset..][..value.len()].copy_from_slice(value);
        Pak::from_bytes("a.pk3", bytes).unwrap().read("a")
    };
    assert_refused(with_field(10, &[14]), "not store or deflate");
    assert_refused(with_field(24, &[5]), "shorter than");
    assert_refused(with_field(27, &[0x40]), "the limit for a file");
    assert_eq!(with_field(24, &[2]).unwrap(), b"te");
}

#[test]
fn lists_too_long_for_the_protocol_are_errors() {
    let tree = Tree::new();
    many_paks(&tree.path("base/mod"), 1200, 1);
    let mut files = tree.mount(Dialect::Q3);
    assert_refused(files.loaded_paks(), "limit of 8191 bytes in a pak list");
    assert_refused(files.referenced_paks(), "limit of 8191 bytes in a pak list");
    for index in 0..200 {
        files.read_file(format!("{index}/0.bin")).unwrap();
    }
    assert_refused(files.pure_reply(), "limit of 1008 bytes in a pure reply");
    let missing = files.missing_paks(&[Checksum(1); 100], &"mod/absent ".repeat(100));
    assert_eq!(missing.wanted.len(), 100);
    assert_refused(
        missing.request(1024),
        "limit of 1024 bytes in a download list",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn more_paks_than_file_descriptors_mount_with_none_held_open() {
    use qvm_filesystem::OpenMode;
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limit = Rlimit {
        current: Some(1024),
        ..getrlimit(Resource::Nofile)
    };
    setrlimit(Resource::Nofile, limit).unwrap();
    let tree = Tree::new();
    many_paks(&tree.path("base/mod"), 1200, 1);
    let root = tree.path("base").canonicalize().unwrap();
    let held = || {
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap();
        let targets = descriptors.filter_map(|entry| entry.ok()?.path().read_link().ok());
        targets.filter(|target| target.starts_with(&root)).count()
    };

    let mut files = tree.mount(Dialect::Q3);
    for name in (0..1200).map(|index| format!("{index}/0.bin")) {
        assert_eq!(files.read_file(&name).unwrap(), name.as_bytes());
    }
    assert_eq!(held(), 0);
    files.open("7/0.bin", OpenMode::Read).unwrap();
    assert_eq!(held(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]
    #[test]
    fn a_damaged_pak_gives_an_error_or_members_of_the_stated_size(
        name in prop::sample::select(&["deflated", "descriptors", "extra-fields", "prepended"][..]),
        changes in vec((any::<usize>(), prop_oneof![any::<u8>(), Just(0xff)]), 1..8),
    ) {
        let mut bytes = recorded_pak(name);
        let length = bytes.len();
        for (index, byte) in changes {
            bytes[index % length] = byte;
        }
        if let Ok(pak) = Pak::from_bytes("damaged.pk3", bytes) {
            for name in pak.members().iter().map(|member| member.name()) {
                if let Ok(contents) = pak.read(name) {
                    prop_assert_eq!(contents.len() as u64, pak.member(name).unwrap().size());
                }
            }
        }
    }
}
