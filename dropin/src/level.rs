//! One life of the game, from the engine's first command to `GAME_SHUTDOWN`.

use crate::bridge::{Command, Port, Turn};
use crate::engine::{Ended, Engine, is_ended};
use crate::forward::{self, Host};
use crate::game_data;
use crate::module::{Loaded, MODULE_PATH};
use crate::recorder::Recorder;
use crate::settings::Settings;
use qvm_runtime::{CallError, Instance};
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The console command that prints the drop-in's state.
const STATUS_COMMAND: &CStr = c"qvm";

struct Level {
    engine: Engine,
    instance: Instance<Host>,
    recorder: Option<Recorder>,
    settings: Settings,
    is_quake3e: bool,
    /// The engine's calls so far, other than those from inside a trap.
    calls: u64,
}

impl Level {
    fn start(engine: Engine) -> Result<Self, CallError> {
        game_data::locate_stand_in(engine)?;
        let settings = Settings::read(engine)?;
        let loaded = Loaded::read(engine, settings.code)?;
        let backend = loaded.module.backend();
        let origin = if loaded.is_reused {
            "already loaded"
        } else {
            "loaded"
        };
        engine.print(&format!(
            "{MODULE_PATH} {origin}, backend {backend}, version {VERSION}"
        ))?;
        engine.print(&settings.summary)?;

        let max_clients = engine.integer_cvar(c"sv_maxclients")?;
        let is_quake3e = engine.integer_cvar(c"//trap_GetValue")? != 0;
        let host = Host::new(engine, max_clients.try_into().unwrap_or(0), loaded.symbols);
        let table = forward::table(settings.dialect, is_quake3e);
        let mut instance = Instance::new(&loaded.module, &table, host).map_err(CallError::host)?;
        instance.state_mut().ledger.tames_players = settings.tames_players == Some(true);
        if let Err(error) = instance.set_timeout(settings.timeout) {
            engine.warn(&format!("qvm_timeout: {error}; using 0"))?;
        }
        let recorder = match &settings.record {
            Some(stem) => Recorder::start(engine, stem, &mut instance)?,
            None => None,
        };
        Ok(Self {
            engine,
            instance,
            recorder,
            settings,
            is_quake3e,
            calls: 0,
        })
    }

    fn run(&mut self, command: Command) -> Result<isize, CallError> {
        if command.is_from_console() && self.engine.is_command(STATUS_COMMAND)? {
            self.print_status()?;
            return Ok(1);
        }
        self.calls += 1;
        let result = forward::run(&mut self.instance, command)?;
        if let Some(recorder) = &self.recorder {
            recorder.flush()?;
        }
        if command.is_init() {
            self.protect_if_needed()?;
        }
        Ok(result)
    }

    /// Quake3e tames players for OSP's bytecode, but not for a native module.
    fn protect_if_needed(&mut self) -> Result<(), Ended> {
        if !self.is_quake3e || !self.engine.cvar(c"gamename")?.eq_ignore_ascii_case("osp") {
            return Ok(());
        }
        if self.settings.tames_players == Some(false) {
            return self.engine.warn("with qvm_tamePlayers 0, nothing protects OSP from long names or from ';' in commands");
        }
        self.instance.state_mut().ledger.tames_players = true;
        self.engine
            .print("players' names and commands are tamed for OSP; see qvm_tamePlayers")
    }

    fn print_status(&self) -> Result<(), Ended> {
        let module = self.instance.module();
        let (backend, program) = (module.backend(), module.program());
        let (functions, instructions) = (program.functions().len(), program.nodes().len());
        let (compiled, calls) = (module.compiled_functions(), self.calls);
        let print = |line: &str| self.engine.print(line);
        print(&format!(
            "{MODULE_PATH}, backend {backend}, version {VERSION}"
        ))?;
        print(&format!(
            "{instructions} instructions, {compiled} of {functions} functions compiled, {calls} calls in this level"
        ))?;
        print(&self.settings.summary)
    }

    fn finish(mut self) -> Result<(), CallError> {
        self.recorder
            .map_or(Ok(()), |recorder| recorder.finish(&mut self.instance))
    }
}

/// Makes a panic an error like any other. The panic hook has already written its message.
fn contained<T>(work: impl FnOnce() -> Result<T, CallError>) -> Result<T, CallError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(CallError::host("internal error; see standard error")))
}

/// Serves the engine until it shuts the game down. Guest memory lasts until then even after a
/// fault, as the engine sends its clients a last snapshot.
pub(crate) fn serve(port: Port, mut turn: Turn) {
    let engine = Engine(port);
    let mut level = None;
    let mut has_failed = false;
    loop {
        let command = match turn {
            Turn::Calls(command) if !has_failed || command.is_shutdown() => command,
            Turn::Calls(_) | Turn::Returns(_) => {
                turn = port.answer(0);
                continue;
            }
            Turn::Left => break,
        };
        let result = contained(|| match &mut level {
            None if command.is_shutdown() => Ok(0),
            None => level.insert(Level::start(engine)?).run(command),
            Some(level) => level.run(command),
        });
        let host = level.as_ref().map(|level| level.instance.state());
        let has_ended = host.is_some_and(|host| host.ended);
        let describe =
            |error: CallError| host.map_or(error.to_string(), |host| host.describe(&error));
        turn = match result {
            Ok(_) if command.is_shutdown() => break,
            Ok(answer) => port.answer(answer),
            Err(error) if is_ended(&error) => break,
            // The engine is on its error path, and a second error would be fatal.
            Err(error) if has_failed || has_ended => {
                let _ = engine.print(&describe(error));
                break;
            }
            Err(error) => {
                has_failed = true;
                engine.raise(&describe(error))
            }
        };
    }
    if let Err(error) = contained(|| level.map_or(Ok(()), Level::finish)) {
        let _ = engine.print(&error.to_string());
    }
}
