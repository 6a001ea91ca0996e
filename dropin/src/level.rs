//! One life of a module, from the engine's first command to its shutdown.

use crate::bridge::{Command, Port, Turn};
use crate::engine::{Ended, Engine, Request, is_ended};
use crate::forward::{self, Host};
use crate::launch::Launch;
use crate::make::{self, TRAP_LIMIT};
use crate::module::{Loaded, module_path};
use crate::recorder::{self, Recorder};
use crate::rescue::Listed;
use crate::settings::Settings;
use crate::{dialect, game_data};
use qvm_runtime::traps::forward::{Ledger, Restarts};
use qvm_runtime::{CallError, FLIGHT_BYTES, Instance, StockVm, traps::ModuleKind};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The console command that prints the drop-in's state or, with `save`, saves its last minutes.
const CONSOLE_COMMAND: &str = "qvm";

struct Level {
    /// It comes first, so that it is dropped before the instance.
    listed: Listed,
    engine: Engine,
    instance: Box<Instance<Host>>,
    recorder: Option<Recorder>,
    settings: Settings,
    make: StockVm,
    /// The engine's calls so far, other than those from inside a trap.
    calls: u64,
}

impl Level {
    #[cold]
    fn start(mut engine: Engine) -> Result<Self, CallError> {
        let launch = Launch::read();
        let dialect = dialect::read(engine, &launch);
        match &dialect {
            Ok(dialect) => engine.dialect = *dialect,
            Err(error) if is_ended(error) => return Err(Ended.into()),
            // The engine needs its arrays even to report this.
            Err(_) => {}
        }
        let mut max_clients = 0;
        if engine.kind == ModuleKind::Qagame {
            game_data::locate_empty_arrays(engine)?;
            max_clients = engine.integer_cvar(c"sv_maxclients")?;
        }
        dialect?;
        refuse_second_kind(engine.kind)?;
        let make = make::detect(engine)?;
        let settings = Settings::read(engine, &launch, make)?;
        let loaded = Loaded::read(engine, &settings.code)?;
        let backend = loaded.module.backend();
        let origin = if loaded.is_reused {
            "already loaded"
        } else {
            "loaded"
        };
        let path = module_path(engine);
        engine.print(&format!(
            "{path} {origin}, backend {backend}, version {VERSION}"
        ))?;
        engine.print(&settings.summary)?;

        let max_clients = max_clients.try_into().unwrap_or(0);
        let mut ledger = Ledger::new(max_clients, qvm_filesystem::may_name_code);
        ledger.tames_players = settings.tames_players == Some(true);
        ledger.private_cvars = make::private_cvars(engine, make)?;
        if Request::RUN_COMMAND.is_as_in_quake3(&engine.catalog()) {
            ledger.restarts = Some(Restarts::default());
        }
        let host = Host::new(engine, ledger, loaded.module.clone());
        let table = forward::table(&host, make);
        let instance = Instance::new(&loaded.module, &table, host).map_err(CallError::host)?;
        let mut instance = Box::new(instance);
        if let Err(error) = instance.set_timeout(settings.timeout) {
            engine.warn(&format!("qvm_timeout: {error}; using 0"))?;
        }
        let recorder = match &settings.record {
            Some(wanted) => Recorder::start(engine, wanted, &mut instance)?,
            None => None,
        };
        if settings.flight.is_some() {
            let started = instance.start_flight_recorder(FLIGHT_BYTES);
            started.map_err(CallError::host)?;
        }
        Ok(Self {
            // SAFETY: The instance is boxed, and the level drops it later.
            listed: unsafe { Listed::new(&mut instance, make, &settings) },
            engine,
            instance,
            recorder,
            settings,
            make,
            calls: 0,
        })
    }

    #[inline(always)]
    fn run(&mut self, command: Command) -> Result<isize, CallError> {
        let known = self.instance.state().known;
        if known.from_console == Some(command.number) && self.is_addressed()? {
            self.serve_operator()?;
            return Ok(1);
        }
        self.calls += 1;
        let result = self.call(command);
        if result.is_err() {
            // The call's own error matters more.
            let _ = self.save_flight();
        }
        let result = result?;
        if let Some(recorder) = &self.recorder {
            recorder.flush()?;
        }
        if let Some(recorder) = self.recorder.take_if(|_| self.instance.is_recording_full()) {
            recorder.finish(&mut self.instance)?;
        }
        if let Some(restarts) = &mut self.instance.state_mut().ledger.restarts {
            for line in restarts.finish_call() {
                self.engine.insert_command(line)?;
            }
        }
        if known.starts_game == Some(command.number) {
            self.protect_if_needed()?;
        }
        Ok(result)
    }

    #[inline(always)]
    fn call(&mut self, command: Command) -> Result<isize, CallError> {
        if self.make.limits_traps {
            // The engine counts the traps that reach it, and these count the two kinds that do not.
            self.instance
                .set_fuel(TRAP_LIMIT)
                .map_err(CallError::host)?;
            self.instance.state_mut().ledger.answers_left = TRAP_LIMIT;
        }
        forward::run(&mut *self.instance, command)
    }

    /// Passes on a shutdown that came during one of the drop-in's own traps.
    #[cold]
    fn catch_up(&mut self) -> Result<isize, CallError> {
        let last = self.engine.port.last_command();
        match last.filter(|command| command.is_shutdown(self.engine.kind)) {
            Some(shutdown) if !self.instance.state().ended => self.call(shutdown),
            _ => Ok(0),
        }
    }

    /// Quake3e tames players for OSP's bytecode, but not for a native module.
    #[cold]
    fn protect_if_needed(&mut self) -> Result<(), Ended> {
        if !self.make.is_quake3e || !self.engine.cvar(c"gamename")?.eq_ignore_ascii_case("osp") {
            return Ok(());
        }
        if self.settings.tames_players == Some(false) {
            return self.engine.warn("with qvm_tamePlayers 0, nothing protects OSP from long names or from ';' in commands");
        }
        self.instance.state_mut().ledger.tames_players = true;
        self.engine
            .print("players' names and commands are tamed for OSP; see qvm_tamePlayers")
    }

    /// The engine offers a command to each module in turn, so a second word may name another.
    #[cold]
    fn is_addressed(&self) -> Result<bool, Ended> {
        let name = self.engine.command_word(0)?;
        if !name.eq_ignore_ascii_case(CONSOLE_COMMAND) {
            return Ok(false);
        }
        let named = self.engine.command_word(1)?.parse::<ModuleKind>().ok();
        Ok(named.is_none_or(|kind| kind == self.engine.kind))
    }

    #[cold]
    fn serve_operator(&mut self) -> Result<(), Ended> {
        let words = [self.engine.command_word(1)?, self.engine.command_word(2)?];
        if !words.iter().any(|word| word.eq_ignore_ascii_case("save")) {
            return self.print_status();
        }
        if self.settings.flight.is_none() {
            let advice = "put +set qvm_flightRecorder NAME on the engine's command line";
            return self
                .engine
                .warn(&format!("there is nothing to save: {advice}"));
        }
        self.save_flight()
    }

    #[cold]
    fn save_flight(&mut self) -> Result<(), Ended> {
        match &self.settings.flight {
            Some(wanted) => recorder::save_flight(self.engine, wanted, &mut self.instance),
            None => Ok(()),
        }
    }

    #[cold]
    fn print_status(&self) -> Result<(), Ended> {
        let path = module_path(self.engine);
        let module = self.instance.module();
        let (backend, program) = (module.backend(), module.program());
        let (functions, instructions) = (program.functions().len(), program.nodes().len());
        let (compiled, calls) = (module.compiled_functions(), self.calls);
        let print = |line: &str| self.engine.print(line);
        print(&format!("{path}, backend {backend}, version {VERSION}"))?;
        print(&format!(
            "{instructions} instructions, {compiled} of {functions} functions compiled, {calls} calls in this level"
        ))?;
        print(&self.settings.summary)
    }

    #[cold]
    fn finish(mut self) -> Result<(), CallError> {
        drop(self.listed);
        let finish = |recorder: Recorder| recorder.finish(&mut self.instance);
        let recorded = self.recorder.map_or(Ok(()), finish);
        // An engine may exit after any level, and runs no destructor. An error costs only time.
        let _ = self.instance.module().save_code();
        recorded
    }
}

/// Links to one file are one library with one `vmMain`, which cannot tell whose call it has.
fn refuse_second_kind(kind: ModuleKind) -> Result<(), CallError> {
    thread_local!(static FIRST: Cell<Option<ModuleKind>> = const { Cell::new(None) });
    let first = FIRST.get().unwrap_or(kind);
    FIRST.set(Some(first));
    if kind == first {
        return Ok(());
    }
    Err(CallError::host(format!(
        "the libraries for {first} and {kind} are links to one file; make each a copy"
    )))
}

/// Makes a panic an error like any other. The panic hook has already written its message.
fn contained<T>(work: impl FnOnce() -> Result<T, CallError>) -> Result<T, CallError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(CallError::host("internal error; see standard error")))
}

/// Serves the engine until it shuts the game down. Guest memory lasts until then even after a
/// fault, as the engine sends its clients a last snapshot.
pub(crate) fn serve(port: Port, mut turn: Turn) {
    if port.has_left() {
        return;
    }
    let engine = Engine::meet(port);
    let kind = engine.kind;
    let mut level = None;
    let mut has_failed = false;
    loop {
        let command = match turn {
            Turn::Calls(command) if !has_failed || command.is_shutdown(kind) => command,
            Turn::Calls(_) | Turn::Returns(_) => {
                turn = port.answer(0);
                continue;
            }
            Turn::Left => break,
        };
        let result = contained(|| match &mut level {
            None if command.is_shutdown(kind) => Ok(0),
            None => level.insert(Level::start(engine)?).run(command),
            Some(level) => level.run(command),
        });
        if let (Err(error), Some(level)) = (&result, &mut level)
            && is_ended(error)
            && !command.is_shutdown(kind)
        {
            if let Err(error) = contained(|| level.catch_up()) {
                let _ = engine.print(&level.instance.state().describe(&error));
            }
            break;
        }
        let host = level.as_ref().map(|level| level.instance.state());
        let has_ended = host.is_some_and(|host| host.ended);
        let describe =
            |error: CallError| host.map_or(error.to_string(), |host| host.describe(&error));
        turn = match result {
            Ok(_) if command.is_shutdown(kind) => break,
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
