//! Sets up a run's limits, trace, profile and recording, and closes them afterwards.

use crate::detection::Detection;
use crate::editor;
use crate::failure::{Failure, Usage};
use crate::input::{self, Input};
use crate::instruments::Instruments;
use crate::options::{Execution, Watching};
use crate::output::{self, OutputFile, Piped};
use crate::stop::{self, Reason};
use anyhow::{Result, ensure};
use qvm_runtime::traps::{Catalog, Description, ModuleKind};
use qvm_runtime::{
    Backend, Config, Instance, InstanceError, InterruptHandle, Module, Observer, Replay, Sampler,
};
use qvm_tools::{Profile, Profiler, Symbols, Tracer, TrapFilter};
use std::{collections::BTreeSet, fmt, io, path::Path, thread};

const PROFILE_ROWS: usize = 15;
const STAND_INS_NAMED: usize = 3;

/// An instance or a replay.
pub trait Watched {
    fn module(&self) -> &Module;
    fn observe(&mut self, observer: impl Observer + 'static);
    fn sampler(&self) -> Sampler;
    fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError>;
}

macro_rules! watched {
    ($($type:ty $(where $state:ident)?),*) => {$(
        impl$(<$state>)? Watched for $type {
            fn module(&self) -> &Module {
                self.module()
            }
            fn observe(&mut self, observer: impl Observer + 'static) {
                self.observe(observer);
            }
            fn sampler(&self) -> Sampler {
                self.sampler()
            }
            fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
                self.interrupt_handle()
            }
        }
    )*};
}
watched!(Instance<S> where S, Replay<io::BufReader<std::fs::File>>);

/// The timeout, trace, profile and instruments of a run or a replay.
pub struct Watch<'a> {
    options: &'a Watching,
    subject: &'a Path,
    pub symbols: Symbols,
    /// Its module is only stopped with the others, and is not traced or profiled.
    is_bystander: bool,
    flame_graph: Option<OutputFile>,
    profiler: Option<(Profiler, Catalog)>,
    instruments: Instruments,
}

impl<'a> Watch<'a> {
    pub fn new(options: &'a Watching, subject: &'a Path, symbols: Symbols) -> Result<Self> {
        let flame_graph = options
            .profile
            .as_ref()
            .map(|path| OutputFile::new(path, subject));
        Ok(Self {
            is_bystander: false,
            flame_graph: flame_graph.transpose()?,
            instruments: Instruments::new(options, subject)?,
            ..Self::bystander(options, subject, symbols)
        })
    }

    fn bystander(options: &'a Watching, subject: &'a Path, symbols: Symbols) -> Self {
        Self {
            options,
            subject,
            symbols,
            is_bystander: true,
            flame_graph: None,
            profiler: None,
            instruments: Instruments::default(),
        }
    }

    fn is_stepping(&self) -> bool {
        self.instruments.are_stepping() || editor::debugger().is_some()
    }

    /// Refuses a backend whose instructions cannot be watched, if they are to be.
    pub fn admit(&self, backend: Option<Backend>) -> Result<()> {
        let is_compiled = matches!(backend, Some(Backend::Jit | Backend::Lockstep));
        let complaint = match editor::debugger() {
            Some(_) => "the debugger interprets the module, and cannot watch the JIT",
            None => "--sanitize and --coverage interpret the module, and cannot watch the JIT",
        };
        ensure!(!is_compiled || !self.is_stepping(), Usage(complaint.into()));
        Ok(())
    }

    /// Turns on only what the options need, as each costs speed.
    pub fn configure(&self, config: Config) -> Config {
        let Watching {
            compilation,
            generation,
            timeout,
            trace_traps,
            profile,
            perf_map,
            ..
        } = self.options;
        let is_debugged = editor::debugger().is_some();
        let config = generation
            .configure(config)
            .compilation(*compilation)
            .interruptible(timeout.is_some() || profile.is_some() || is_debugged);
        if self.is_bystander {
            return config;
        }
        let config = config.observable(trace_traps.is_some() || profile.is_some());
        if self.is_stepping() {
            qvm_workbench::stepping(config)
        } else if *perf_map {
            config.perf_map(self.symbols.functions().clone())
        } else {
            config
        }
    }

    pub fn start(&mut self, guest: &mut impl Watched, catalog: Catalog) -> Result<()> {
        if !self.is_bystander && self.symbols.sources().is_none() {
            let (symbols, module) = (self.symbols.clone(), guest.module().file());
            self.symbols = input::with_sources(symbols, &self.options.sources, module)?;
        }
        input::warn_of_stale(&self.symbols, guest.module().program());
        if let Ok(handle) = guest.interrupt_handle() {
            stop::register(handle);
        }
        if self.is_bystander {
            return Ok(());
        }
        if let Some(list) = &self.options.trace_traps {
            let filter = TrapFilter::parse(list, &catalog);
            let filter = filter.map_err(|error| Usage(format!("--trace-traps: {error}")))?;
            let symbols = self.symbols.clone();
            guest.observe(Tracer::new(
                Piped(io::stderr()),
                catalog.clone(),
                symbols,
                filter,
            ));
        }
        if let Some(coverage) = self.instruments.coverage(guest.module()) {
            guest.observe(coverage);
        }
        let sanitizer = self
            .instruments
            .sanitizer(guest.module(), &self.symbols, catalog.clone());
        if let Some(sanitizer) = sanitizer {
            guest.observe(sanitizer);
        }
        // It comes after the sanitizer, so as to stop at the instruction of a finding.
        if let Some(debugger) = editor::debugger() {
            guest.observe(debugger.attach(guest.module(), self.symbols.clone()));
        }
        if self.flame_graph.is_some() {
            let (profiler, observer) = Profiler::start(guest.sampler())?;
            guest.observe(observer);
            self.profiler = Some((profiler, catalog));
        }
        if let Some(timeout) = self.options.timeout {
            thread::Builder::new().spawn(move || {
                thread::sleep(timeout);
                stop::request(Reason::Timeout(timeout));
            })?;
        }
        Ok(())
    }

    /// Writes the coverage and the profile. Those of a run that failed are as useful as any.
    pub fn finish(&mut self) -> Result<()> {
        let covered = self.instruments.finish(&self.symbols, self.subject);
        covered.and(self.write_profile())
    }

    fn write_profile(&mut self) -> Result<()> {
        let Some(((profiler, catalog), file)) = self.profiler.take().zip(self.flame_graph.take())
        else {
            return Ok(());
        };
        let profile = profiler.finish(&self.symbols, &catalog);
        let title = self
            .subject
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let mut svg = Vec::new();
        profile.write_flame_graph(&title, &mut svg)?;
        output::note(profile_table(&profile));
        file.write(&svg)
    }
}

fn profile_table(profile: &Profile) -> impl fmt::Display {
    let all = profile.samples();
    let percent = move |samples| 100.0 * samples as f64 / all as f64;
    fmt::from_fn(move |f| {
        write!(f, "   self   total  function or trap ({all} samples)")?;
        profile
            .rows()
            .iter()
            .take(PROFILE_ROWS)
            .try_for_each(|row| {
                let (own, total) = (percent(row.own), percent(row.total));
                let mark = if row.is_trap { " (trap)" } else { "" };
                write!(f, "\n{own:6.1}% {total:6.1}%  {}{mark}", row.name)
            })
    })
}

/// A backend that is not named may give way to the interpreter.
pub fn with_backend(config: Config, backend: Option<Backend>) -> Config {
    match backend {
        Some(backend) => config.backend(backend),
        None => config,
    }
}

/// Takes charge of the module that the command runs.
pub fn adopt(module: &qvm_runtime::Module) {
    // Freeing it would wait for any function that is being compiled, and the process ends anyway.
    std::mem::forget(module.clone());
    if let Some(refusal) = module.jit_refusal() {
        output::warn(format_args!("{refusal}; the module is interpreted"));
    }
}

/// Tells the user that a run did not have the game's own files.
pub fn warn_of_stand_ins<'n>(names: impl IntoIterator<Item = &'n str>) {
    let names = BTreeSet::from_iter(names);
    if names.is_empty() {
        return;
    }
    let named = Vec::from_iter(names.iter().copied().take(STAND_INS_NAMED)).join(", ");
    let rest = match names.len().saturating_sub(STAND_INS_NAMED) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    output::warn(format!(
        "generated stand-ins took the place of missing files: {named}{rest}"
    ));
}

/// One module's part in a run.
#[derive(Clone, Copy)]
pub struct Role {
    pub kind: ModuleKind,
    /// Whether this is the run's one module that is recorded, traced and profiled.
    pub is_subject: bool,
    /// Whether it is only called once, and not played.
    pub is_one_call: bool,
    /// The dialect of the game, for a client's module.
    pub game_dialect: Option<Description>,
}

impl Role {
    pub fn subject(kind: ModuleKind) -> Self {
        Self {
            kind,
            is_subject: true,
            is_one_call: false,
            game_dialect: None,
        }
    }
}

/// A run of a module on the server or the client.
pub struct Session<'a> {
    pub input: Input<'a>,
    pub dialect: Description,
    role: Role,
    options: &'a Execution,
    backend: Option<Backend>,
    watch: Watch<'a>,
    recording: Option<OutputFile>,
}

impl<'a> Session<'a> {
    pub fn new(
        input: Input<'a>,
        role: Role,
        options: &'a Execution,
        backend: Option<Backend>,
    ) -> Result<Self> {
        let dialect = match options.game.dialect()? {
            Some(named) => named,
            None => match Detection::new(&input, role.game_dialect) {
                Some(detection) => detection.choose(role.is_one_call)?,
                None => Description::default(),
            },
        };
        let watching = &options.watching;
        let (watch, recording) = if role.is_subject {
            options.game.warn_of_missing_folder();
            let symbols = input.symbols(watching.symbols.as_deref())?;
            let watch = Watch::new(watching, input.path, symbols)?;
            watch.admit(backend)?;
            let recording = options.record.as_ref();
            (
                watch,
                recording
                    .map(|to| OutputFile::new(to, input.path))
                    .transpose()?,
            )
        } else {
            (
                Watch::bystander(watching, input.path, input.symbols(None)?),
                None,
            )
        };
        Ok(Self {
            input,
            dialect,
            role,
            options,
            backend,
            watch,
            recording,
        })
    }

    /// A run that `has_result` to give after Ctrl-C must be able to stop in any call.
    pub fn config(&self, has_result: bool) -> Config {
        let config = with_backend(self.options.semantics.config(), self.backend);
        let config = self
            .watch
            .configure(config)
            .fuel(self.options.fuel.is_some());
        if self.options.record.is_some() {
            config.canonical_nans(true).interruptible(true)
        } else if has_result {
            config.interruptible(true)
        } else {
            config
        }
    }

    pub fn start<S>(&mut self, instance: &mut Instance<S>) -> Result<()> {
        ensure!(
            self.backend != Some(Backend::Lockstep)
                || instance.module().backend() == Backend::Lockstep,
            "there is no JIT for this system, so there is nothing to compare"
        );
        adopt(instance.module());
        self.watch
            .start(instance, self.dialect.catalog(self.role.kind))?;
        if let Some(fuel) = self.options.fuel {
            instance.set_fuel(fuel)?;
        }
        if let Some(file) = &self.recording {
            instance
                .record(file.create()?)
                .map_err(|error| file.failed(error))?;
        }
        Ok(())
    }

    /// Closes the recording and the profile, whatever the run's `outcome`.
    pub fn finish<S, T>(&mut self, instance: &mut Instance<S>, outcome: Result<T>) -> Result<T> {
        let recorded = self.recording.as_ref().map_or(Ok(()), |file| {
            instance
                .finish_recording()
                .map_err(|error| file.failed(error))
        });
        let profiled = self.watch.finish();
        let error = match outcome {
            Ok(value) => return recorded.and(profiled).map(|()| value),
            Err(error) => error,
        };
        profiled.unwrap_or_else(output::error);
        // A recording's failure may be the very thing that stopped the run.
        let is_explained = error.downcast_ref().is_some_and(Failure::is_about_output);
        if !is_explained {
            recorded.unwrap_or_else(output::error);
        }
        Err(error)
    }

    /// What the module seems to be, unless that is what it was run as.
    pub fn misfit(&self) -> Option<String> {
        Detection::new(&self.input, Some(self.dialect))?.misfit(self.role.kind, self.dialect)
    }

    pub fn game_options(&self) -> qvm_server::Options {
        self.options.game.options(self.dialect)
    }

    /// Passes what the module prints to standard error, if that was asked for, or to the editor.
    pub fn console(&self) -> impl FnMut(&[u8]) -> io::Result<()> + use<> {
        let is_shown = self.options.verbose || editor::debugger().is_some();
        let mut shown = is_shown.then(|| output::console(io::stderr()));
        move |text| shown.as_mut().map_or(Ok(()), |show| show(text))
    }

    pub fn explain(&self, error: qvm_server::Error) -> anyhow::Error {
        let game = &self.options.game;
        // A timeout may come of the wrong traps, but Ctrl-C or a full disk does not.
        let blames_module = matches!(stop::reason(), None | Some(Reason::Timeout(_)));
        let misfit = || blames_module.then(|| self.misfit()).flatten();
        match error {
            qvm_server::Error::Call(error) => Failure::of_call(&error, &self.watch.symbols)
                .with_hint(misfit())
                .into(),
            qvm_server::Error::Refused { .. } => Failure::new("player_refused", error)
                .with_hint(misfit())
                .into(),
            qvm_server::Error::NoMap { .. } => Failure::new("input", error)
                .with_hint(game.hint_at_map())
                .into(),
            qvm_server::Error::Load(error) => self.input.failed(error),
            qvm_server::Error::BadOption(message) => Usage(message).into(),
            error => error.into(),
        }
    }
}
