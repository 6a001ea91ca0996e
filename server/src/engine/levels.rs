//! What the engines do to their cvars, slots and files when the level changes.

use super::{Engine, max_clients, vacant_channel};
use crate::level::Level;
use bstr::BString;
use qvm_syscalls::{bindings::GameWorld, services::Served};

/// What `nextmap` becomes whenever a map is loaded.
pub(super) const NEXT_MAP: &str = "map_restart 0";

/// Values of `g_gametype`.
const FREE_FOR_ALL: &[u8] = b"0";
const SINGLE_PLAYER: &[u8] = b"2";

/// What a command has asked to happen once the game is not running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LevelChange {
    Restart,
    Map {
        name: String,
        cheats: bool,
        single_player: bool,
    },
}

/// The cvars that a mere restart cannot change.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Settings {
    game_type: Vec<u8>,
    max_clients: Vec<u8>,
}

impl Engine {
    fn next_settings(&self) -> Settings {
        Settings {
            game_type: self.cvars.next_value(b"g_gametype").into(),
            max_clients: self.cvars.next_value(b"sv_maxclients").into(),
        }
    }

    /// Sets the cvars that `change` implies, and says whether it is only a restart.
    pub(crate) fn prepare_change(&mut self, change: &LevelChange) -> Served<bool> {
        match change {
            LevelChange::Restart => return Ok(self.next_settings() == self.settings),
            LevelChange::Map {
                single_player: true,
                ..
            } => {
                self.cvars.assign(b"g_gametype", SINGLE_PLAYER)?;
                self.cvars.assign(b"g_doWarmup", b"0")?;
                self.cvars.assign(b"sv_maxclients", b"8")?;
            }
            LevelChange::Map { .. } if self.next_settings().game_type == SINGLE_PLAYER => {
                self.cvars.assign(b"g_gametype", FREE_FOR_ALL)?;
            }
            LevelChange::Map { .. } => {}
        }
        Ok(false)
    }

    /// Forgets what the module made of the last level, and gets ready for this one. The first
    /// `kept_slots` stay, whatever `sv_maxclients` has become.
    pub(crate) fn begin_level(
        &mut self,
        level: Level,
        is_restart: bool,
        kept_slots: usize,
    ) -> Served {
        self.cvars.apply_latched();
        if !is_restart {
            self.config_strings.fill(BString::default());
            self.cvars.assign(b"nextmap", NEXT_MAP.as_bytes())?;
            self.cvars.assign(b"cl_paused", b"0")?;
            self.resize_slots(kept_slots);
        }
        self.world = GameWorld::new(level.map.clone(), self.slots.len() as u16);
        self.level = level;
        self.assets.close_all();
        self.describe_level()
    }

    /// No client loses its slot.
    fn resize_slots(&mut self, kept_slots: usize) {
        let last_occupied = (0..self.slots.len()).rfind(|&slot| self.is_occupied(slot));
        let needed = last_occupied.map_or(0, |slot| slot + 1).max(kept_slots);
        let wanted = self.cvars.number(b"sv_maxclients");
        let count = needed.max(wanted.clamp(1, max_clients(self.dialect).into()) as usize);
        self.slots.resize_with(count, Default::default);
        self.channels.resize(count, vacant_channel(self.dialect));
    }

    pub(super) fn describe_level(&mut self) -> Served {
        let checksum = self.level.map.checksum().cast_signed();
        self.cvars.assign(b"mapname", self.level.name.as_bytes())?;
        self.cvars
            .assign(b"sv_mapChecksum", checksum.to_string().as_bytes())?;
        self.cvars
            .assign(b"sv_maxclients", self.slots.len().to_string().as_bytes())
    }

    /// Call once the game has started on a new map. A list that is too long stays empty.
    pub(crate) fn map_started(&mut self) -> Served {
        self.settings = self.next_settings();
        let is_pure = self.cvars.number(b"sv_pure") != 0;
        let loaded = self.assets.files.loaded_paks().ok().filter(|_| is_pure);
        let loaded = loaded.unwrap_or_default();
        let referenced = self.assets.files.referenced_paks().unwrap_or_default();
        for (name, value) in [
            ("sv_paks", loaded.checksums),
            ("sv_pakNames", loaded.names),
            ("sv_referencedPaks", referenced.checksums),
            ("sv_referencedPakNames", referenced.names),
        ] {
            self.cvars.assign(name.as_bytes(), value.as_bytes())?;
        }
        Ok(())
    }

    /// Call once the clients are back. The engines change `sv_cheats` only then.
    pub(crate) fn finish_change(&mut self, change: &LevelChange) -> Served {
        match change {
            LevelChange::Restart => Ok(()),
            LevelChange::Map { cheats: true, .. } => self.cvars.assign(b"sv_cheats", b"1"),
            LevelChange::Map { .. } => self.cvars.assign(b"sv_cheats", b"0"),
        }
    }
}
