//! What a client that watches a player is given. Watching changes nothing in the match.

use super::Match;
use super::player::Input;
use crate::simulation::client;
use bstr::BString;
use qvm_collision::Map;
use qvm_syscalls::abi::{Snapshot, Usercmd};
use std::sync::Arc;
use zerocopy::transmute;

pub(super) const WATCHED_SLOT: usize = 0;

/// This bit of a snapshot's flags changes with each restart.
const RESTART_PARITY: i32 = 4;

pub(super) type Viewer<'a, E> = dyn FnMut(Delivery) -> Result<(), E> + 'a;

/// What player 0 knows as a frame begins.
#[derive(Debug)]
pub struct Delivery {
    /// It changes whenever a map is loaded, but not on a restart.
    pub level_id: i32,
    /// The level's map.
    pub map: Arc<Map>,
    /// Every config string, by number.
    pub config_strings: Vec<BString>,
    /// The server commands since the last delivery.
    pub commands: Vec<BString>,
    /// The player's state and the entities that it is sent, in Quake 3's layout.
    pub snapshot: Box<Snapshot>,
    /// Its player and entities in the dialect's own layout, with the fields that Quake 3 lacks.
    pub raw_snapshot: Option<Vec<u8>>,
    /// The player's input for this frame, which the snapshot does not yet show.
    pub usercmds: [Usercmd; 2],
}

impl Match {
    /// None unless the player is watched.
    pub(super) fn delivery(&mut self, input: &Input) -> Option<Delivery> {
        let commands = std::mem::take(self.engine().slots[WATCHED_SLOT].watched.as_mut()?);
        let (engine, memory) = (self.instance().state(), self.instance().memory());
        let mut snapshot = engine.snapshot(memory, client(WATCHED_SLOT));
        snapshot.server_time = self.simulation.time;
        snapshot.snap_flags = self.simulation.wire.server_id % 2 * RESTART_PARITY;
        let [_repeated, new @ ..] = input.commands;
        Some(Delivery {
            level_id: self.simulation.wire.first_server_id,
            map: engine.level.map.clone(),
            config_strings: engine.published_config_strings(),
            commands,
            raw_snapshot: engine.raw_snapshot(memory, client(WATCHED_SLOT), &snapshot),
            snapshot,
            usercmds: new.map(|command| transmute!(command.to_bytes())),
        })
    }

    /// Call before the clients come back to a level.
    pub(super) fn tell_viewer_of_level(&mut self, is_restart: bool) {
        match &mut self.engine().slots[WATCHED_SLOT].watched {
            Some(commands) if is_restart => commands.push("map_restart".into()),
            Some(commands) => commands.clear(),
            None => {}
        }
    }
}
