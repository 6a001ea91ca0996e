//! What a player's state says of its weapons.

use crate::family::Family;
use bstr::ByteSlice;
use qvm_syscalls::abi::PlayerState;
use std::ops::Range;

/// Quake 3's weapons after the gauntlet and before the grappling hook.
const Q3_GUNS: Range<u8> = 2..10;
/// Urban Terror's weapons after the knife.
const URT_GUNS: Range<u8> = 2..28;
/// Jedi Outcast's weapons from the pistol to the rocket launcher.
const JEDI_GUNS: Range<u8> = 3..11;
/// The place in its `stats` of a bit for each weapon that is owned.
const JEDI_OWNED: usize = 4;

/// Smokin' Guns divides the arrays of a player's state differently. This is the place in Quake
/// 3's `powerups` at which the rounds in its weapons begin.
const SMOKIN_GUNS_ROUNDS: usize = 7;

/// The ways in which games keep a player's weapons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Armoury {
    Quake3,
    UrbanTerror,
    SmokinGuns,
    Tremulous,
    JediOutcast,
}

impl Armoury {
    /// Smokin' Guns has Quake 3's interface, and is known by the files that its module names.
    pub fn of(family: Family, module_data: &[u8]) -> Self {
        match family {
            Family::Quake3 if module_data.contains_str("models/wq3_players/") => Self::SmokinGuns,
            Family::Quake3 => Self::Quake3,
            Family::UrbanTerror => Self::UrbanTerror,
            Family::Tremulous => Self::Tremulous,
            Family::JediOutcast => Self::JediOutcast,
        }
    }
}

/// Weapons go by the numbers that a usercmd chooses them with.
pub(super) struct Weapons<'a> {
    state: &'a PlayerState,
    armoury: Armoury,
}

/// Urban Terror keeps a player's weapons in `powerups`, one to a word, and `weapon` is a place
/// in that list.
#[derive(Clone, Copy)]
struct Carried {
    weapon: u8,
    rounds: u8,
    magazines: u8,
}

impl Carried {
    fn unpack(word: &i32) -> Self {
        let [weapon, rounds, _fire_mode, magazines] = word.to_le_bytes();
        Self {
            weapon,
            rounds,
            magazines,
        }
    }
}

impl<'a> Weapons<'a> {
    pub fn new(state: &'a PlayerState, armoury: Armoury) -> Self {
        Self { state, armoury }
    }

    /// Those that are worth choosing, owned or not.
    pub fn guns(&self) -> Range<u8> {
        match self.armoury {
            Armoury::UrbanTerror => URT_GUNS,
            Armoury::Quake3 => Q3_GUNS,
            Armoury::JediOutcast => JEDI_GUNS,
            // A player keeps the one that it began with.
            Armoury::SmokinGuns | Armoury::Tremulous => 0..0,
        }
    }

    pub fn held(&self) -> u8 {
        match self.armoury {
            Armoury::UrbanTerror => self.in_hand().map_or(0, |carried| carried.weapon),
            _ => self.state.weapon as u8,
        }
    }

    /// Whether the player could shoot with it, as far as its state shows that.
    pub fn is_loaded(&self, weapon: u8) -> bool {
        match self.armoury {
            Armoury::Quake3 => {
                let rounds = self.state.ammo.get(usize::from(weapon));
                rounds.is_some_and(|&rounds| rounds != 0)
            }
            Armoury::UrbanTerror => {
                let mut carried = self.state.powerups.iter().map(Carried::unpack);
                carried.any(|it| it.weapon == weapon && (it.rounds > 0 || it.magazines > 0))
            }
            Armoury::JediOutcast => {
                JEDI_GUNS.contains(&weapon) && self.state.stats[JEDI_OWNED] & (1 << weapon) != 0
            }
            Armoury::SmokinGuns | Armoury::Tremulous => weapon == self.held(),
        }
    }

    pub fn needs_reloading(&self) -> bool {
        let is_spent = |held: Carried| held.rounds == 0 && held.magazines > 0;
        match self.armoury {
            Armoury::UrbanTerror => self.in_hand().is_some_and(is_spent),
            Armoury::SmokinGuns => {
                let place = SMOKIN_GUNS_ROUNDS + usize::from(self.held());
                self.state.powerups.get(place) == Some(&0)
            }
            _ => false,
        }
    }

    fn in_hand(&self) -> Option<Carried> {
        let place = usize::try_from(self.state.weapon).ok()?;
        self.state.powerups.get(place).map(Carried::unpack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urban_terrors_weapons_are_those_in_the_list() {
        let (knife, empty_pistol, rifle) = ([1, 5, 0, 0], [3, 0, 0, 0], [8, 0, 2, 2]);
        let mut state = PlayerState {
            weapon: 2,
            ammo: [17; 16],
            ..PlayerState::default()
        };
        state.powerups[..3].copy_from_slice(&[knife, empty_pistol, rifle].map(i32::from_le_bytes));
        let weapons = Weapons::new(&state, Armoury::UrbanTerror);
        let loaded = Vec::from_iter(weapons.guns().filter(|&gun| weapons.is_loaded(gun)));
        assert_eq!((weapons.held(), loaded), (8, vec![8]));
        assert!(weapons.needs_reloading());
        assert!(!Weapons::new(&state, Armoury::Quake3).needs_reloading());
    }

    #[test]
    fn a_revolver_is_reloaded_once_it_is_empty() {
        let armoury = Armoury::of(Family::Quake3, b"models/wq3_players/head.hit");
        let mut state = PlayerState {
            weapon: 2,
            ..PlayerState::default()
        };
        assert!(Weapons::new(&state, armoury).needs_reloading());
        state.powerups[9] = 6;
        assert!(!Weapons::new(&state, armoury).needs_reloading());
    }
}
