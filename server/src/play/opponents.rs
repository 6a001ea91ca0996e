//! The scripted players of one game.

use super::conventions::Conventions;
use super::player::{Input, Player, Scene};
use crate::{Error, FRAME_MILLISECONDS, Game};
use qvm_syscalls::abi::{ClientNumber, PlayerState};
use qvm_syscalls::bindings::{ClientKind, ServerCommand};

/// Scripted players, in the first slots of a game.
#[derive(Debug)]
pub(crate) struct Opponents {
    players: Vec<Player>,
    pub(super) conventions: Conventions,
    /// The calls of `vmMain` 7 for them.
    pub thinks: u64,
}

impl Opponents {
    pub fn new(game: &Game, count: usize, seed: u64) -> Result<Self, Error> {
        let slots = game.engine().slots().count();
        if count > slots {
            return Err(Error::BadOption(format!(
                "a match has at most {slots} players with this sv_maxclients, not {count}"
            )));
        }
        let module_data = game.instance().module().program().initialised();
        let conventions = Conventions::of(game.dialect(), module_data);
        let players = (0..count).map(|slot| Player::new(seed, slot, conventions));
        Ok(Self {
            players: players.collect(),
            conventions,
            thinks: 0,
        })
    }

    pub fn clients(&self) -> impl Iterator<Item = ClientNumber> + use<> {
        (0..self.players.len() as i32).map(ClientNumber)
    }

    /// They join as real players do, each in a frame of its own. Some games would else put them
    /// all on one spot.
    pub fn join(&self, game: &mut Game) -> Result<(), Error> {
        for client in self.clients() {
            game.join(client, &game.usual_userinfo(client))?;
            game.run_frame(FRAME_MILLISECONDS as u16)?;
        }
        Ok(())
    }

    /// The state of each slot's player, up to the last that has one. Bots have none here.
    pub fn states(&self, game: &Game) -> Vec<Option<PlayerState>> {
        let players = game.engine().slots().iter().map(|(client, slot)| {
            let is_player = slot.kind != ClientKind::Bot;
            is_player.then(|| game.player(client)).flatten()
        });
        let mut states = Vec::from_iter(players);
        let used = states
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        states.resize(used.max(self.players.len()), None);
        states
    }

    /// Whether a scripted player still has its slot.
    pub fn is_playing(game: &Game, client: ClientNumber) -> bool {
        let slot = game.engine().slots().get(client);
        slot.is_some_and(|slot| slot.is_occupied() && slot.kind == ClientKind::Local)
    }

    pub fn hear(&mut self, client: ClientNumber, command: &ServerCommand) {
        if let ServerCommand::Text(text) = command {
            self.players[client.0 as usize].joining.hear(text);
        }
    }

    /// Has each read its commands and give its input for the next 50 ms, and returns the first's.
    pub fn act(
        &mut self,
        game: &mut Game,
        states: &[Option<PlayerState>],
    ) -> Result<Option<Input>, Error> {
        let map = game.services().level.map.clone();
        let scene = Scene {
            map: &map,
            states,
            time: game.time(),
        };
        let mut first_input = None;
        for client in self.clients() {
            if !Self::is_playing(game, client) {
                continue;
            }
            while let Some(command) = game.next_command(client) {
                self.hear(client, &command);
            }
            let input = self.players[client.0 as usize].act(&scene);
            if let Some(text) = input.text {
                game.give_command(client, text)?;
            }
            for usercmd in input.commands {
                self.thinks += u64::from(game.give_usercmd(client, usercmd)?);
            }
            if client.0 == 0 {
                first_input = Some(input);
            }
        }
        Ok(first_input)
    }
}
