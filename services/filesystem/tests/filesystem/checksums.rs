use std::env;
use std::path::PathBuf;

use qvm_filesystem::{Checksum, Config, Dialect, Error, Filesystem, Pak};

use crate::tree::data;

const FEEDS: [i32; 5] = [0, 1, 0x1234_5678, i32::MIN, -1];

/// Checks the recorded rows whose path starts with `prefix`, and returns how many there were.
fn check_paks(prefix: &str, folder: PathBuf) -> usize {
    let rows = include_str!("../data/checksums.tsv")
        .lines()
        .filter_map(|row| row.strip_prefix(prefix));
    let mut count = 0;
    for row in rows {
        let cells: Vec<_> = row.split('\t').collect();
        match Pak::open(folder.join(cells[0])) {
            Ok(pak) => {
                assert_eq!(pak.checksum().to_string(), cells[3], "{row}");
                assert_eq!(
                    FEEDS.map(|feed| pak.pure_checksum(feed).to_string()),
                    cells[4..],
                    "{row}"
                );
            }
            Err(Error::BadPak { .. }) if cells[3] == "not-loaded" => {}
            Err(error) => panic!("{error}"),
        }
        count += 1;
    }
    count
}

#[test]
fn blocks_match() {
    let rows: Vec<_> = include_str!("../data/block-checksum.tsv")
        .lines()
        .skip(1)
        .collect();
    assert_eq!(rows.len(), 16);
    for row in rows {
        let (bytes, expected) = row.split_once('\t').unwrap();
        let Checksum(checksum) = Checksum::of(&hex::decode(bytes.trim_matches('-')).unwrap());
        assert_eq!(format!("{checksum:08x}"), expected);
    }
}

#[test]
fn small_paks_match() {
    assert_eq!(check_paks("paks/", data("paks")), 35);
}

#[test]
#[ignore = "needs Debian's OpenArena paks in $QVM_BASEPATH/baseoa"]
fn openarena_paks_match() {
    let root = PathBuf::from(env::var_os("QVM_BASEPATH").expect("QVM_BASEPATH is not set"));
    assert_eq!(check_paks("openarena/", root.join("baseoa")), 6);

    let mut config = Config::new(Dialect::Q3);
    config.install = Some(root);
    config.game = Some("baseoa".into());
    let mut files = Filesystem::mount(config).unwrap();
    let maps = files.list("maps", ".bsp");
    assert!(maps.names().any(|name| name == b"oa_dm3.bsp"));
    for name in maps.names() {
        let map = files.read_file([b"maps/", name].concat()).unwrap();
        assert!(map.starts_with(b"IBSP"), "{}", name.escape_ascii());
    }
}
