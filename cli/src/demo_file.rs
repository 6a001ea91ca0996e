//! The file of `--write-demo`.

use crate::files::{Format, OutputFile, Outputs};
use crate::options::DemoOptions;
use crate::output;
use crate::session::Session;
use anyhow::Result;
use qvm_server::Game;

/// A demo that a run is to write, if it is.
pub struct DemoFile<'a> {
    file: Option<OutputFile>,
    player: Option<&'a str>,
}

impl<'a> DemoFile<'a> {
    pub fn claim(options: &'a DemoOptions, outputs: &mut Outputs) -> Result<Self> {
        let path = options.write_demo.as_deref();
        Ok(Self {
            file: outputs.claim_if_given("--write-demo", path, Format::Demo)?,
            player: options.demo_player.as_deref(),
        })
    }

    pub fn start(&mut self, game: &mut Game, session: &Session<'_>) -> Result<()> {
        let Some(file) = &mut self.file else {
            return Ok(());
        };
        game.can_record_demo()
            .map_err(|error| session.explain(error))?;
        Ok(game.record_demo(file.stream()?, self.player)?)
    }

    /// Closes the demo, whatever the run's `outcome`: that of a failure is the most useful.
    pub fn finish<T>(&mut self, game: &mut Game, outcome: Result<T>) -> Result<T> {
        match (outcome, self.close(game)) {
            (Ok(value), closed) => closed.map(|()| value),
            (Err(error), closed) => {
                closed.unwrap_or_else(output::error);
                Err(error)
            }
        }
    }

    fn close(&mut self, game: &mut Game) -> Result<()> {
        let Some(mut file) = self.file.take() else {
            return Ok(());
        };
        let snapshots = game.finish_demo().map_err(|error| file.failed(error))?;
        if snapshots == 0 {
            output::warn("the demo is empty, as its player was in the world for no frame");
            // An earlier demo is better than that.
            return Ok(());
        }
        if game
            .engine()
            .files()
            .probe(format!("maps/{}.bsp", game.map_name()))
            <= 0
        {
            output::warn("a stock client cannot play the demo without its map: give --map");
        }
        file.finish()
    }
}
