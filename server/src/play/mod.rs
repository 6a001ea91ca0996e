//! A match between scripted players, on simulated time.

mod conventions;
#[doc(hidden)]
mod delivery;
mod joining;
mod player;
mod plot;
mod report;
mod tally;
mod weapons;

pub use delivery::Delivery;
pub use report::{Progress, Report, Score};

use crate::engine::{self, Clock, DEFAULT_SLOTS, Engine, LevelChange};
use crate::family::Family;
use crate::level::Level;
use crate::{Error, GameFile, Options, Server};
use bstr::ByteSlice;
use conventions::Conventions;
use delivery::{Viewer, WATCHED_SLOT};
use oorandom::Rand32;
use player::{FRAME_MILLISECONDS, FRAMES_PER_SECOND, Player, Scene};
use qvm_runtime::{Address, CallError, Config, Instance};
use qvm_syscalls::Guest;
use qvm_syscalls::abi::{ClientNumber, PlayerState};
use qvm_syscalls::exports::{ExportCall, qagame};
use qvm_usercmd::{ClientState, Event, ReliableCommand};
use std::io;
use tally::Tally;

/// A level runs some long frames before anyone joins, so that its entities settle.
const SETTLING_FRAMES: [i32; 4] = [100; 4];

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
    server: Server,
    script: Script,
    random: Rand32,
    /// What the players' packets must agree with.
    wire: qvm_usercmd::Level,
    /// The level's time in milliseconds.
    time: i32,
    players: Vec<Player>,
    tally: Tally,
    thinks: u64,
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
        let dialect = options.described();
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

        let mut server = Server::new(file, &options, config.canonical_nans(true), console)?;
        let engine = server.instance.state_mut();
        at_most(
            players,
            engine.slots.len() as u32,
            "players with this sv_maxclients",
        )?;
        engine.clock = Clock::simulated();
        let module_data = server.instance.module().program().initialised();
        let conventions = Conventions::of(dialect, module_data);
        Ok(Self {
            tally: Tally::new(players as usize, seconds * FRAMES_PER_SECOND, conventions),
            server,
            script,
            random: Rand32::new(seed),
            wire: qvm_usercmd::Level::default(),
            time: 0,
            players: (0..players)
                .map(|slot| Player::new(seed, slot as usize, conventions))
                .collect(),
            thinks: 0,
            seconds_played: 0,
            has_started: false,
        })
    }

    /// The server, to give it a network before the match.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.server
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        &self.server.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.server.instance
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
        self.start_level(false)?;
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
            let (seconds, thinks, kills) = (self.script.seconds, self.thinks, self.tally.kills);
            progress(&Progress {
                second,
                seconds,
                thinks,
                kills,
            });
        }
        let scoreboard = self.scoreboard();
        self.call(qagame::authserver_shutdown())?;
        self.call(qagame::shutdown(false))?;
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
            thinks: self.thinks,
            kills: self.tally.kills,
            scoreboard: self.scoreboard(),
        }
    }

    /// An SVG picture of the latest map from above, with the paths and kills on it so far.
    pub fn plot(&self) -> Result<String, Error> {
        plot::draw(&self.instance().state().level, &self.tally)
    }

    fn engine(&mut self) -> &mut Engine {
        self.server.instance.state_mut()
    }

    /// Gives a command, unless the dialect lacks it.
    fn call(&mut self, call: ExportCall) -> Result<i32, Error> {
        Ok(Guest::call(self.instance_mut(), call)?)
    }

    fn start_level(&mut self, is_restart: bool) -> Result<(), Error> {
        self.wire.server_id += 1;
        if !is_restart {
            self.wire.first_server_id = self.wire.server_id;
            self.wire.checksum_feed = self.random.rand_i32();
        }
        let id = self.wire.server_id.to_string();
        self.engine().cvars.assign(b"sv_serverid", id.as_bytes())?;
        let seed = self.random.rand_i32() & i32::MAX;
        self.call(qagame::init(self.time, seed, is_restart))?;
        SETTLING_FRAMES
            .into_iter()
            .try_for_each(|length| self.advance(length))?;
        if !is_restart {
            self.engine().map_started()?;
        }
        Ok(())
    }

    fn advance(&mut self, milliseconds: i32) -> Result<(), Error> {
        self.time += milliseconds;
        let time = self.time;
        self.engine().clock.advance_to(time);
        if self.engine().cvars.number(b"bot_enable") != 0 {
            self.call(qagame::bot_start_frame(time))?;
        }
        self.call(qagame::run_frame(time)).map(drop)
    }

    /// Asks the game to admit a client, and gives its reason if it will not.
    fn connect(&mut self, slot: usize, first_time: bool) -> Result<Option<String>, Error> {
        let is_bot = self.engine().slots[slot].is_bot;
        let refusal = self.call(qagame::client_connect(client(slot), first_time, is_bot))?;
        if refusal == 0 {
            return Ok(None);
        }
        let memory = self.instance().memory();
        let reason = memory.string_range(Address(refusal.cast_unsigned()), 1023);
        Ok(Some(
            memory.all()[reason.map_err(CallError::from)?]
                .as_bstr()
                .to_string(),
        ))
    }

    /// Connects a player, whose first packet puts it in the world.
    fn join(&mut self, slot: usize, is_watched: bool) -> Result<(), Error> {
        if self.engine().is_occupied(slot) {
            engine::drop_client(self.instance_mut(), client(slot), b"made room for a player")?;
        }
        self.engine().occupy(slot, ClientState::Primed, false);
        let module_data = self.instance().module().program().initialised();
        let userinfo = self.players[slot].joining.userinfo(module_data);
        self.engine().slots[slot].userinfo = userinfo.into();
        self.engine().slots[slot].watched = is_watched.then(Vec::new);
        if let Some(reason) = self.connect(slot, true)? {
            return Err(Error::Refused {
                player: slot,
                reason,
            });
        }
        let first = qvm_usercmd::Usercmd {
            server_time: self.time,
            ..Default::default()
        };
        self.send(slot, None, &[first])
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
            time: self.time,
        };
        let mut delivery = None;
        for slot in 0..self.players.len() {
            if self.is_playing(slot) {
                let unread = &mut self.server.instance.state_mut().slots[slot].unread;
                for command in unread.drain(..) {
                    self.players[slot].joining.hear(&command);
                }
                let input = self.players[slot].act(&scene);
                if slot == WATCHED_SLOT {
                    delivery = self.delivery(&input);
                }
                self.send(slot, input.text, &input.commands)?;
            }
        }
        self.advance(FRAME_MILLISECONDS)?;
        let obituaries = std::mem::take(&mut self.engine().console.obituaries);
        self.tally.note_frame(&states, &obituaries);
        Ok(delivery)
    }

    /// Encodes a player's packet, and delivers it as if it had come from the network.
    fn send(
        &mut self,
        slot: usize,
        text: Option<&str>,
        commands: &[qvm_usercmd::Usercmd],
    ) -> Result<(), Error> {
        let wire = self.wire;
        let channel = &self.engine().channels[slot];
        let sequence = channel.last_reliable_command + 1;
        let text = text.map(|text| ReliableCommand {
            sequence,
            text: text.into(),
        });
        let packet = channel.compose_with_text(&wire, text.as_slice(), commands);
        let mut delivery = packet
            .and_then(|packet| channel.receive(&wire, &packet))
            .map_err(CallError::host)?;
        while let Some(event) = delivery.step(&mut self.engine().channels[slot]) {
            let call = match event {
                Event::Command(text) => {
                    self.engine().commands.begin(text.as_bytes());
                    qagame::client_command(client(slot))
                }
                Event::Begin => qagame::client_begin(client(slot)),
                Event::Think => {
                    self.thinks += 1;
                    qagame::client_think(client(slot))
                }
                Event::Drop(_) => qagame::client_disconnect(client(slot)),
                _ => continue,
            };
            self.call(call)?;
        }
        Ok(())
    }

    fn change_level(&mut self, change: LevelChange) -> Result<(), Error> {
        let engine = self.engine();
        let level = match &change {
            LevelChange::Map { name, .. } if !name.eq_ignore_ascii_case(&engine.level.name) => {
                match Level::named(name, &mut engine.assets.files, engine.dialect) {
                    // The engines play on if they have no such map.
                    Err(
                        Error::NoMap { .. } | Error::Files(qvm_filesystem::Error::Refused { .. }),
                    ) => return Ok(()),
                    found => found.inspect(|_| self.tally.forget_places())?,
                }
            }
            _ => engine.level.clone(),
        };
        let is_restart = self.engine().prepare_change(&change)?;
        self.call(qagame::shutdown(is_restart))?;
        self.instance_mut().reset();
        let players = self.players.len();
        self.engine().begin_level(level, is_restart, players)?;
        self.start_level(is_restart)?;
        self.tell_viewer_of_level(is_restart);
        for slot in 0..self.engine().slots.len() {
            if self.engine().is_occupied(slot) {
                match self.connect(slot, false)? {
                    None => drop(self.call(qagame::client_begin(client(slot)))?),
                    Some(reason) => {
                        engine::drop_client(self.instance_mut(), client(slot), reason.as_bytes())?
                    }
                }
            }
        }
        Ok(self.engine().finish_change(&change)?)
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
                name: joining::name(slot),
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

fn client(slot: usize) -> ClientNumber {
    ClientNumber(slot as i32)
}

fn at_most(amount: u32, limit: u32, what: &str) -> Result<(), Error> {
    if amount > limit {
        return Err(Error::BadOption(format!(
            "a match has at most {limit} {what}, not {amount}"
        )));
    }
    Ok(())
}
