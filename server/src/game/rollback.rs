//! Saves a whole game, and goes back to it.

use super::Game;
use crate::Error;
use crate::engine::Services;
use qvm_runtime::Checkpoint;

/// A moment of one [`Game`]: its module's memory, and its cvars, commands, clients, world, clock
/// and open files. It shares what has not changed with the game and with other saves.
#[derive(Clone, Debug)]
pub struct SavedGame {
    checkpoint: Checkpoint,
    services: Services,
}

impl SavedGame {
    /// The game's [`time`](Game::time) then.
    pub fn time(&self) -> i32 {
        self.services.time
    }
}

impl Game {
    /// Saves the game as it is.
    pub fn save(&mut self) -> SavedGame {
        SavedGame {
            checkpoint: self.instance.checkpoint(),
            services: self.services().clone(),
        }
    }

    /// Goes back, or forward, to any save of this game. What it has printed or written to disk
    /// since then is not undone.
    pub fn restore(&mut self, saved: &SavedGame) -> Result<(), Error> {
        self.instance.roll_back(&saved.checkpoint)?;
        self.services_mut().clone_from(&saved.services);
        Ok(())
    }
}
