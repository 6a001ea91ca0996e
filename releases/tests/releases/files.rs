//! The files that the docs' code opens by name.

use qvm_collision::{Bounds, MapBuilder, Material};
use std::path::Path;
use std::sync::Once;
use std::{env, fs};

pub const CALLS: &[u8] = include_bytes!("../../../modules/conformance/calls.v2.qvm");
pub const CALLS_OUTPUT: &str = include_str!("../../../modules/conformance/calls.expected");
const GAME: &[u8] = include_bytes!("../../../examples/hill/hill.qvm");

/// Adds one entity to the scene for each frame.
const CGAME: &str = "ENTER 12\nLOCAL 20\nLOAD4\nCONST 3\nNE done
    CONST 4\nARG 8\nCONST trap(41)\nCALL\nPOP
    done: CONST 0\nLEAVE 12\n.bss\n.zero 65536";

/// Gives its version for command 0, and draws one picture for each frame.
const UI: &str = "ENTER 48\nLOCAL 56\nLOAD4\nCONST 5\nNE done
    CONST 0\nARG 40\nCONST trap(27)\nCALL\nPOP
    done: CONST 6\nLEAVE 48\n.bss\n.zero 65536";

/// A module's file, from its text.
pub fn assemble(source: &str) -> Vec<u8> {
    qvm_runtime::text::assemble(source).unwrap().encode()
}

/// A map that has only a floor, whose top is at height 0.
pub fn map() -> Vec<u8> {
    let floor = Bounds::new([-512.0, -512.0, -16.0], [512.0, 512.0, 0.0]);
    MapBuilder::new().add_box(floor, Material::SOLID).to_bsp()
}

/// Makes a folder that has the files the current one. All tests share it, as they share a process.
pub fn enter_folder() {
    static ENTERED: Once = Once::new();
    ENTERED.call_once(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("releases");
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        let write = |name: &str, bytes: &[u8]| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        };
        write("modules/conformance/calls.v2.qvm", CALLS);
        write("qagame.qvm", GAME);
        write("cgame.qvm", &assemble(CGAME));
        write("ui.qvm", &assemble(UI));
        write("oa_dm3.bsp", &map());
        write("usr/share/games/openarena/baseoa/maps/oa_dm3.bsp", &map());
        env::set_current_dir(folder).unwrap();
    });
}
