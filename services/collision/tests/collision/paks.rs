//! Finds OpenArena's maps, and the queries recorded on them.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use flate2::read::DeflateDecoder;
use qvm_collision::Map;
use rawzip::ZipArchive;

const RECORDED_MAPS: [&str; 6] = ["delta", "kaos2", "oa_ctf2", "oa_dm3", "oa_dm5", "ps37ctf"];

pub fn game_folder() -> PathBuf {
    let base =
        env::var_os("QVM_BASEPATH").expect("QVM_BASEPATH must name the folder that holds baseoa/");
    Path::new(&base).join("baseoa")
}

/// The name and bytes of each map in a pak.
pub fn maps_in(pak: &Path) -> Vec<(String, Vec<u8>)> {
    let archive = ZipArchive::from_slice(fs::read(pak).unwrap()).unwrap();
    let mut maps = Vec::new();
    for entry in archive.entries() {
        let entry = entry.unwrap();
        let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        if name.ends_with(".bsp") {
            let mut bytes = Vec::new();
            DeflateDecoder::new(archive.get_entry(entry.wayfinder()).unwrap().data())
                .read_to_end(&mut bytes)
                .unwrap();
            maps.push((name, bytes));
        }
    }
    maps
}

/// The name, map and recording of each recorded map. Later paks replace some of these maps.
pub fn recorded_maps() -> [(&'static str, Map, String); 6] {
    let maps = maps_in(&game_folder().join("pak1-maps.pk3"));
    RECORDED_MAPS.map(|name| {
        let (_, bytes) = maps
            .iter()
            .find(|(member, _)| *member == format!("maps/{name}.bsp"))
            .unwrap();
        let recording = fs::read_to_string(format!(
            "{}/tests/data/{name}.cm.txt",
            env!("CARGO_MANIFEST_DIR")
        ));
        (name, Map::load(bytes).unwrap(), recording.unwrap())
    })
}
