//! What the numbers in a player's state mean to a game.

use super::weapons::Armoury;
use crate::Description;
use crate::family::Family;
use crate::level::contents;
use qvm_collision::Contents;
use qvm_syscalls::abi::PlayerState;

/// Values of `pm_type` in Quake 3.
const WALKING: i32 = 0;
const SPECTATING: i32 = 2;
const IN_INTERMISSION: i32 = 5;

/// Places in `persistant`, and values of the second.
const SCORE: usize = 0;
const TEAM: usize = 3;
const NO_TEAM: i32 = 0;
const SPECTATORS: i32 = 3;

/// A dialect's constants, with Quake 3's values for those that it does not give.
#[derive(Clone, Copy, Debug)]
pub(super) struct Conventions {
    pub family: Family,
    pub armoury: Armoury,
    pub lava: Contents,
    /// What a player cannot pass.
    pub barriers: Contents,
    spectating: i32,
    in_intermission: i32,
    team: TeamPlace,
}

/// Where in a player's state its team is.
#[derive(Clone, Copy, Debug)]
enum TeamPlace {
    Stats(usize),
    Persistant(usize),
}

impl TeamPlace {
    fn of(dialect: Description) -> Self {
        let place = |name| usize::try_from(dialect.constant(name)?).ok();
        match place("STAT_TEAM") {
            Some(place) => Self::Stats(place),
            None => Self::Persistant(place("PERS_TEAM").unwrap_or(TEAM)),
        }
    }
}

impl Conventions {
    /// `module_data` is the game's initialised memory.
    pub fn of(dialect: Description, module_data: &[u8]) -> Self {
        let family = Family::of(dialect);
        let player_clip = contents(dialect, "CONTENTS_PLAYERCLIP", Contents::PLAYER_CLIP);
        Self {
            family,
            armoury: Armoury::of(family, module_data),
            lava: contents(dialect, "CONTENTS_LAVA", Contents::LAVA),
            barriers: Contents::SOLID | player_clip,
            spectating: dialect.constant("PM_SPECTATOR").unwrap_or(SPECTATING),
            in_intermission: dialect
                .constant("PM_INTERMISSION")
                .unwrap_or(IN_INTERMISSION),
            team: TeamPlace::of(dialect),
        }
    }

    pub fn team(&self, state: &PlayerState) -> i32 {
        let team = match self.team {
            TeamPlace::Stats(place) => state.stats.get(place),
            TeamPlace::Persistant(place) => state.persistant.get(place),
        };
        team.copied().unwrap_or(NO_TEAM)
    }

    pub fn is_alive(&self, state: &PlayerState) -> bool {
        state.pm_type == WALKING && !self.is_spectator(state)
    }

    pub fn is_spectator(&self, state: &PlayerState) -> bool {
        state.pm_type == self.spectating || self.team(state) == SPECTATORS
    }

    pub fn is_in_intermission(&self, state: &PlayerState) -> bool {
        state.pm_type == self.in_intermission
    }

    pub fn is_enemy(&self, me: &PlayerState, other: &PlayerState) -> bool {
        let team = self.team(me);
        self.is_alive(other) && (team == NO_TEAM || team != self.team(other))
    }
}

pub(crate) fn score(state: &PlayerState) -> i32 {
    state.persistant[SCORE]
}
