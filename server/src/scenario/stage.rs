//! The server and the players that a scenario acts on.

use super::controls::Controls;
use super::error::{Cause, shown};
use super::statement::{Action, PlayerAction, PlayerId, Welcome};
use super::transcript::Transcript;
use crate::{Error, FRAME_MILLISECONDS, Game};
use bstr::BString;
use qvm_console::info;
use qvm_syscalls::abi::{ClientNumber, PlayerState, Vec3};
use qvm_syscalls::bindings::{ClientKind, ClientSlot, ServerCommand};
use qvm_syscalls::services::refused;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the module has printed. The server holds a copy, to print to.
#[derive(Clone, Debug, Default)]
pub(super) struct Console(Arc<Mutex<Transcript>>);

impl Console {
    pub fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Player {
    pub name: String,
    /// None unless it is connected.
    pub slot: Option<ClientNumber>,
    drop_reason: Option<BString>,
    controls: Controls,
    pub server_commands: Transcript,
}

impl Player {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// A sentence for a player that has no slot.
    pub fn absence(&self) -> String {
        match &self.drop_reason {
            Some(reason) => format!("{} is no longer connected: {}", self.name, shown(reason)),
            None => format!("{} is not connected", self.name),
        }
    }
}

#[derive(Debug)]
pub(super) struct Stage {
    pub game: Game,
    pub console: Console,
    pub players: Vec<Player>,
    /// What the module gets for each step, and for each frame of a wait.
    pub fuel: Option<u64>,
    /// The name of each global, and where it lies.
    pub globals: Vec<(String, Range<usize>)>,
}

impl Stage {
    pub fn new(mut game: Game, console: Console, names: &[String]) -> Self {
        // The line after a `map_restart` expects the new level.
        game.instance_mut().state_mut().delays_restarts = false;
        Self {
            game,
            console,
            players: names.iter().map(|name| Player::named(name)).collect(),
            fuel: None,
            globals: Vec::new(),
        }
    }

    pub fn player(&self, PlayerId(index): PlayerId) -> &Player {
        &self.players[index]
    }

    /// The slot of a player that must be connected.
    pub fn slot(&self, player: PlayerId) -> Result<ClientNumber, Cause> {
        let player = self.player(player);
        player.slot.ok_or_else(|| Cause::Unmet(player.absence()))
    }

    /// A `playerState_t`, in the dialect's layout.
    pub fn state(&self, client: ClientNumber) -> Result<&[u8], Cause> {
        self.game.player_bytes(client).ok_or_else(no_state)
    }

    pub fn forget_output(&mut self) {
        *self.console.transcript() = Transcript::default();
        for player in &mut self.players {
            player.server_commands = Transcript::default();
        }
    }

    fn refuel(&mut self) -> Result<(), Error> {
        let instance = self.game.instance_mut();
        Ok(self.fuel.map_or(Ok(()), |fuel| instance.set_fuel(fuel))?)
    }

    pub fn perform(&mut self, action: &Action) -> Result<(), Cause> {
        self.refuel()?;
        match action {
            Action::Set { cvar, value } => {
                self.game
                    .cvars_mut()
                    .request(cvar, value)
                    .map_err(refused)?;
            }
            Action::Console(command) => {
                // A command of the game's own may be waiting to change the level.
                self.run_commands()?;
                self.game.execute(command).map_err(unmet_or_failed)?;
            }
            Action::Wait { frames } => (0..*frames).try_for_each(|_| self.frame())?,
            Action::Connect {
                player,
                userinfo,
                welcome,
            } => self.connect(*player, userinfo, welcome)?,
            Action::Player(player, action) => self.perform_as(*player, action)?,
        }
        self.game.services_mut().publish()?;
        self.hear_server();
        Ok(())
    }

    fn perform_as(&mut self, player: PlayerId, action: &PlayerAction) -> Result<(), Cause> {
        let client = self.slot(player)?;
        let (game, controls) = (&mut self.game, &mut self.players[player.0].controls);
        match action {
            PlayerAction::Userinfo(pairs) => {
                let present = game.engine().slots().get(client).map(ClientSlot::userinfo);
                let changed = with_pairs(present.unwrap_or_default().into(), pairs);
                game.set_userinfo(client, changed)
                    .map_err(unmet_or_failed)?;
            }
            PlayerAction::Disconnect => game.drop_client(client, "disconnected")?,
            PlayerAction::Command(text) => game.give_command(client, text)?,
            PlayerAction::Hold(held) => held.iter().for_each(|&it| controls.hold(it)),
            PlayerAction::Release(held) => held.iter().for_each(|&it| controls.release(it)),
            PlayerAction::ReleaseAll => controls.release_all(),
            PlayerAction::Weapon(weapon) => controls.weapon = Some(*weapon),
            PlayerAction::Aim(angles) => controls.aim = Some(*angles),
            PlayerAction::Place(origin) => self.place(client, *origin).ok_or_else(no_state)?,
        }
        Ok(())
    }

    fn connect(
        &mut self,
        player: PlayerId,
        pairs: &[(String, String)],
        welcome: &Welcome,
    ) -> Result<(), Cause> {
        let name = self.player(player).name.clone();
        if self.player(player).slot.is_some() {
            return Err(Cause::Unmet(format!("{name} is connected already")));
        }
        let client = self.game.free_slot().map_err(unmet_or_failed)?;
        let userinfo = with_pairs(self.game.usual_userinfo(client), pairs);
        let refusal = match self.game.join(client, &userinfo) {
            Ok(()) => None,
            Err(Error::Refused { reason, .. }) => Some(reason),
            Err(other) => return Err(unmet_or_failed(other)),
        };

        let joined = &mut self.players[player.0];
        joined.slot = Some(client);
        joined.controls = Controls::default();
        match (refusal, welcome) {
            (None, Welcome::Admitted) => Ok(()),
            (None, Welcome::Refused(_)) => Err(Cause::Unmet(format!("the game admitted {name}"))),
            (Some(reason), Welcome::Refused(part)) if reason.contains(part) => Ok(()),
            (Some(reason), _) => {
                let reason = shown(reason.as_bytes());
                Err(Cause::Unmet(format!("the game refused {name}: {reason}")))
            }
        }
    }

    /// The game links the player's entity there when it next thinks.
    fn place(&mut self, client: ClientNumber, origin: Vec3) -> Option<()> {
        let layout = self.game.dialect().layout_of::<PlayerState>();
        let state = self.game.player_bytes_mut(client)?;
        for (axis, coordinate) in origin.into_iter().enumerate() {
            layout.field("origin")?.set_float(state, axis, coordinate)?;
            layout.field("velocity")?.set_float(state, axis, 0.0)?;
        }
        Some(())
    }

    fn run_commands(&mut self) -> Result<(), Cause> {
        self.game.run_commands()?;
        self.hear_server();
        Ok(())
    }

    fn frame(&mut self) -> Result<(), Cause> {
        self.refuel()?;
        self.run_commands()?;
        let time = self.game.time() + FRAME_MILLISECONDS;
        for player in &mut self.players {
            let Some(client) = player.slot else { continue };
            let state = self.game.player(client).unwrap_or_default();
            self.game
                .give_usercmd(client, player.controls.usercmd(&state, time))?;
        }
        self.game.run_frame(FRAME_MILLISECONDS as u16)?;
        self.hear_server();
        Ok(())
    }

    /// Takes each player's server commands, and notes who has been dropped.
    fn hear_server(&mut self) {
        for player in &mut self.players {
            let Some(client) = player.slot else { continue };
            // A new level may have fewer slots, and a bot may have taken this one.
            let slot = self.game.engine().slots().get(client);
            let Some(slot) = slot.filter(|slot| slot.kind != ClientKind::Bot) else {
                player.slot = None;
                continue;
            };
            let is_full = slot.unread_commands() == ClientSlot::MAX_UNREAD_COMMANDS;
            player.drop_reason.clone_from(&slot.drop_reason);
            player.slot = slot.is_occupied().then_some(client);
            while let Some(command) = self.game.next_command(client) {
                if let ServerCommand::Text(text) = command {
                    player.server_commands.add_command(&text);
                }
            }
            player.server_commands.is_incomplete |= is_full;
        }
    }
}

fn with_pairs(mut userinfo: BString, pairs: &[(String, String)]) -> BString {
    for (key, value) in pairs {
        userinfo = info::with_value(&userinfo, key, value);
    }
    userinfo
}

/// What a line has asked in vain fails that line, and is no error of the server's.
fn unmet_or_failed(error: Error) -> Cause {
    match error {
        Error::BadOption(_) | Error::Command(_) | Error::Full(_) => Cause::Unmet(error.to_string()),
        other => other.into(),
    }
}

pub(super) fn no_state() -> Cause {
    Cause::Unmet("the player has no state that G_LOCATE_GAME_DATA has shown the server".into())
}
