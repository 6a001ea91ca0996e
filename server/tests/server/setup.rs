//! Finding the module and the map.

use crate::rig::{Rig, assembled, data, options};
use qvm_collision::MapBuilder;
use qvm_runtime::{Backend, Config};
use qvm_server::{GameFile, Options, Server};
use std::fs;

fn refusal(change: impl FnOnce(&mut Options)) -> String {
    let file = assembled("ENTER 8\nPUSH\nLEAVE 8");
    Server::new(&file, &options(change), Config::new(), |_| Ok(()))
        .unwrap_err()
        .to_string()
}

#[test]
fn a_map_is_found_however_it_is_named() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("mod/Maps/small.bsp");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, MapBuilder::new().to_bsp()).unwrap();
    for map in [
        "small",
        "small.bsp",
        "maps/small.BSP",
        "maps/small",
        "SMALL",
        "Maps\\Small.bsp",
        "/maps/small",
        "./maps/small.bsp",
        path.with_extension("").to_str().unwrap(),
        path.to_str().unwrap(),
    ] {
        let options = options(|o| {
            (o.basepath, o.game) = (Some(root.path().into()), Some("mod/".into()));
            o.map = Some(map.into());
        });
        assert_eq!(Rig::new(Backend::Interp, &options).cvar("mapname"), "small");
    }
}

#[test]
fn bad_options_name_their_cause() {
    assert!(
        refusal(|o| o.map = Some("nowhere".into()))
            .starts_with("the map \"nowhere\" was not found: give a basepath")
    );
    assert!(
        refusal(|o| o.map = Some("no/such.bsp".into())).starts_with("cannot read \"no/such.bsp\"")
    );
    let slots = refusal(|o| o.cvars.push(("SV_MAXCLIENTS".into(), "65".into())));
    assert_eq!(slots, "sv_maxclients must be from 1 to 64, not \"65\"");
}

#[test]
fn a_module_comes_from_a_pak_that_is_then_searched() {
    let folder = tempfile::tempdir().unwrap();
    let (path, module) = (
        folder.path().join("mod.PK3"),
        assembled("ENTER 8\nCONST 5\nLEAVE 8"),
    );
    let mut pak = rawzip::ZipArchiveWriter::new(fs::File::create(&path).unwrap());
    let map = MapBuilder::new().to_bsp();
    for (name, mut bytes) in [
        ("vm/ui.qvm", &b""[..]),
        ("VM/Qagame.qvm", module.bytes()),
        ("maps/inner.bsp", &map),
    ] {
        let (mut entry, config) = pak.new_file(name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        std::io::copy(&mut bytes, &mut writer).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    pak.finish().unwrap();

    let (file, options) = (
        GameFile::open(&path).unwrap(),
        options(|o| o.map = Some("inner".into())),
    );
    assert_eq!(
        Server::new(&file, &options, Config::new(), |_| Ok(()))
            .unwrap()
            .run(0, &[])
            .unwrap(),
        5
    );
    let error = GameFile::open(data("deflated.pk3"))
        .unwrap_err()
        .to_string();
    assert!(
        error.ends_with("has no vm/qagame.qvm, nor any other module"),
        "{error}"
    );
}

#[test]
fn a_game_folder_is_found_however_it_is_named() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("mod");
    fs::create_dir_all(path.join("maps")).unwrap();
    fs::write(path.join("maps/small.bsp"), MapBuilder::new().to_bsp()).unwrap();
    let (base, whole) = (Some(root.path()), path.to_str().unwrap());
    for (basepath, game) in [
        (base, "MOD"),
        (base, "./mod/"),
        (base, whole),
        (None, whole),
    ] {
        let options = options(|o| {
            (o.basepath, o.game) = (basepath.map(Into::into), Some(game.into()));
            o.map = Some("small".into());
        });
        assert_eq!(Rig::new(Backend::Interp, &options).cvar("fs_game"), "mod");
    }
}
