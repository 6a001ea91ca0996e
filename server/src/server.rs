//! A module whose calls its user makes one by one.

use crate::{Engine, Error, Game, GameFile, Options};
use qvm_console::Command;
use qvm_runtime::traps::Description;
use qvm_runtime::{Config, Instance, NanBranches};
use qvm_syscalls::bindings::{ConsoleSink, GameClock};
use qvm_syscalls::{exports::qagame, services::Network};
use std::io;

/// A qagame module with every trap served and a map loaded, on the real clock.
#[derive(Debug)]
pub struct Server {
    game: Game,
}

impl Server {
    /// Loads the module and the map, but calls nothing. `console` gets the text of trap 0 as it
    /// is, which may hold any bytes, and its error ends the call.
    ///
    /// What `config` has not chosen follows the dialect, but for NaN branches, which follow IEEE.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let config = Self::configure(config, options.dialect);
        let mut game = Game::load(file, options, config, ConsoleSink::new(console))?;
        game.set_clock(GameClock::real());
        game.instance_mut().state_mut().is_called_by_hand = true;
        Ok(Self { game })
    }

    /// Adds the rules that a server follows.
    #[doc(hidden)]
    pub fn configure(config: Config, dialect: Description) -> Config {
        let mut rules = dialect.engine_rules();
        rules.nan_branches = NanBranches::Ieee;
        config.follow(rules)
    }

    /// Calls `vmMain` once, with a command and up to twelve arguments.
    pub fn run(&mut self, command: i32, arguments: &[i32]) -> Result<i32, Error> {
        let is_running = &mut self.game.services_mut().is_running;
        if command == qagame::init(0, 0, false).command() {
            *is_running = true;
        } else if command == qagame::shutdown(false).command() {
            *is_running = false;
        }
        Ok(self.instance_mut().call(command, arguments)?)
    }

    /// Runs console commands, as [`Game::execute`] does. A `map` shuts down a game that has been
    /// started, and starts it on that map.
    pub fn execute(&mut self, commands: &str) -> Result<(), Error> {
        self.game.execute(commands)
    }

    /// Gives Urban Terror's game a line from its auth server, as `vmMain` 13.
    pub fn auth_packet(&mut self, line: &[u8]) -> Result<(), Error> {
        self.game.services_mut().shell.command = Command::parse(line);
        self.run(qagame::authserver_packet().command(), &[])
            .map(drop)
    }

    /// Gives Urban Terror's traps 600 and 601 a network. By default, only numeric addresses
    /// resolve and nothing is sent.
    pub fn set_network(&mut self, network: impl Network + Send + 'static) {
        self.game.set_network(network);
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        self.game.instance()
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        self.game.instance_mut()
    }
}
