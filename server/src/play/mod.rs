//! A match between scripted players, on simulated time.

mod conventions;
mod joining;
mod obituaries;
mod opponents;
mod player;
mod plot;
mod report;
mod tally;
mod weapons;

pub(crate) use conventions::score;
pub(crate) use opponents::Opponents;
pub use report::{Progress, Report, Score};

use crate::engine::{self, DEFAULT_SLOTS, Engine};
use crate::{
    Error, FRAME_MILLISECONDS, FRAMES_PER_SECOND, Family, Game, GameFile, Options, userinfo,
};
use obituaries::Obituaries;
use qvm_runtime::{Config, Instance};
use qvm_syscalls::abi::{ClientNumber, Usercmd};
use qvm_syscalls::bindings::Update;
use std::{io, sync::Arc};
use tally::Tally;

const WATCHED: ClientNumber = ClientNumber(0);

/// Gets what player 0 knows as each frame of a match begins, and its input for that frame.
pub type Watcher<'a, E> = dyn FnMut(Update, [Usercmd; 2]) -> Result<(), E> + 'a;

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

impl Script {
    /// The level's time must fit in 32 bits of milliseconds, even with a restart in every frame.
    pub const MAX_SECONDS: u32 = 200_000;
}

/// A match. Its result depends only on the module, its files, the options and the [`Script`].
#[derive(Debug)]
pub struct Match {
    game: Game,
    script: Script,
    opponents: Opponents,
    obituaries: Obituaries,
    tally: Tally,
    seconds_played: u32,
    has_started: bool,
}

impl Match {
    /// Loads the module and the map, as [`Game::new`] does.
    /// The match has no frag or time limit unless the cvars give one.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        script: Script,
        mut console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let Script {
            players,
            seconds,
            seed,
        } = script;
        let dialect = options.dialect;
        let max_clients = engine::max_clients(dialect);
        at_most(players, max_clients.into(), "players")?;
        at_most(seconds, Script::MAX_SECONDS, "seconds")?;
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

        let obituaries = Obituaries::default();
        let reader = obituaries.clone();
        let print = move |text: &[u8]| {
            reader.note(text);
            console(text)
        };
        let game = Game::without_saves(file, &options, config, print)?;
        let opponents = Opponents::new(&game, players as usize, seed)?;
        let frames = seconds * FRAMES_PER_SECOND;
        Ok(Self {
            tally: Tally::new(players as usize, frames, opponents.conventions),
            game,
            script,
            opponents,
            obituaries,
            seconds_played: 0,
            has_started: false,
        })
    }

    /// The game, to set it up before the match.
    pub fn game_mut(&mut self) -> &mut Game {
        &mut self.game
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        self.game.instance()
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        self.game.instance_mut()
    }

    /// Starts the game, plays it to the end and shuts it down. `progress` hears of each
    /// simulated second. A match can be played once.
    pub fn play(&mut self, progress: impl FnMut(&Progress)) -> Result<Report, Error> {
        self.play_watched(None, progress)
    }

    /// As [`play`](Self::play), with a watcher, which changes nothing in the match.
    pub fn play_watched<E: From<Error>>(
        &mut self,
        mut watcher: Option<&mut Watcher<'_, E>>,
        mut progress: impl FnMut(&Progress),
    ) -> Result<Report, E> {
        if std::mem::replace(&mut self.has_started, true) {
            return Err(Error::BadOption("this match has already been played".into()).into());
        }
        if watcher.is_some() && self.script.players == 0 {
            return Err(Error::BadOption("a client needs a player to watch".into()).into());
        }
        self.game.start(self.script.seed)?;
        self.opponents.join(&mut self.game)?;
        for second in 1..=self.script.seconds {
            for _ in 0..FRAMES_PER_SECOND {
                self.frame(watcher.as_deref_mut())?;
            }
            self.seconds_played = second;
            progress(&Progress {
                second,
                seconds: self.script.seconds,
                thinks: self.opponents.thinks,
                kills: self.tally.kills,
            });
        }
        let scoreboard = self.scoreboard();
        self.game.shut_down()?;
        Ok(Report {
            scoreboard,
            ..self.report_so_far()
        })
    }

    /// How the match stands, for one that [`play`](Self::play) could not finish.
    pub fn report_so_far(&self) -> Report {
        Report {
            state: self.instance().memory_hash(),
            map: self.game.map_name().into(),
            seconds: self.seconds_played,
            thinks: self.opponents.thinks,
            kills: self.tally.kills,
            scoreboard: self.scoreboard(),
        }
    }

    /// An SVG picture of the latest map from above, with the paths and kills on it so far.
    pub fn plot(&self) -> Result<String, Error> {
        plot::draw(&self.game.services().level, &self.tally)
    }

    fn frame<E: From<Error>>(&mut self, watcher: Option<&mut Watcher<'_, E>>) -> Result<(), E> {
        let is_watched = watcher.is_some() && Opponents::is_playing(&self.game, WATCHED);
        let update = is_watched.then(|| self.game.take_update(WATCHED)).flatten();
        for command in update.iter().flat_map(|update| &update.commands) {
            self.opponents.hear(WATCHED, command);
        }
        let map = self.game.services().level.map.clone();
        let states = self.opponents.states(&self.game);
        let input = self.opponents.act(&mut self.game, &states)?;
        self.game.advance(FRAME_MILLISECONDS as u16)?;
        self.tally.note_frame(&states, &self.obituaries.take());
        if !Arc::ptr_eq(&map, &self.game.services().level.map) {
            self.tally.forget_places();
        }
        if let (Some(watcher), Some(update), Some(input)) = (watcher, update, input) {
            watcher(update, input.commands.map(Usercmd::from))?;
        }
        Ok(())
    }

    fn scoreboard(&self) -> Vec<Score> {
        let states = self.opponents.states(&self.game);
        let rows = self
            .opponents
            .clients()
            .zip(states)
            .zip(&self.tally.records);
        let mut scores = Vec::from_iter(rows.map(|((client, state), record)| {
            let slot = self.game.engine().slots().get(client);
            let drop_reason = slot.and_then(|slot| slot.drop_reason.as_ref());
            Score {
                client,
                name: userinfo::name(client.0 as usize),
                score: state.as_ref().map_or(0, conventions::score),
                kills: record.kills,
                deaths: record.deaths,
                distance: record.distance as u64,
                dropped: drop_reason.map(|reason| reason.to_string().escape_debug().to_string()),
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
