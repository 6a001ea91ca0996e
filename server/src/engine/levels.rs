//! What the engines do to their cvars, slots and files when the level changes.

use super::Services;
use crate::level::Level;
use bstr::BString;
use qvm_console::{Cvar, CvarFlags};
use qvm_filesystem::OpenMode;
use qvm_syscalls::bindings::GameWorld;
use qvm_syscalls::services::{Served, refused};

/// What `nextmap` becomes whenever a map is loaded.
pub(super) const NEXT_MAP: &str = "map_restart 0";

/// Values of `g_gametype`.
const FREE_FOR_ALL: &str = "0";
const SINGLE_PLAYER: &str = "2";

/// The server's own cvars whose change waits for the next map.
const LATCHED: [&str; 3] = ["g_gametype", "sv_maxclients", "sv_pure"];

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

/// The values of the cvars that a mere restart cannot change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Settings([BString; LATCHED.len()]);

impl Services {
    pub fn assign(&mut self, cvar: &str, value: impl ToString) -> Served {
        let assigned = self.shell.cvars.assign(cvar, value.to_string());
        assigned.map_err(refused)
    }

    /// Brings the first two config strings up to date.
    pub fn publish(&mut self) -> Served {
        self.slots.publish(&mut self.shell.cvars)
    }

    fn next_value(&self, cvar: &str) -> BString {
        let value = self.shell.cvars.get(cvar).map(Cvar::next_value);
        value.unwrap_or_default().into()
    }

    fn next_settings(&self) -> Settings {
        Settings(LATCHED.map(|cvar| self.next_value(cvar)))
    }

    /// Whether a change can keep the map, the config strings and the clients' gamestates.
    pub fn is_mere_restart(&self, change: &LevelChange) -> bool {
        *change == LevelChange::Restart && self.next_settings() == self.settings
    }

    /// Sets the cvars that a change implies, before the game is shut down.
    pub fn prepare_change(&mut self, change: &LevelChange) -> Served {
        let LevelChange::Map { single_player, .. } = change else {
            return Ok(());
        };
        if *single_player {
            self.assign("g_gametype", SINGLE_PLAYER)?;
            self.assign("g_doWarmup", 0)?;
            self.assign("sv_maxclients", 8)?;
        } else if self.next_value("g_gametype") == SINGLE_PLAYER {
            self.assign("g_gametype", FREE_FOR_ALL)?;
        }
        Ok(())
    }

    /// Forgets the last map, and gets ready for this one, with at most so many slots.
    pub fn begin_map(&mut self, level: Level, max_clients: u16) -> Served {
        self.assign("nextmap", NEXT_MAP)?;
        self.assign("cl_paused", 0)?;
        self.level = level;
        self.apply_settings(max_clients)
    }

    /// Gives the latched cvars their new values, and the level its slots and its world.
    pub fn apply_settings(&mut self, max_clients: u16) -> Served {
        for cvar in LATCHED {
            let declared = self.shell.cvars.declare(cvar, "", CvarFlags::empty());
            declared.map_err(refused)?;
        }
        let wanted = self.shell.cvars.integer("sv_maxclients");
        self.slots
            .begin_map(wanted.clamp(1, max_clients.into()) as usize);
        self.world = GameWorld::new(self.level.map.clone(), self.slots.count() as u16);
        self.describe_level()
    }

    pub(super) fn describe_level(&mut self) -> Served {
        self.assign("mapname", self.level.name.clone())?;
        self.assign("sv_mapChecksum", self.level.map.checksum().cast_signed())?;
        self.assign("sv_maxclients", self.slots.count())
    }

    /// Gives a new map its checksum feed, and notes the paks that its clients will need.
    pub fn key_files(&mut self) -> Result<(), qvm_filesystem::Error> {
        self.wire.checksum_feed = self.random.rand_i32();
        self.wire.pure = self.shell.cvars.integer("sv_pure") != 0;
        let files = &mut self.assets.files;
        let mut needed = vec![self.level.file_name()];
        if self.wire.pure {
            files.restart(self.wire.checksum_feed)?;
            needed.extend(["vm/cgame.qvm", "vm/ui.qvm"].map(String::from));
        } else {
            files.clear_references();
        }
        for name in needed {
            if files.probe(&name) > 0 {
                let (handle, _length) = files.open(name, OpenMode::Read)?;
                files.close(handle)?;
            }
        }
        Ok(())
    }

    /// Call once the game has started on a new map. A list that is too long stays empty.
    pub fn map_started(&mut self) -> Served {
        self.settings = self.next_settings();
        let loaded = self.assets.files.loaded_paks().ok();
        let loaded = loaded.filter(|_| self.wire.pure).unwrap_or_default();
        let referenced = self.assets.files.referenced_paks().unwrap_or_default();
        self.assign("sv_paks", loaded.checksums)?;
        self.assign("sv_pakNames", loaded.names)?;
        self.assign("sv_referencedPaks", referenced.checksums)?;
        self.assign("sv_referencedPakNames", referenced.names)
    }

    /// Call once the clients are back. The engines change `sv_cheats` only then.
    pub fn finish_change(&mut self, change: &LevelChange) -> Served {
        if let LevelChange::Map { cheats, .. } = change {
            self.assign("sv_cheats", u8::from(*cheats))?;
        }
        self.publish()
    }
}
