//! Names and paths as people type them.

use qvm_filesystem::{Dialect, Filesystem, OpenMode, Pak, find_paks};

use crate::archive::pak;
use crate::tree::{Tree, assert_refused, save};

#[test]
fn a_game_folder_is_found_in_any_case_under_each_root() {
    let tree = Tree::new();
    tree.put("base/baseoa/a.txt", "installed");
    tree.put("home/BASEOA/b.txt", "own");
    for game in ["baseoa", "BaseOA", "./baseoa/", "BASEOA\\"] {
        let mut config = tree.config(Dialect::Q3);
        config.game = Some(game.into());
        let mut files = Filesystem::mount(config).unwrap();
        assert_eq!(files.read_file("a.txt").unwrap(), b"installed");
        assert_eq!(files.read_file("b.txt").unwrap(), b"own");
        save(&mut files, "log", OpenMode::Write, game.as_bytes()).unwrap();
        assert_eq!(tree.get("home/BASEOA/log"), game.as_bytes());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_typed_name_gives_the_stored_one_unless_it_is_ambiguous() {
    let tree = Tree::new();
    tree.put("base/mod/Maps/MyMap.bsp", "");
    tree.put("base/mod/Maps/Twin.bsp", "");
    tree.put("base/mod/Maps/TWIN.bsp", "");
    tree.put("base/mod/a.pk3", pak(&[("maps/Packed.bsp", "")]));
    let files = tree.mount(Dialect::Q3);
    for (typed, stored) in [
        ("maps/mymap.bsp", "Maps/MyMap.bsp"),
        ("maps\\Twin.bsp", "Maps/Twin.bsp"),
        ("MAPS/PACKED.BSP", "maps/Packed.bsp"),
    ] {
        assert_eq!(files.stored_name(typed).unwrap(), stored);
    }
    assert_refused(files.stored_name("maps/twin.bsp"), "TWIN.bsp\" and ");
    assert_refused(files.stored_name("maps"), "not found");
    assert_refused(files.stored_name("../mod/a.pk3"), "refused");
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_path_names_one_that_is_like_it() {
    let tree = Tree::new();
    tree.put("base/mod/pak0.pk3", "");
    let meant = format!("did you mean {:?}?", tree.path("base/mod/pak0.pk3"));
    for typed in ["base/Mod/PAK0.pk3", "base\\mod\\pak0.pk3", "base/mod/pak0"] {
        assert_refused(Pak::open(tree.path(typed)), &meant);
    }
}

#[test]
fn pak_folders_take_their_place_and_mac_metadata_is_ignored() {
    let tree = Tree::new();
    tree.put("base/mod/a.pk3", pak(&[("a", "a")]));
    tree.put("base/mod/._a.pk3", "\0\x05\x16\x07");
    tree.put("base/mod/b.PK3dir/b", "b");
    tree.put("base/mod/c.pk3", pak(&[("c", "c")]));
    let order = ["c.pk3", "b.PK3dir", "a.pk3"].map(|name| tree.path("base/mod").join(name));
    let found = find_paks(tree.path("base/mod")).unwrap();
    assert_eq!(found.order, order);
    assert!(found.skipped.is_empty());
    assert_eq!(find_paks(&order[1]).unwrap().order, order[1..2]);
}
