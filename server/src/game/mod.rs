//! A game that its embedder drives frame by frame.

mod clients;
mod console;
mod levels;
mod rollback;
mod views;

pub use rollback::SavedGame;

use crate::demo::Recorder;
use crate::engine::{self, Engine, LevelChange, Services};
use crate::{Description, Error, GameFile, Options};
use qvm_runtime::{Config, Instance, Module};
use qvm_syscalls::Guest;
use qvm_syscalls::bindings::{ConsoleSink, GameClock};
use qvm_syscalls::exports::{ExportCall, qagame};
use qvm_syscalls::services::Network;
use std::io;
use sync_wrapper::SyncWrapper;

/// Past this time, which takes 21 days, the level is loaded again with a clock at 0.
const MAX_TIME: i32 = 0x7000_0000;

/// A qagame module with every trap served: all of a server but its network and its pace.
///
/// Given the same calls, it has the same state on every run, backend and CPU. Any method that
/// calls the module can fail with its fault, after which the game can be read, restored or shut
/// down.
///
/// ```no_run
/// use qvm_runtime::{Config, traps::abi::Usercmd};
/// use qvm_server::{Game, GameFile, Options};
///
/// let file = GameFile::open("qagame.qvm")?;
/// let mut game = Game::new(&file, &Options::default(), Config::new(), |_text| Ok(()))?;
/// game.start(1)?;
/// let ann = game.connect(r"\name\Ann")?;
/// let server_time = game.time() + 50;
/// game.give_usercmd(ann, Usercmd { server_time, forwardmove: 127, ..Usercmd::default() })?;
/// game.advance(50)?;
/// println!("{:?}", game.player(ann).map(|player| player.origin));
/// # Ok::<(), qvm_server::Error>(())
/// ```
#[derive(Debug)]
pub struct Game {
    instance: Instance<Engine>,
    pub(crate) recorder: Option<Box<Recorder>>,
}

impl Game {
    /// Loads the module and the map, but calls nothing. `console` gets what the module and the
    /// server print, which may hold any bytes, and its error ends the call.
    ///
    /// What `config` has not chosen follows the dialect. NaNs are canonical whatever it says.
    /// A game that is never [saved](Self::save) runs a little faster with `rollback(false)`.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        Self::without_saves(file, options, config.prefer_rollback(), console)
    }

    /// The same, but saves are cheap only if `config` says so.
    pub(crate) fn without_saves(
        file: &GameFile,
        options: &Options,
        config: Config,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let config = config.follow(options.dialect.engine_rules());
        Self::load(
            file,
            options,
            config.canonical_nans(true),
            ConsoleSink::new(console),
        )
    }

    pub(crate) fn load(
        file: &GameFile,
        options: &Options,
        config: Config,
        console: ConsoleSink,
    ) -> Result<Self, Error> {
        let traps = engine::traps(options.dialect);
        let module = Module::with_config(file.bytes(), &config.builtins(traps.builtins()))?;
        let engine = Engine::new(file, options, console)?;
        let instance = Instance::new(&module, &traps, engine)?;
        Ok(Self {
            instance,
            recorder: None,
        })
    }

    /// Starts the first level, and lets it settle for 400 ms. `seed` decides the random numbers of
    /// this level and of all later ones.
    ///
    /// Commands that have been queued run first, as a server's config does, and may choose the map.
    pub fn start(&mut self, seed: u64) -> Result<(), Error> {
        if self.services().wire.server_id != 0 {
            return Err(Error::BadOption("the game has already been started".into()));
        }
        self.services_mut().random = oorandom::Rand32::new(seed);
        self.run_commands()?;
        if self.services().is_running {
            return Ok(());
        }
        let max_clients = engine::max_clients(self.dialect());
        self.services_mut().apply_settings(max_clients)?;
        self.start_level(false)
    }

    /// Runs the queued console commands, with any change of level that they ask for, and then one
    /// frame of so many milliseconds. The engines' frames have 50.
    pub fn advance(&mut self, milliseconds: u16) -> Result<(), Error> {
        self.require_running()?;
        let services = self.services_mut();
        if services
            .restart_time
            .is_some_and(|due| due <= services.time)
        {
            services.level_change.get_or_insert(LevelChange::Restart);
        }
        self.run_commands()?;
        if self.time() > MAX_TIME {
            self.rewind_time()?;
        }
        self.run_frame(milliseconds)
    }

    /// Ends the level, so that the game saves what it keeps. It does nothing a second time.
    pub fn shut_down(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.services_mut().is_running) {
            return Ok(());
        }
        self.call(qagame::authserver_shutdown())?;
        self.call(qagame::shutdown(false))?;
        self.services_mut().assets.close_all();
        Ok(())
    }

    /// The level's time in milliseconds: that of the last frame. A new level goes on from it.
    pub fn time(&self) -> i32 {
        self.services().time
    }

    /// The map's name. The module may have chosen it, so escape it to show it.
    pub fn map_name(&self) -> &str {
        &self.services().level.name
    }

    /// Whether the console has been told to `quit`.
    pub fn wants_to_quit(&self) -> bool {
        self.services().wants_to_quit
    }

    /// The dialect that it speaks.
    pub fn dialect(&self) -> Description {
        self.engine().dialect
    }

    /// Its cvars, client slots, config strings, world and files.
    pub fn engine(&self) -> &Engine {
        self.instance.state()
    }

    /// Replaces the simulated clock that the module reads, as with [`GameClock::real`].
    pub fn set_clock(&mut self, clock: GameClock) {
        self.services_mut().clock = clock;
    }

    /// Gives Urban Terror's traps 600 and 601 a network. By default, only numeric addresses
    /// resolve and nothing is sent.
    pub fn set_network(&mut self, network: impl Network + Send + 'static) {
        self.instance.state_mut().network = SyncWrapper::new(Box::new(network));
    }

    /// The instance, to read its memory or fuel.
    pub fn instance(&self) -> &Instance<Engine> {
        &self.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<Engine> {
        &mut self.instance
    }

    pub(crate) fn run_frame(&mut self, milliseconds: u16) -> Result<(), Error> {
        self.run_unseen_frame(milliseconds)?;
        self.record_frame()
    }

    fn run_unseen_frame(&mut self, milliseconds: u16) -> Result<(), Error> {
        let services = self.services_mut();
        let time = services.time.saturating_add(milliseconds.into());
        services.time = time;
        services.clock.advance_to(time);
        if services.shell.cvars.integer("bot_enable") != 0 {
            self.call(qagame::bot_start_frame(time))?;
        }
        self.call(qagame::run_frame(time))?;
        Ok(self.services_mut().publish()?)
    }

    pub(crate) fn services(&self) -> &Services {
        &self.engine().services
    }

    pub(crate) fn services_mut(&mut self) -> &mut Services {
        &mut self.instance.state_mut().services
    }

    fn guest(&mut self) -> impl Guest<Engine> {
        let catalog = self.engine().catalog;
        self.instance.as_guest(catalog)
    }

    /// Gives a command, unless the dialect lacks it.
    pub(crate) fn call(&mut self, call: ExportCall) -> Result<i32, Error> {
        let outcome = self.guest().call(call);
        let engine = self.instance.state_mut();
        engine.services.assets.print_messages(&mut engine.console)?;
        Ok(outcome?)
    }

    fn require_running(&self) -> Result<(), Error> {
        if !self.services().is_running {
            return Err(Error::NotRunning);
        }
        Ok(())
    }
}
