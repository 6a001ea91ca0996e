//! The families of games, which differ in more than their interface.

use qvm_syscalls::{Description, Dialect};

/// Games that share their files, their map entities and the way that a player joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Quake 3 and its mods, and any game not named below.
    Quake3,
    /// Urban Terror 4.
    UrbanTerror,
    /// Every version of Tremulous.
    Tremulous,
    /// Jedi Outcast's multiplayer game.
    JediOutcast,
}

impl Family {
    /// The family that a dialect descends from.
    pub fn of(description: Description) -> Self {
        match description.family() {
            Dialect::Urt => Self::UrbanTerror,
            Dialect::Tremulous1_1 | Dialect::TremulousSvn | Dialect::TremulousGpp => {
                Self::Tremulous
            }
            Dialect::Jk2 => Self::JediOutcast,
            _ => Self::Quake3,
        }
    }
}
