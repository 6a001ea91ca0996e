//! Takes steps that are made up as it goes.

use super::error::Cause;
use super::file::Scenario;
use super::parser::Parser;
use super::run::DEFAULT_SEED;
use super::stage::{Console, Player, Stage};
use super::statement::{Action, Statement};
use crate::{Error, Game, GameFile, Options, SavedGame};
use qvm_runtime::Config;

/// A game that takes a scenario's steps one line at a time, and can go back. A scenario of the
/// lines that it has taken does just the same. What the game prints is not kept.
#[derive(Debug)]
pub struct Rehearsal(Stage);

/// What a [`Rehearsal`] can go back to.
#[derive(Clone, Debug)]
pub struct Moment {
    game: SavedGame,
    players: Vec<Player>,
}

impl Rehearsal {
    /// Loads the module and the map, but calls nothing.
    pub fn new(file: &GameFile, options: &Options, config: Config) -> Result<Self, Error> {
        let game = Game::new(file, options, config, |_text| Ok(()))?;
        Ok(Self(Stage::new(game, Console::default(), &[])))
    }

    /// The game, to set it up or to look at it.
    pub fn game_mut(&mut self) -> &mut Game {
        &mut self.0.game
    }

    /// Starts the level, as a scenario with no `seed` does.
    pub fn start(&mut self) -> Result<(), Error> {
        self.0.game.start(DEFAULT_SEED)
    }

    /// Does as a scenario's `fuel`, from now on. The module must consume fuel.
    pub fn limit_fuel(&mut self, fuel: u64) {
        self.0.fuel = Some(fuel);
    }

    /// Takes a step, and says whether it did. Nothing happens for a line that is no step, or whose
    /// player is not there to take it. A `set` is a step, as it is after a scenario's first.
    pub fn take(&mut self, line: &str) -> Result<bool, Cause> {
        let stage = &mut self.0;
        let mut parser = Parser::default();
        parser.plan.players = stage.players.iter().map(|it| it.name.clone()).collect();
        if parser.read_line(1, line).is_err() {
            return Ok(false);
        }
        let mut plan = parser.plan;
        let action = match (plan.steps.pop().map(|it| it.statement), plan.cvars.pop()) {
            (Some(Statement::Act(action)), _) => action,
            (_, Some((cvar, value))) => Action::Set { cvar, value },
            _ => return Ok(false),
        };
        let newcomers = &plan.players[stage.players.len()..];
        let newcomers = newcomers.iter().map(|name| Player::named(name));
        stage.players.extend(newcomers);
        let is_possible = match &action {
            Action::Connect { player, .. } => stage.player(*player).slot.is_none(),
            Action::Player(player, _) => stage.player(*player).slot.is_some(),
            _ => true,
        };
        if is_possible {
            stage.perform(&action)?;
            stage.forget_output();
        }
        Ok(is_possible)
    }

    /// Saves the game and its players.
    pub fn save(&mut self) -> Moment {
        Moment {
            game: self.0.game.save(),
            players: self.0.players.clone(),
        }
    }

    /// Goes to any moment of this rehearsal.
    pub fn restore(&mut self, moment: &Moment) -> Result<(), Error> {
        self.0.players.clone_from(&moment.players);
        self.0.game.restore(&moment.game)
    }
}

impl Scenario {
    /// The cvars that it sets before the level starts, as names and values.
    pub fn first_cvars(&self) -> &[(String, String)] {
        &self.plan.cvars
    }

    /// Its steps without its expectations, as lines for a [`Rehearsal`].
    pub fn actions(&self) -> impl Iterator<Item = &str> {
        let steps = self.plan.steps.iter();
        let actions = steps.filter(|step| matches!(step.statement, Statement::Act(_)));
        actions.map(|step| step.text.as_str())
    }
}
