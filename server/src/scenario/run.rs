//! Runs a scenario's steps in turn.

use super::error::{Cause, Failure};
use super::expectation::judge;
use super::file::Scenario;
use super::parser::MAX_SECONDS;
use super::stage::{Console, Stage};
use super::statement::{Action, Expectation, NumberedStatement, Statement};
use crate::{Engine, Error, FRAMES_PER_SECOND, Game, GameFile, Options};
use qvm_runtime::{Config, Instance};
use std::{io, ops::Range};

pub(super) const DEFAULT_SEED: u64 = 1;

/// These stand for the statement of a failure that is no line's own.
const STARTING: &str = "(as the level starts, before this line)";
const ENDING: &str = "(as the game shuts down, after this line)";

/// One run of a scenario, on simulated time. Its result depends only on the scenario, the module,
/// its files and the options.
#[derive(Debug)]
pub struct Run<'s> {
    steps: &'s [NumberedStatement],
    stage: Stage,
    seed: u64,
    has_started: bool,
    /// Those of all `wait until` so far.
    frames_awaited: u32,
}

impl<'s> Run<'s> {
    /// Loads the module and the map, as [`Game::new`] does. A map or a cvar
    /// in `options` takes the place of the one that the scenario starts with.
    pub fn new(
        scenario: &'s Scenario,
        file: &GameFile,
        options: &Options,
        config: Config,
        mut console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Failure> {
        scenario.check(options.dialect).map_err(|mistake| Failure {
            line: mistake.line.unwrap_or_default(),
            statement: "(before anything runs)".into(),
            cause: Cause::Unmet(mistake.message),
        })?;
        let printed = Console::default();
        let copy = printed.clone();
        let print = move |text: &[u8]| {
            copy.transcript().print(text);
            console(text)
        };
        let plan = &scenario.plan;
        let own_map = plan.map.as_ref().filter(|_| options.map.is_none());
        let blame = |error| match (&error, own_map) {
            (Error::NoMap { .. } | Error::BadMap { .. }, Some(map)) => Failure {
                line: map.line,
                statement: format!("map {}", map.name),
                cause: error.into(),
            },
            _ => failure(&plan.steps[0], STARTING, error),
        };
        let (options, seed) = (scenario.options(options), plan.seed.unwrap_or(DEFAULT_SEED));
        let config = match plan.fuel {
            Some(_) => config.fuel(true),
            None => config,
        };
        let game = Game::without_saves(file, &options, config, print).map_err(blame)?;
        let mut stage = Stage::new(game, printed, &plan.players);
        stage.fuel = plan.fuel;
        Ok(Self {
            steps: &plan.steps,
            stage,
            seed,
            has_started: false,
            frames_awaited: 0,
        })
    }

    /// The game, to set it up before the run or to look at it afterwards.
    pub fn game_mut(&mut self) -> &mut Game {
        &mut self.stage.game
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording, or to look at it.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        self.stage.game.instance_mut()
    }

    /// Gives the names of the module's globals, and where each lies, for `expect global`.
    pub fn set_globals(&mut self, globals: impl IntoIterator<Item = (String, Range<usize>)>) {
        self.stage.globals = globals.into_iter().collect();
    }

    /// Starts the level, takes the steps up to the first that fails, and shuts the game down if
    /// none does. A run can be played once.
    pub fn play(&mut self) -> Result<(), Failure> {
        self.play_with(|_line| ())
    }

    /// The same, but `ended` hears the line of each step that is over, even if it has failed. The
    /// level's start counts as line 0, and the shutdown as a part of the last step.
    pub fn play_with(&mut self, mut ended: impl FnMut(usize)) -> Result<(), Failure> {
        // A scenario without steps is not opened.
        let (first, last) = (&self.steps[0], &self.steps[self.steps.len() - 1]);
        let started = if std::mem::replace(&mut self.has_started, true) {
            Err(Error::BadOption("this run has already been played".into()))
        } else {
            self.stage.game.start(self.seed)
        };
        ended(0);
        started.map_err(|error| failure(first, STARTING, error))?;

        let mut since = "the start".to_string();
        let mut follows_expectation = false;
        for step in self.steps {
            if follows_expectation && !matches!(step.statement, Statement::Expect(_)) {
                self.stage.forget_output();
                since = format!("line {}", step.line);
            }
            let outcome = match &step.statement {
                Statement::Expect(expectation) => judge(expectation, &self.stage, &since),
                Statement::Act(action) => self.stage.perform(action),
                Statement::Await {
                    expectation,
                    frames,
                } => self.wait_until(expectation, *frames, &since),
            };
            ended(step.line);
            outcome.map_err(|cause| failure(step, &step.text, cause))?;
            follows_expectation = !matches!(step.statement, Statement::Act(_));
        }

        let shut_down = self.stage.game.shut_down();
        ended(last.line);
        shut_down.map_err(|error| failure(last, ENDING, error))
    }

    fn wait_until(
        &mut self,
        expectation: &Expectation,
        frames: u32,
        since: &str,
    ) -> Result<(), Cause> {
        let mut waited = 0;
        loop {
            let Err(Cause::Unmet(found)) = judge(expectation, &self.stage, since) else {
                return Ok(());
            };
            if waited == frames || self.frames_awaited == MAX_SECONDS * FRAMES_PER_SECOND {
                let seconds = f64::from(waited) / f64::from(FRAMES_PER_SECOND);
                return Err(Cause::Unmet(format!("after {seconds} s, {found}")));
            }
            self.stage.perform(&Action::Wait { frames: 1 })?;
            waited += 1;
            self.frames_awaited += 1;
        }
    }
}

fn failure(step: &NumberedStatement, statement: &str, cause: impl Into<Cause>) -> Failure {
    Failure {
        line: step.line,
        statement: statement.into(),
        cause: cause.into(),
    }
}
