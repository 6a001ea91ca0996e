//! What a player says of itself.

use crate::family::Family;
use bstr::ByteSlice;

/// Keys of the userinfo that are sent only to a module that names them.
const OPTIONAL_KEYS: &[(&str, &str)] = &[
    // Smokin' Guns refuses a client without it.
    ("cl_version", "qvm"),
    // A Jedi who only jumps is given no saber, which could not hit without a skeleton.
    ("forcepowers", "7-1-030000000000000000"),
];

/// What a player sends unless it is told otherwise. `module_data` is the game's initialised memory.
pub(crate) fn usual(slot: usize, family: Family, module_data: &[u8]) -> String {
    let (name, number) = (name(slot), slot + 1);
    let address = match family {
        // Its mods ban by address, and refuse one that is not a number.
        Family::Tremulous => format!("127.0.0.{number}:30720"),
        _ => "localhost".into(),
    };
    let connection = format!(r"\ip\{address}\rate\25000\snaps\20\cg_predictItems\1");
    let looks =
        r"\model\sarge\headmodel\sarge\team_model\sarge\team_headmodel\sarge\color1\4\color2\5";
    // Urban Terror's players choose their weapons here.
    let gear = r"\gear\GLAAAAA\weapmodes\00000110220000020002000";
    let mut info =
        format!(r"\name\{name}\cl_guid\{number:032X}\handicap\100{connection}{looks}{gear}");
    for (key, value) in OPTIONAL_KEYS {
        if module_data.contains_str(format!("\0{key}\0")) {
            info += &format!(r"\{key}\{value}");
        }
    }
    info
}

pub(crate) fn name(slot: usize) -> String {
    format!("Player{slot}")
}
