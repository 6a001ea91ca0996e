//! The families of games, which differ in more than their interface.

use qvm_syscalls::{Description, Dialect};

/// Games that share their files, their map entities and the way that a player joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Quake3,
    UrbanTerror,
    Tremulous,
    JediOutcast,
}

impl Family {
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
