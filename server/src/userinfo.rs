//! What a player says of itself, and the info strings that carry it.

use crate::family::Family;
use bstr::{BString, ByteSlice};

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

/// The value of a key, in any case.
pub(crate) fn value<'i>(info: &'i [u8], key: &str) -> Option<&'i [u8]> {
    let found = pairs(info).find(|(other, _)| other.eq_ignore_ascii_case(key.as_bytes()));
    found.map(|(_, value)| value)
}

/// An info string with another value for a key. An empty value removes the key.
pub(crate) fn with_value(info: &[u8], key: &str, value: &str) -> BString {
    let kept = pairs(info).filter(|(other, _)| !other.eq_ignore_ascii_case(key.as_bytes()));
    let added = (!value.is_empty()).then_some((key.as_bytes(), value.as_bytes()));
    let pieces = kept
        .chain(added)
        .flat_map(|(key, value)| [b"\\", key, b"\\", value]);
    bstr::concat(pieces).into()
}

fn pairs(info: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut parts = info.strip_prefix(b"\\").unwrap_or(info).split_str("\\");
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}
