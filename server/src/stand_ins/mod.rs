//! Generated files, with which games play without their data.

mod smokin_guns;
mod tremulous;
mod urban_terror;

use crate::family::Family;

/// Makes the stand-in for a file, by its name in lower case.
pub type Maker = fn(&str) -> Option<Vec<u8>>;

/// The stand-ins that a family's game modules need.
pub fn for_game(family: Family) -> Maker {
    match family {
        Family::Quake3 => smokin_guns::file,
        Family::UrbanTerror => urban_terror::file,
        Family::Tremulous => tremulous::file,
        Family::JediOutcast => |_| None,
    }
}

fn padded<const N: usize>(name: &str) -> [u8; N] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}
