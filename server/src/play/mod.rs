//! A match between scripted players, on simulated time.

mod conventions;
mod delivery;
mod joining;
mod player;
mod plot;
mod report;
mod tally;
mod weapons;

pub use delivery::Delivery;
pub use report::{Progress, Report, Score};

use crate::engine::{self, DEFAULT_SLOTS, Engine, LevelChange};
use crate::family::Family;
use crate::simulation::{FRAME_MILLISECONDS, FRAMES_PER_SECOND, Simulation, client};
use crate::{Error, GameFile, Options, Server, userinfo};
use conventions::Conventions;
use delivery::{Viewer, WATCHED_SLOT};
use player::{Player, Scene};
use qvm_runtime::{Config, Instance};
use qvm_syscalls::abi::PlayerState;
use std::{io, sync::Arc};
use tally::Tally;

/// The level's time must fit in 32 bits of milliseconds, even with a restart in every frame.
pub const MAX_SECONDS: u32 = 200_000;

/// Who plays, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Script {
    /// How many players join, up to 64, or 32 in Jedi Outcast.
    pub players: u32,
    /// The length of the match in simulated seconds, up to 200,000.
    pub seconds: u32,
    /// Decides the game's random numbers and the players'.
    pub seed: u64,
}

/// A match. Its result depends only on the module, its files, the options and the [`Script`].
#[derive(Debug)]
pub struct Match {
    simulation: Simulation,
    script: Script,
    players: Vec<Player>,
    tally: Tally,
    seconds_played: u32,
    has_started: bool,
}

impl Match {
    /// Loads the module and the map, as [`Server::new`] does. NaNs are canonical whatever
    /// `config` says, and the match has no frag or time limit unless the cvars give one.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        script: Script,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let Script {
            players,
            seconds,
            seed,
        } = script;
        let dialect = options.dialect;
        let max_clients = engine::max_clients(dialect);
        at_most(players, max_clients.into(), "players")?;
        at_most(seconds, MAX_SECONDS, "seconds")?;
        let slots = players
            .max(DEFAULT_SLOTS.min(max_clients).into())
            .to_string();
        let defaults = [
            ("sv_maxclients", &*slots),
            ("fraglimit", "0"),
            ("timelimit", "0"),
            ("capturelimit", "0"),
        ];
        let mut options = options.clone();
        if Family::of(dialect) == Family::Tremulous {
            // Nobody can join a team during a warm-up.
            options.cvars.insert(0, ("g_doWarmup".into(), "0".into()));
        }
        options.cvars.splice(
            ..0,
            defaults.map(|(name, value)| (name.into(), value.into())),
        );

        let simulation = Simulation::new(file, &options, config, seed, console)?;
        let instance = simulation.server.instance();
        at_most(
            players,
            instance.state().slots.len() as u32,
            "players with this sv_maxclients",
        )?;
        let module_data = instance.module().program().initialised();
        let conventions = Conventions::of(dialect, module_data);
        Ok(Self {
            tally: Tally::new(players as usize, seconds * FRAMES_PER_SECOND, conventions),
            simulation,
            script,
            players: (0..players)
                .map(|slot| Player::new(seed, slot as usize, conventions))
                .collect(),
            seconds_played: 0,
            has_started: false,
        })
    }

    /// The server, to give it a network before the match.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.simulation.server
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        &self.simulation.server.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.simulation.server.instance
    }

    /// Starts the game, plays it to the end and shuts it down. `progress` hears of each
    /// simulated second. A match can be played once.
    pub fn play(&mut self, progress: impl FnMut(&Progress)) -> Result<Report, Error> {
        self.play_for(None, progress)
    }

    /// As [`play`](Self::play), but any `viewer` gets what player 0 is sent in each frame.
    #[doc(hidden)]
    pub fn play_for<E: From<Error>>(
        &mut self,
        mut viewer: Option<&mut Viewer<'_, E>>,
        mut progress: impl FnMut(&Progress),
    ) -> Result<Report, E> {
        if std::mem::replace(&mut self.has_started, true) {
            return Err(Error::BadOption("this match has already been played".into()).into());
        }
        if viewer.is_some() && self.players.is_empty() {
            return Err(Error::BadOption("a client needs a player to watch".into()).into());
        }
        self.simulation.start_level(false)?;
        for slot in 0..self.players.len() {
            self.join(slot, viewer.is_some() && slot == WATCHED_SLOT)?;
        }
        for second in 1..=self.script.seconds {
            for _ in 0..FRAMES_PER_SECOND {
                let delivery = self.frame()?;
                if let Some((viewer, delivery)) = viewer.as_mut().zip(delivery) {
                    viewer(delivery)?;
                }
            }
            self.seconds_played = second;
            let (seconds, thinks, kills) = (
                self.script.seconds,
                self.simulation.thinks,
                self.tally.kills,
            );
            progress(&Progress {
                second,
                seconds,
                thinks,
                kills,
            });
        }
        let scoreboard = self.scoreboard();
        self.simulation.shut_down()?;
        Ok(Report {
            scoreboard,
            ..self.report_so_far()
        })
    }

    /// How the match stands, for one that [`play`](Self::play) could not finish.
    pub fn report_so_far(&self) -> Report {
        Report {
            state: self.instance().memory_hash(),
            map: self.instance().state().level.name.clone(),
            seconds: self.seconds_played,
            thinks: self.simulation.thinks,
            kills: self.tally.kills,
            scoreboard: self.scoreboard(),
        }
    }

    /// An SVG picture of the latest map from above, with the paths and kills on it so far.
    pub fn plot(&self) -> Result<String, Error> {
        plot::draw(&self.instance().state().level, &self.tally)
    }

    fn engine(&mut self) -> &mut Engine {
        self.simulation.server.instance.state_mut()
    }

    /// Connects a player, whose first packet puts it in the world.
    fn join(&mut self, slot: usize, is_watched: bool) -> Result<(), Error> {
        if self.engine().is_occupied(slot) {
            engine::drop_client(self.instance_mut(), client(slot), b"made room for a player")?;
        }
        let userinfo = self.simulation.usual_userinfo(slot);
        match self.simulation.join(slot, userinfo.into(), is_watched)? {
            None => Ok(()),
            Some(reason) => Err(Error::Refused {
                player: slot,
                reason,
            }),
        }
    }

    /// Plays a frame, and gives what a watched player knew as it began.
    fn frame(&mut self) -> Result<Option<Delivery>, Error> {
        engine::run_queued_commands(self.instance_mut())?;
        if let Some(change) = self.engine().level_change.take() {
            self.change_level(change)?;
        }
        let (states, map) = (self.player_states(), self.engine().level.map.clone());
        let scene = Scene {
            map: &map,
            states: &states,
            time: self.simulation.time,
        };
        let mut delivery = None;
        for slot in 0..self.players.len() {
            if self.is_playing(slot) {
                let unread = &mut self.simulation.server.instance.state_mut().slots[slot].unread;
                for command in unread.drain(..) {
                    self.players[slot].joining.hear(&command);
                }
                let input = self.players[slot].act(&scene);
                if slot == WATCHED_SLOT {
                    delivery = self.delivery(&input);
                }
                self.simulation.send(slot, input.text, &input.commands)?;
            }
        }
        self.simulation.advance(FRAME_MILLISECONDS)?;
        let obituaries = std::mem::take(&mut self.engine().console.obituaries);
        self.tally.note_frame(&states, &obituaries);
        Ok(delivery)
    }

    fn change_level(&mut self, change: LevelChange) -> Result<(), Error> {
        let Some(level) = self.simulation.level_after(&change)? else {
            return Ok(());
        };
        if !Arc::ptr_eq(&level.map, &self.engine().level.map) {
            self.tally.forget_places();
        }
        let players = self.players.len();
        let is_restart = self.simulation.replace_level(&change, level, players)?;
        self.tell_viewer_of_level(is_restart);
        self.simulation.readmit_clients(&change)
    }

    /// Whether a scripted player still has its slot.
    fn is_playing(&self, slot: usize) -> bool {
        let engine = self.instance().state();
        engine.is_occupied(slot) && !engine.slots[slot].is_bot
    }

    fn player_states(&self) -> Vec<Option<PlayerState>> {
        let (data, memory) = (
            self.instance().state().world.game_data(),
            self.instance().memory(),
        );
        let state = |slot| {
            data.filter(|_| self.is_playing(slot))?
                .player(memory, client(slot))
        };
        (0..self.players.len()).map(state).collect()
    }

    fn scoreboard(&self) -> Vec<Score> {
        let slots = &self.instance().state().slots;
        let rows = self
            .player_states()
            .into_iter()
            .zip(&self.tally.records)
            .enumerate();
        let mut scores = Vec::from_iter(rows.map(|(slot, (state, record))| {
            Score {
                client: client(slot),
                name: userinfo::name(slot),
                score: state.as_ref().map_or(0, conventions::score),
                kills: record.kills,
                deaths: record.deaths,
                distance: record.distance as u64,
                dropped: slots[slot]
                    .drop_reason
                    .as_ref()
                    .map(|reason| reason.to_string().escape_debug().to_string()),
            }
        }));
        scores.sort_by_key(|row| std::cmp::Reverse(row.score));
        scores
    }
}

fn at_most(amount: u32, limit: u32, what: &str) -> Result<(), Error> {
    if amount > limit {
        return Err(Error::BadOption(format!(
            "a match has at most {limit} {what}, not {amount}"
        )));
    }
    Ok(())
}
