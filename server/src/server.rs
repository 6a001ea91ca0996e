//! A module with its engine.

use crate::engine::{self, Clock, Engine};
use crate::{Error, GameFile, Options};
use qvm_runtime::traps::Description;
use qvm_runtime::{Config, Instance, Module, NanBranches};
use qvm_syscalls::{exports::qagame, services::Network};
use std::io;

/// A qagame module with every trap served and a map loaded, on the real clock.
#[derive(Debug)]
pub struct Server {
    pub(crate) instance: Instance<Engine>,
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
        let dialect = options.dialect;
        let traps = engine::traps(dialect);
        let config = Self::configure(config, dialect).builtins(traps.builtins());
        let module = Module::with_config(file.bytes(), &config)?;
        let engine = Engine::new(file, options, Clock::real(), Box::new(console))?;
        Ok(Self {
            instance: Instance::new(&module, &traps, engine)?,
        })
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
        Ok(self.instance.call(command, arguments)?)
    }

    /// Adds console commands to those that the module has queued, and runs them.
    pub fn execute(&mut self, commands: &str) -> Result<(), Error> {
        self.instance
            .state_mut()
            .commands
            .append(commands.as_bytes());
        self.instance.state_mut().commands.append(b"\n");
        Ok(engine::run_queued_commands(&mut self.instance)?)
    }

    /// Gives Urban Terror's game a line from its auth server, as `vmMain` 13.
    pub fn auth_packet(&mut self, line: &[u8]) -> Result<(), Error> {
        self.instance.state_mut().commands.begin(line);
        self.run(qagame::authserver_packet().command(), &[])
            .map(drop)
    }

    /// Gives Urban Terror's traps 600 and 601 a network. By default, only numeric addresses
    /// resolve and nothing is sent.
    pub fn set_network(&mut self, network: impl Network + Send + 'static) {
        self.instance.state_mut().network = Box::new(network);
    }

    /// The instance, to read its memory, fuel or [`Engine`].
    pub fn instance(&self) -> &Instance<Engine> {
        &self.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.instance
    }
}
