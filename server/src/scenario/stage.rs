//! The server and the players that a scenario acts on.

use super::controls::Controls;
use super::error::{Cause, shown};
use super::statement::{Action, PlayerAction, PlayerId, Welcome};
use super::transcript::Transcript;
use crate::engine::{self, MAX_INFO_BYTES, MAX_WATCHED_COMMANDS, cvars::Flags};
use crate::simulation::{FRAME_MILLISECONDS, Simulation, client};
use crate::userinfo;
use bstr::BString;
use qvm_syscalls::abi::{PlayerState, Vec3};
use qvm_syscalls::exports::qagame;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the module has printed. The server holds a copy, to print to.
#[derive(Clone, Debug, Default)]
pub(super) struct Console(Arc<Mutex<Transcript>>);

impl Console {
    pub fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default)]
pub(super) struct Player {
    pub name: String,
    /// None unless it is connected.
    pub slot: Option<usize>,
    drop_reason: Option<BString>,
    controls: Controls,
    pub server_commands: Transcript,
}

impl Player {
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
    pub simulation: Simulation,
    pub console: Console,
    players: Vec<Player>,
}

impl Stage {
    pub fn new(simulation: Simulation, console: Console, names: &[String]) -> Self {
        let player = |name: &String| Player {
            name: name.clone(),
            ..Player::default()
        };
        Self {
            simulation,
            console,
            players: names.iter().map(player).collect(),
        }
    }

    pub fn player(&self, PlayerId(index): PlayerId) -> &Player {
        &self.players[index]
    }

    /// The slot of a player that must be connected.
    pub fn slot(&self, player: PlayerId) -> Result<usize, Cause> {
        let player = self.player(player);
        player.slot.ok_or_else(|| Cause::Unmet(player.absence()))
    }

    /// A `playerState_t`, in the dialect's layout.
    pub fn state(&self, slot: usize) -> Result<&[u8], Cause> {
        let instance = self.simulation.instance();
        let data = instance.state().world.game_data();
        data.and_then(|data| data.player_bytes(instance.memory(), client(slot)))
            .ok_or_else(no_state)
    }

    pub fn forget_output(&mut self) {
        *self.console.transcript() = Transcript::default();
        for player in &mut self.players {
            player.server_commands = Transcript::default();
        }
    }

    pub fn perform(&mut self, action: &Action) -> Result<(), Cause> {
        match action {
            Action::Set { cvar, value } => {
                let cvars = &mut self.simulation.engine().cvars;
                cvars.request(cvar.as_bytes(), value.as_bytes(), Flags::NONE)?;
            }
            Action::Console(command) => {
                // A command of the game's own may be waiting to change the level.
                self.run_commands()?;
                self.simulation
                    .engine()
                    .commands
                    .append(format!("{command}\n").as_bytes());
                self.run_commands()?;
            }
            Action::Wait { frames } => (0..*frames).try_for_each(|_| self.frame())?,
            Action::Connect {
                player,
                userinfo,
                welcome,
            } => self.connect(*player, userinfo, welcome)?,
            Action::Player(player, action) => self.perform_as(*player, action)?,
        }
        self.hear_server();
        Ok(())
    }

    fn perform_as(&mut self, player: PlayerId, action: &PlayerAction) -> Result<(), Cause> {
        let slot = self.slot(player)?;
        let (simulation, controls) = (&mut self.simulation, &mut self.players[player.0].controls);
        match action {
            PlayerAction::Userinfo(pairs) => {
                let info = &mut simulation.engine().slots[slot].userinfo;
                *info = changed_userinfo(info.clone(), pairs)?;
                simulation.call(qagame::client_userinfo_changed(client(slot)))?;
            }
            PlayerAction::Disconnect => {
                engine::drop_client(simulation.instance_mut(), client(slot), b"disconnected")?;
            }
            PlayerAction::Command(text) => simulation.send(slot, Some(text), &[])?,
            PlayerAction::Hold(held) => held.iter().for_each(|&it| controls.hold(it)),
            PlayerAction::Release(held) => held.iter().for_each(|&it| controls.release(it)),
            PlayerAction::ReleaseAll => controls.release_all(),
            PlayerAction::Weapon(weapon) => controls.weapon = Some(*weapon),
            PlayerAction::Aim(angles) => controls.aim = Some(*angles),
            PlayerAction::Place(origin) => self.place(slot, *origin).ok_or_else(no_state)?,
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
        let engine = self.simulation.engine();
        let count = engine.slots.len();
        let free = (0..count).find(|&slot| !engine.is_occupied(slot));
        let slot = free.ok_or_else(|| {
            Cause::Unmet(format!("all {count} slots are taken: set sv_maxclients"))
        })?;
        let info = changed_userinfo(self.simulation.usual_userinfo(slot).into(), pairs)?;
        let refusal = self.simulation.join(slot, info, true)?;

        let joined = &mut self.players[player.0];
        joined.slot = Some(slot);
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
    fn place(&mut self, slot: usize, origin: Vec3) -> Option<()> {
        let instance = self.simulation.instance_mut();
        let data = instance.state().world.game_data()?;
        let layout = data.description().layout_of::<PlayerState>();
        let start = data.player_address(instance.memory(), client(slot))?.0 as usize;
        let range = start..start + layout.size();
        let mut memory = instance.memory_mut();
        let state = &mut memory.all_for_writing(&range)[range];
        for (axis, coordinate) in origin.into_iter().enumerate() {
            layout.field("origin")?.set_float(state, axis, coordinate)?;
            layout.field("velocity")?.set_float(state, axis, 0.0)?;
        }
        Some(())
    }

    fn run_commands(&mut self) -> Result<(), Cause> {
        let simulation = &mut self.simulation;
        engine::run_queued_commands(simulation.instance_mut())?;
        if let Some(change) = simulation.engine().level_change.take()
            && let Some(level) = simulation.level_after(&change)?
        {
            simulation.replace_level(&change, level, 0)?;
            simulation.readmit_clients(&change)?;
        }
        self.hear_server();
        Ok(())
    }

    fn frame(&mut self) -> Result<(), Cause> {
        self.run_commands()?;
        let time = self.simulation.time + FRAME_MILLISECONDS;
        let dialect = self.simulation.engine().dialect;
        for index in 0..self.players.len() {
            let Some(slot) = self.players[index].slot else {
                continue;
            };
            let state = self.state(slot).map(|bytes| dialect.decode(bytes));
            let command = self.players[index]
                .controls
                .usercmd(&state.unwrap_or_default(), time);
            self.simulation.send(slot, None, &[command])?;
        }
        self.simulation.advance(FRAME_MILLISECONDS)?;
        self.hear_server();
        Ok(())
    }

    /// Takes each player's server commands, and notes who has been dropped.
    fn hear_server(&mut self) {
        let engine = self.simulation.engine();
        for player in &mut self.players {
            let Some(slot) = player.slot else { continue };
            // A new level may have fewer slots, and a bot may have taken this one.
            let Some(held) = engine.slots.get_mut(slot).filter(|held| !held.is_bot) else {
                player.slot = None;
                continue;
            };
            let commands = held.watched.replace(Vec::new()).unwrap_or_default();
            commands
                .iter()
                .for_each(|command| player.server_commands.add_command(command));
            player.server_commands.is_incomplete |= commands.len() == MAX_WATCHED_COMMANDS;
            player.drop_reason.clone_from(&held.drop_reason);
            player.slot = engine.is_occupied(slot).then_some(slot);
        }
    }
}

fn changed_userinfo(mut info: BString, pairs: &[(String, String)]) -> Result<BString, Cause> {
    for (key, value) in pairs {
        info = userinfo::with_value(&info, key, value);
    }
    match info.len() {
        ..=MAX_INFO_BYTES => Ok(info),
        length => Err(Cause::Unmet(format!(
            "the userinfo would have {length} bytes; the limit is {MAX_INFO_BYTES}"
        ))),
    }
}

pub(super) fn no_state() -> Cause {
    Cause::Unmet("the player has no state that G_LOCATE_GAME_DATA has shown the server".into())
}
