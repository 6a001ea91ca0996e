//! A cgame that its embedder drives frame by frame.

use crate::Error;
use crate::engine::{self, ClientEngine, MONO, Phase, Setup};
use bstr::BString;
use qvm_console::CvarTable;
use qvm_runtime::{Config, Instance};
use qvm_server::{GameFile, Options};
use qvm_syscalls::ModuleKind;
use qvm_syscalls::abi::{ClientNumber, Usercmd};
use qvm_syscalls::bindings::{ClientFeed, ConsoleSink, Gamestate, Update, run_queued_commands};
use qvm_syscalls::exports::{ExportCall, cgame};
use qvm_syscalls::services::{Renderer, Served, Sound};
use std::{fmt, io};

/// A cgame module with every trap served, which draws with the renderer `R` and plays sounds
/// with `S`. It is the twin of a [`Game`](qvm_server::Game), and lives on that one's updates.
///
/// ```no_run
/// # use qvm_runtime::traps::{abi::{ClientNumber, Usercmd}, services::{Renderer, Sound}};
/// # fn frame(
/// #     game: &mut qvm_server::Game,
/// #     cgame: &mut qvm_client::Cgame<impl Renderer, impl Sound>,
/// #     me: ClientNumber,
/// #     input: Usercmd,
/// # ) -> Result<(), Box<dyn std::error::Error>> {
/// game.give_usercmd(me, input)?;
/// game.advance(50)?;
/// cgame.receive(game.take_update(me).ok_or("dropped")?)?;
/// cgame.add_usercmd(input);
/// cgame.draw(game.time())?;
/// for command in cgame.take_commands() {
///     game.give_command(me, command)?;
/// }
/// # Ok(())
/// # }
/// ```
pub struct Cgame<R, S> {
    instance: Instance<ClientEngine<R, S>>,
    /// Whether it shows a demo, in which it predicts nothing.
    plays_demo: bool,
    is_running: bool,
    has_run: bool,
}

impl<R: Renderer + 'static, S: Sound + 'static> Cgame<R, S> {
    /// Loads a cgame module, but calls nothing. NaNs are canonical whatever `config` says.
    /// `console` gets the text that the module prints, which may hold any bytes.
    pub fn new(
        file: &GameFile,
        options: &Options,
        config: Config,
        renderer: R,
        sound: S,
        console: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> Result<Self, Error> {
        let traps = engine::traps(ModuleKind::Cgame, options.dialect);
        let setup = Setup::new(ModuleKind::Cgame, file, options).map_err(blame)?;
        let instance = setup.load(traps, config, renderer, sound, ConsoleSink::new(console));
        instance.map(Self::of).map_err(blame)
    }
}

impl<R, S> Cgame<R, S> {
    pub(crate) fn of(instance: Instance<ClientEngine<R, S>>) -> Self {
        Self {
            instance,
            plays_demo: false,
            is_running: false,
            has_run: false,
        }
    }

    /// Takes what the server has sent. With a gamestate, the module is shut down if it was running
    /// and starts on the new level, for which it registers all its models and sounds again.
    pub fn receive(&mut self, mut update: Update) -> Result<(), Error> {
        if let Some(gamestate) = update.gamestate.take() {
            let client = gamestate.client;
            self.connect(gamestate, update.snapshot.server_time)?;
            self.start(client)?;
        }
        self.engine_mut().feed.receive(update);
        Ok(())
    }

    /// Adds the player's latest input, from which the module predicts its movement.
    pub fn add_usercmd(&mut self, usercmd: impl Into<Usercmd>) {
        self.engine_mut().feed.add_usercmd(usercmd.into());
    }

    /// Runs the queued console commands, and has the module draw the world at a time of the
    /// server's. That is smoothest between the last two snapshots.
    pub fn draw(&mut self, time: i32) -> Result<(), Error> {
        if !self.is_running {
            return Err(blame(qvm_server::Error::NotRunning));
        }
        self.engine_mut().begin_frame(time);
        run_queued_commands(&mut engine::guest(&mut self.instance)).map_err(blame)?;
        let draw = cgame::draw_active_frame(time, MONO, self.plays_demo);
        self.call(draw).map(drop).map_err(blame)
    }

    /// Queues console commands, such as `+scores` or `weapnext`, for the next frame.
    pub fn execute(&mut self, commands: impl AsRef<[u8]>) {
        let line = [commands.as_ref(), b"\n"].concat();
        self.engine_mut().shell.buffer.append(line);
    }

    /// Takes the commands that the module or the console has for the server.
    pub fn take_commands(&mut self) -> Vec<BString> {
        self.engine_mut().feed.take_client_commands()
    }

    /// The connection, which has the config strings, and the weapon for the next usercmd.
    pub fn feed(&self) -> &ClientFeed {
        &self.engine().feed
    }

    /// The cvars, to change.
    pub fn cvars_mut(&mut self) -> &mut CvarTable {
        &mut self.engine_mut().shell.cvars
    }

    /// Says whether the updates come from a demo, so that there is no input to predict from.
    pub fn set_demo_playback(&mut self, plays_demo: bool) {
        self.plays_demo = plays_demo;
    }

    /// Ends the level, if there is one.
    pub fn shut_down(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.is_running) {
            self.call(cgame::shutdown()).map_err(blame)?;
            self.engine_mut().assets.close_all();
        }
        Ok(())
    }

    /// Its renderer, sound system, cvars and files.
    pub fn engine(&self) -> &ClientEngine<R, S> {
        self.instance.state()
    }

    /// The same, to change.
    pub fn engine_mut(&mut self) -> &mut ClientEngine<R, S> {
        self.instance.state_mut()
    }

    /// The instance, to read its memory or fuel.
    pub fn instance(&self) -> &Instance<ClientEngine<R, S>> {
        &self.instance
    }

    /// The instance, to give it fuel, a timeout, an observer or a recording.
    pub fn instance_mut(&mut self) -> &mut Instance<ClientEngine<R, S>> {
        &mut self.instance
    }

    /// Leaves the last level, and takes the gamestate of the next.
    pub(crate) fn connect(&mut self, gamestate: Gamestate, time: i32) -> Result<(), Error> {
        self.shut_down()?;
        if std::mem::take(&mut self.has_run) {
            self.instance.reset();
        }
        self.engine_mut().connect(gamestate, time).map_err(blame)
    }

    pub(crate) fn start(&mut self, client: ClientNumber) -> Result<(), Error> {
        self.has_run = true;
        // A feed numbers its snapshots and commands from 1.
        self.call(cgame::init(0, 0, client)).map_err(blame)?;
        self.engine_mut().phase = Phase::Playing;
        self.is_running = true;
        Ok(())
    }

    fn call(&mut self, call: ExportCall) -> Served<i32> {
        engine::call(&mut self.instance, call)
    }
}

impl<R, S> fmt::Debug for Cgame<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cgame").field(&self.instance).finish()
    }
}

fn blame(cause: impl Into<qvm_server::Error>) -> Error {
    Error::of(ModuleKind::Cgame)(cause)
}
