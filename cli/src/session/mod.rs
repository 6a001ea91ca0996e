//! One module's run: its dialect, limits and recording, and how its errors are explained.

mod backend;
mod profile;
mod saving;
mod stand_ins;
mod watch;
mod watched;

pub use backend::{adopt, save_code, with_backend};
pub use stand_ins::warn_of_stand_ins;
pub use watch::Watch;

use crate::detection::Detection;
use crate::editor;
use crate::failure::{CommandFailure, Usage};
use crate::files::{Format, Inputs, OutputFile, Outputs};
use crate::input::Input;
use crate::options::Execution;
use crate::output;
use crate::stop::{self, Reason};
use anyhow::{Result, ensure};
use qvm_core::Layout;
use qvm_runtime::traps::{Description, ModuleKind};
use qvm_runtime::{Backend, CodeCache, Config, Instance, Module};
use saving::Saver;
use std::{io, ops::Range};

/// One module's part in a run.
#[derive(Clone, Copy)]
pub struct Role {
    pub kind: ModuleKind,
    /// Whether this is the run's one module that is recorded, traced and profiled.
    pub is_subject: bool,
    /// Whether it is only called once, and not played.
    pub is_one_call: bool,
    /// Whether its command looks out for a signal, and then shuts it down.
    pub stops_itself: bool,
    /// The dialect of the game, for a client's module.
    pub game_dialect: Option<Description>,
}

impl Role {
    pub fn subject(kind: ModuleKind) -> Self {
        Self {
            kind,
            is_subject: true,
            is_one_call: false,
            stops_itself: false,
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
    /// For the latest instance, if that has files to save.
    saver: Option<Saver>,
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
        let watch = if role.is_subject {
            options.game.warn_of_missing_folder();
            let symbols = input.symbols(watching.symbols.as_deref())?;
            let mut watch = Watch::new(watching, input.path, symbols);
            watch.admit(backend)?;
            watch.read_files(input.file.bytes())?;
            watch
        } else {
            Watch::bystander(watching, input.path, input.symbols(None)?)
        };
        Ok(Self {
            input,
            dialect,
            role,
            options,
            backend,
            watch,
            recording: None,
            saver: None,
        })
    }

    /// The session of a command that has no other module, input or output.
    pub fn alone(
        input: Input<'a>,
        role: Role,
        options: &'a Execution,
        backend: Option<Backend>,
    ) -> Result<Self> {
        let mut session = Self::new(input, role, options, backend)?;
        let mut inputs = Inputs::default();
        session.list_inputs(&mut inputs);
        session.claim_outputs(&mut Outputs::new(inputs)?)?;
        Ok(session)
    }

    /// Adds every file that it has read, or may read as it runs.
    pub fn list_inputs(&self, inputs: &mut Inputs) {
        let role = format!("the {} module", self.role.kind);
        let named_symbols = self.options.watching.symbols.as_deref();
        let named_symbols = named_symbols.filter(|_| self.role.is_subject);
        self.input.list(&role, named_symbols, inputs);
        self.watch.list_files(inputs);
        self.options.game.list_inputs(inputs);
        // If it cannot be mounted, starting the run says why.
        if let Ok(files) = self.game_options().mount(&self.input.file) {
            inputs.add_search_path(&files);
        }
    }

    /// Reserves the files that the run's subject is to write.
    pub fn claim_outputs(&mut self, outputs: &mut Outputs) -> Result<()> {
        if !self.role.is_subject {
            return Ok(());
        }
        let record = self.options.record.as_deref();
        self.recording = outputs.claim_if_given("--record", record, Format::Recording)?;
        self.watch.claim_outputs(outputs)
    }

    /// A run that `has_result` to give after Ctrl-C must be able to stop in any call.
    pub fn config(&self, has_result: bool) -> Config {
        let config = with_backend(self.options.semantics.config(), self.backend);
        let config = self
            .watch
            .configure(config)
            .cache(self.cache())
            .fuel(self.options.fuel.is_some());
        if self.options.record.is_some() {
            config.canonical_nans(true).interruptible(true)
        } else if has_result || self.options.game.has_home() {
            config.interruptible(true)
        } else {
            config
        }
    }

    fn cache(&self) -> Option<CodeCache> {
        let cache = self.options.watching.cache.find();
        cache.filter(|cache| !self.options.game.exposes(cache))
    }

    pub fn start<S>(&mut self, instance: &mut Instance<S>) -> Result<()> {
        ensure!(
            self.backend != Some(Backend::Lockstep)
                || instance.module().backend() == Backend::Lockstep,
            "there is no JIT for this system, so there is nothing to compare"
        );
        adopt(instance.module());
        let catalog = self.dialect.catalog(self.role.kind);
        // After a signal, the debugger lets no more of the module run.
        let can_save = editor::debugger().is_none();
        if can_save && self.role.stops_itself {
            let guest = instance.interrupt_handle()?;
            stop::register_listener(move |_| {
                if !stop::lets_modules_save() {
                    guest.interrupt();
                }
            });
        } else {
            if can_save && self.options.game.has_home() {
                self.saver = Saver::attach(instance, &catalog);
            }
            if self.saver.is_none()
                && let Ok(handle) = instance.interrupt_handle()
            {
                stop::register(handle);
            }
        }
        self.watch.start(instance, catalog)?;
        if let Some(fuel) = self.options.fuel {
            instance.set_fuel(fuel)?;
        }
        if let Some(file) = &mut self.recording {
            let max_bytes = u64::from(self.options.record_limit.get()) << 20;
            instance
                .record_at_most(file.stream()?, max_bytes)
                .map_err(|error| file.failed(error))?;
        }
        Ok(())
    }

    /// Whether a signal or a closed pipe has stopped a module that may have files to save.
    pub fn must_save(&self) -> bool {
        self.saver.is_some() && stop::lets_modules_save()
    }

    /// Gives the module its shutdown call, if such a stop has kept that from it.
    pub fn save_if_stopped<S>(&self, instance: &mut Instance<S>) {
        if let Some(saver) = self.saver.as_ref().filter(|_| self.must_save())
            && let Err(error) = saver.shut_down(instance)
        {
            self.report_failed_shutdown(error.into());
        }
    }

    /// The stop stays the command's own error.
    pub fn report_failed_shutdown(&self, error: qvm_server::Error) {
        let (kind, cause) = (self.role.kind, self.explain(error));
        output::error(format_args!("the {kind} failed to shut down: {cause}"));
    }

    /// Closes the recording and the profile, whatever the run's `outcome`.
    pub fn finish<S, T>(&mut self, instance: &mut Instance<S>, outcome: Result<T>) -> Result<T> {
        // Nothing has run, so there is nothing to put in the place of earlier results.
        if outcome.as_ref().is_err_and(|error| error.is::<Usage>()) {
            return outcome;
        }
        // The call that the stop found may have been the last.
        let outcome = match (outcome, stop::reason()) {
            (Ok(_), Some(reason)) if self.must_save() => {
                Err(CommandFailure::of_stop(reason).into())
            }
            (outcome, _) => outcome,
        };
        let recorded = self.finish_recording(instance);
        let profiled = self.watch.finish();
        let error = match outcome {
            Ok(value) => return recorded.and(profiled).map(|()| value),
            Err(error) => error,
        };
        profiled.unwrap_or_else(output::error);
        // A recording's failure may be the very thing that stopped the run.
        let is_explained = error
            .downcast_ref()
            .is_some_and(CommandFailure::is_about_output);
        if !is_explained {
            recorded.unwrap_or_else(output::error);
        }
        Err(error)
    }

    fn finish_recording<S>(&mut self, instance: &mut Instance<S>) -> Result<()> {
        let Some(mut file) = self.recording.take() else {
            return Ok(());
        };
        if instance.is_recording_full() {
            let limit = self.options.record_limit;
            output::warn(format!(
                "the recording ends early, at {limit} MiB: see --record-limit"
            ));
        }
        instance
            .finish_recording()
            .map_err(|error| file.failed(error))?;
        file.finish()
    }

    pub fn kind(&self) -> ModuleKind {
        self.role.kind
    }

    /// What the module seems to be, unless that is what it was run as.
    pub fn misfit(&self) -> Option<String> {
        Detection::new(&self.input, Some(self.dialect))?.misfit(self.role.kind, self.dialect)
    }

    /// The name of each of its module's globals that has one, and where that lies.
    pub fn globals(&self, module: &Module) -> Vec<(String, Range<usize>)> {
        let variables =
            Layout::read(module.file()).map(|layout| self.watch.symbols.variables(&layout));
        let variables = variables.unwrap_or_default();
        let named = variables.into_iter().filter_map(|variable| {
            let start = variable.address.0 as usize;
            Some((variable.name?, start..start + variable.size as usize))
        });
        named.collect()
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
            qvm_server::Error::Call(error) => CommandFailure::of_call(&error, &self.watch.symbols)
                .with_hint(misfit())
                .into(),
            qvm_server::Error::Refused { .. } => CommandFailure::new("player_refused", error)
                .with_hint(misfit())
                .into(),
            qvm_server::Error::NoMap { .. } => CommandFailure::new("input", error)
                .with_hint(game.hint_at_map())
                .into(),
            qvm_server::Error::Load(error) => self.input.failed(error),
            qvm_server::Error::BadOption(message) => Usage(message).into(),
            error => error.into(),
        }
    }
}
