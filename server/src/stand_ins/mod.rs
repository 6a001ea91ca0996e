//! Generated files, with which games play without their data.

mod smokin_guns;
mod tremulous;
mod urban_terror;

use crate::family::Family;

impl Family {
    /// Makes the stand-in for a file that its games need, by its name in lower case. Give it to
    /// [`Filesystem::set_stand_ins`](qvm_filesystem::Filesystem::set_stand_ins).
    pub fn stand_ins(self) -> fn(&str) -> Option<Vec<u8>> {
        match self {
            Self::Quake3 => smokin_guns::file,
            Self::UrbanTerror => urban_terror::file,
            Self::Tremulous => tremulous::file,
            Self::JediOutcast => |_| None,
        }
    }
}

fn padded<const N: usize>(name: &str) -> [u8; N] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}
