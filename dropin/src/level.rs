//! One life of the game, from the engine's first command to `GAME_SHUTDOWN`.

use crate::bridge::{Command, Port, Turn};
use crate::engine::{Ended, Engine, FileMode};
use crate::forward::{self, Host};
use crate::game_data;
use crate::recorder::Recorder;
use crate::settings::{CodeSettings, Settings};
use qvm_runtime::{CallError, Instance, Module};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

const MODULE_PATH: &str = "vm/qagame.qvm";
/// The largest module file that is read.
const MAX_FILE_BYTES: usize = 256 << 20;

struct Level {
    instance: Instance<Host>,
    recorder: Option<Recorder>,
}

impl Level {
    fn start(engine: Engine) -> Result<Self, CallError> {
        game_data::locate_stand_in(engine)?;
        let settings = Settings::read(engine)?;
        let (module, is_reused) = load(&read_module(engine)?, settings.code)?;
        let (version, backend) = (env!("CARGO_PKG_VERSION"), module.backend());
        let origin = if is_reused {
            "already loaded"
        } else {
            "loaded"
        };
        engine.print(&format!(
            "{MODULE_PATH} {origin}, backend {backend}, version {version}"
        ))?;

        let max_clients = engine
            .integer_cvar(c"sv_maxclients")?
            .try_into()
            .unwrap_or(0);
        let is_quake3e = engine.integer_cvar(c"//trap_GetValue")? != 0;
        let host = Host::new(engine, max_clients);
        let table = forward::table(settings.dialect, is_quake3e);
        let mut instance = Instance::new(&module, &table, host).map_err(CallError::host)?;
        instance
            .set_timeout(settings.timeout)
            .map_err(CallError::host)?;
        let recorder = settings
            .record
            .map(|stem| Recorder::start(engine, &stem, &mut instance));
        Ok(Self {
            instance,
            recorder: recorder.transpose()?,
        })
    }

    fn run(&mut self, command: Command) -> Result<isize, CallError> {
        let result = forward::run(&mut self.instance, command)?;
        self.recorder.as_ref().map_or(Ok(()), Recorder::flush)?;
        Ok(result)
    }

    fn finish(mut self) -> Result<(), CallError> {
        self.recorder
            .map_or(Ok(()), |recorder| recorder.finish(&mut self.instance))
    }
}

fn read_module(engine: Engine) -> Result<Vec<u8>, CallError> {
    let Some((file, length)) = engine.open(MODULE_PATH, FileMode::Read)? else {
        return Err(CallError::host(format!(
            "the engine finds no {MODULE_PATH}"
        )));
    };
    if length > MAX_FILE_BYTES {
        engine.close(file)?;
        return Err(CallError::host(format!(
            "{MODULE_PATH} is over {MAX_FILE_BYTES} bytes"
        )));
    }
    let mut bytes = vec![0; length];
    engine.read(file, &mut bytes)?;
    engine.close(file)?;
    Ok(bytes)
}

/// Gives the last level's module, with its compiled code, if nothing has changed. Says if it did.
fn load(file: &[u8], settings: CodeSettings) -> Result<(Module, bool), CallError> {
    static LAST: Mutex<Option<(Module, CodeSettings)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(module, loaded_with)| *loaded_with != settings || module.file() != file);
    if let Some((module, _)) = &*last {
        return Ok((module.clone(), true));
    }
    let module = Module::with_config(file, &settings.config())
        .map_err(|error| CallError::host(format!("{MODULE_PATH}: {error}")))?;
    *last = Some((module.clone(), settings));
    Ok((module, false))
}

/// Makes a panic an error like any other. The panic hook has already written its message.
fn contained<T>(work: impl FnOnce() -> Result<T, CallError>) -> Result<T, CallError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(CallError::host("internal error; see standard error")))
}

fn is_ended(error: &CallError) -> bool {
    matches!(error, CallError::Host(error) if error.downcast_ref::<Ended>().is_some())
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
        let has_ended = level
            .as_ref()
            .is_some_and(|level| level.instance.state().ended);
        turn = match result {
            Ok(_) if command.is_shutdown() => break,
            Ok(answer) => port.answer(answer),
            Err(error) if is_ended(&error) => break,
            // The engine is on its error path, and a second error would be fatal.
            Err(error) if has_failed || has_ended => {
                let _ = engine.print(&format!("{error:#}"));
                break;
            }
            Err(error) => {
                has_failed = true;
                engine.raise(&format!("{error:#}"))
            }
        };
    }
    if let Err(error) = contained(|| level.map_or(Ok(()), Level::finish)) {
        let _ = engine.print(&error.to_string());
    }
}
