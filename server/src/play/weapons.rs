//! What a player's state says of its weapons.

use crate::Dialect;
use qvm_syscalls::abi::PlayerState;
use std::ops::Range;

/// Quake 3's weapons after the gauntlet and before the grappling hook.
const Q3_GUNS: Range<u8> = 2..10;
/// Urban Terror's weapons after the knife.
const URT_GUNS: Range<u8> = 2..28;

/// Weapons go by the numbers that a usercmd chooses them with.
pub(super) struct Weapons<'a> {
    state: &'a PlayerState,
    dialect: Dialect,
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
    pub fn new(state: &'a PlayerState, dialect: Dialect) -> Self {
        Self { state, dialect }
    }

    /// Those that are worth choosing, owned or not.
    pub fn guns(&self) -> Range<u8> {
        match self.dialect {
            Dialect::Urt => URT_GUNS,
            _ => Q3_GUNS,
        }
    }

    pub fn held(&self) -> u8 {
        match self.dialect {
            Dialect::Urt => self.in_hand().map_or(0, |carried| carried.weapon),
            _ => self.state.weapon as u8,
        }
    }

    /// Whether the player has ammunition for it and, in Urban Terror, owns it.
    pub fn is_loaded(&self, weapon: u8) -> bool {
        if self.dialect == Dialect::Urt {
            let mut carried = self.state.powerups.iter().map(Carried::unpack);
            return carried.any(|it| it.weapon == weapon && (it.rounds > 0 || it.magazines > 0));
        }
        let rounds = self.state.ammo.get(usize::from(weapon));
        rounds.is_some_and(|&rounds| rounds != 0)
    }

    pub fn needs_reloading(&self) -> bool {
        let is_spent = |held: Carried| held.rounds == 0 && held.magazines > 0;
        self.dialect == Dialect::Urt && self.in_hand().is_some_and(is_spent)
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
        let weapons = Weapons::new(&state, Dialect::Urt);
        let loaded = Vec::from_iter(weapons.guns().filter(|&gun| weapons.is_loaded(gun)));
        assert_eq!((weapons.held(), loaded), (8, vec![8]));
        assert!(weapons.needs_reloading());
        assert!(!Weapons::new(&state, Dialect::Q3).needs_reloading());
    }
}
