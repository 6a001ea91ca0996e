//! What a scripted player says to get into a game.

use super::conventions::Conventions;
use crate::family::Family;
use qvm_syscalls::abi::PlayerState;

/// Quake 3 makes a client wait five seconds between changes of team.
const QUAKE_3_INTERVAL: i32 = 5500;
const TREMULOUS_INTERVAL: i32 = 1100;

/// Tremulous's teams.
const ALIENS: i32 = 1;
const HUMANS: i32 = 2;

/// Server commands that open a menu, and what a player chooses there. These are Invasion's.
const ANSWERS: &[(&str, &str)] = &[
    ("Inv_ui_AlienSelection", "InvAlienSelected 0"),
    ("Inv_ui_MarineSelection", "InvMarineSelected 0 0"),
];

/// A player's way into the game, and back into it.
#[derive(Debug)]
pub(super) struct Joining {
    slot: usize,
    conventions: Conventions,
    next_try: i32,
    answer: Option<&'static str>,
}

impl Joining {
    pub fn new(slot: usize, conventions: Conventions) -> Self {
        Self {
            slot,
            conventions,
            next_try: 0,
            answer: None,
        }
    }

    pub fn hear(&mut self, server_command: &[u8]) {
        let text = server_command.trim_ascii();
        if let Some((_, answer)) = ANSWERS.iter().find(|(menu, _)| menu.as_bytes() == text) {
            self.answer = Some(answer);
        }
    }

    /// The client command for this frame, if the player needs one.
    pub fn command(&mut self, me: &PlayerState, time: i32) -> Option<&'static str> {
        if self.answer.is_some() || time < self.next_try {
            return self.answer.take();
        }
        let (command, interval) = match self.conventions.family {
            Family::Tremulous => (self.tremulous_command(me)?, TREMULOUS_INTERVAL),
            _ if self.conventions.is_spectator(me) => ("team free", QUAKE_3_INTERVAL),
            _ => return None,
        };
        self.next_try = time + interval;
        Some(command)
    }

    /// Whether a click helps a player who is not alive: it respawns, or ends an intermission.
    pub fn should_click(&self, me: &PlayerState) -> bool {
        match self.conventions.family {
            // It would take the player out of the queue for a spawn.
            Family::Tremulous => self.conventions.is_in_intermission(me),
            // A spectator's would follow someone.
            _ => !self.conventions.is_spectator(me),
        }
    }

    /// A player joins a team once, and chooses a class for each life.
    fn tremulous_command(&self, me: &PlayerState) -> Option<&'static str> {
        if self.conventions.is_alive(me) || self.conventions.is_in_intermission(me) {
            return None;
        }
        Some(match self.conventions.team(me) {
            ALIENS => "class level0",
            HUMANS => "class rifle",
            _ if self.slot.is_multiple_of(2) => "team humans",
            _ => "team aliens",
        })
    }
}
