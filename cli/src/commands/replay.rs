//! `qvm replay`.

use crate::options::{BackendOption, Table, Watching};
use crate::{
    editor,
    failure::{CommandFailure, Usage},
    files::{Inputs, Outputs},
    input, output,
    session::{Watch, adopt, with_backend},
    stop,
};
use anyhow::{Result, anyhow, ensure};
use clap::Args;
use qvm_filesystem::host;
use qvm_runtime::timeline::Timeline;
use qvm_runtime::{Config, Module, RecordedFault, ReplayError, ReplayReport, traps::Catalog};
use qvm_tools::{Symbols, inspect::Analysis};
use qvm_workbench::debugger::Debugger;
use serde_json::json;
use std::{fmt::Display, io::BufReader, path::PathBuf};

/// The memory that the debugger may keep earlier states of a recording in.
const CHECKPOINT_BYTES: usize = 256 << 20;

/// How many faults after the first are printed. The JSON has more.
const LATER_FAULTS_SHOWN: usize = 4;

#[derive(Args)]
#[command(mut_arg("symbols", |it| it.help("The recorded module's q3asm .map file")))]
#[command(mut_arg("kind", |it| it.help("The kind of module [default: what it looks like]")))]
pub struct Replay {
    /// A file from --record. It holds the module, and the options that change results
    recording: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    table: Table,
}

impl Replay {
    fn failed(&self, cause: impl Display) -> anyhow::Error {
        anyhow!("{}: {cause}", self.recording.display())
    }

    fn explain(&self, error: &ReplayError, symbols: &Symbols) -> anyhow::Error {
        match error {
            ReplayError::Mismatch(mismatch) => {
                CommandFailure::of_mismatch(mismatch, symbols).into()
            }
            ReplayError::Stopped(error) => CommandFailure::of_call(error, symbols).into(),
            _ => self.failed(error),
        }
    }

    fn claim_outputs(&self, watch: &mut Watch<'_>) -> Result<()> {
        let mut inputs = Inputs::default();
        inputs.add("the recording", &self.recording);
        if let Some(symbols) = &self.watching.symbols {
            inputs.add("the symbol file", symbols);
        }
        watch.list_files(&mut inputs);
        self.table.list_inputs(&mut inputs);
        watch.claim_outputs(&mut Outputs::new(inputs)?)
    }

    fn catalog_of(&self, module: &Module) -> Result<Catalog> {
        let mut analysis = Analysis::new(module.file(), Symbols::default())?;
        analysis.choose_table(self.table.kind, self.table.dialect()?);
        Ok(analysis.catalog())
    }

    /// Lets the editor go back and forth in the recording.
    fn debug(&self, debugger: &Debugger, symbols: Symbols) -> Result<()> {
        let watching = &self.watching;
        let needs_one_pass = watching.sanitize.is_some()
            || watching.coverage.is_some()
            || watching.profile.is_some()
            || watching.trace_traps.is_some()
            || watching.timeout.is_some();
        let complaint = "the debugger skips and repeats a recording's calls: use --sanitize, \
                         --coverage, --profile, --trace-traps and --timeout with `qvm replay` alone";
        ensure!(!needs_one_pass, Usage(complaint.into()));

        let config = with_backend(Config::new(), self.backend.backend);
        let config = watching
            .generation
            .configure(config.compilation(watching.compilation))
            .cache(watching.cache.find());
        let file = host::open(&self.recording).map_err(|error| self.failed(error))?;
        let timeline = Timeline::open(file, &config, CHECKPOINT_BYTES);
        let mut timeline = timeline.map_err(|error| self.failed(error))?;
        stop::register(timeline.interrupt_handle()?);
        let module = timeline.module();
        let symbols = input::with_sources(symbols, &watching.sources, module.file())?;
        input::warn_of_stale(&symbols, module.program());
        debugger.set_catalog(&self.catalog_of(module)?);
        let outcome = debugger.replay(&mut timeline, symbols.clone());
        outcome.map_err(|error| self.explain(&error, &symbols))
    }
}

pub fn replay(command: &Replay) -> Result<()> {
    let Replay {
        recording,
        json,
        backend,
        watching,
        ..
    } = command;
    let symbols = watching.symbols.as_deref().map(Symbols::open).transpose()?;
    let symbols = symbols.unwrap_or_default();
    if let Some(debugger) = editor::debugger() {
        return command.debug(debugger, symbols);
    }
    let mut watch = Watch::new(watching, recording, symbols);
    watch.admit(backend.backend)?;
    let file = BufReader::new(host::open(recording).map_err(|error| command.failed(error))?);
    let config = watch.configure(with_backend(Config::new(), backend.backend));
    let config = config.cache(watching.cache.find());
    let mut replay =
        qvm_runtime::Replay::open(file, &config).map_err(|error| command.failed(error))?;
    adopt(replay.module());
    watch.read_files(replay.module().file())?;
    command.claim_outputs(&mut watch)?;
    let catalog = command.catalog_of(replay.module())?;
    if let Ok(handle) = replay.interrupt_handle() {
        stop::register(handle);
    }
    watch.start(&mut replay, catalog)?;

    let outcome = replay.run();
    let profiled = watch.finish();
    let symbols = &watch.symbols;
    let report = outcome.map_err(|error| command.explain(&error, symbols))?;
    profiled?;

    let ReplayReport {
        calls,
        traps,
        vm_time,
        longest_call,
        memory_hash,
        cut_short,
        faults,
        fault_count,
        ..
    } = report;
    if cut_short {
        output::warn("the recording was cut short, and was replayed up to the cut");
    }
    let state = format!("{memory_hash:016x}");
    let result = json!({
        "state": state,
        "calls": calls,
        "traps": traps,
        "vm_seconds": vm_time.as_secs_f64(),
        "longest_call_seconds": longest_call.as_secs_f64(),
        "cut_short": cut_short,
        "fault_count": fault_count,
        "faults": Vec::from_iter(faults.iter().map(|it| fault_json(it, symbols))),
    });
    let summary = format!(
        "{calls} calls and {traps} traps match the recording\n\
         {vm_time:.2?} in the VM; the longest call took {longest_call:.2?}\n\
         state {state}"
    );
    let Some((first, later)) = faults.split_first() else {
        return match json {
            true => output::print_json(&result),
            false => output::print(format_args!("{summary}\n")),
        };
    };
    if !json {
        output::note(summary);
    }
    // Later faults are often only what came of the first.
    let mut failure = CommandFailure::of_fault(&first.fault, symbols).with_result(result);
    failure.message = format!("the recorded run was stopped in {}", describe(first));
    let later = &later[..later.len().min(LATER_FAULTS_SHOWN)];
    for recorded in later {
        let mut next = CommandFailure::of_fault(&recorded.fault, symbols);
        next.message = format!("then in {}", describe(recorded));
        failure.add_details(next);
    }
    let unshown = fault_count - 1 - later.len() as u64;
    if unshown > 0 {
        failure.add_details(format_args!("and {unshown} more"));
    }
    Err(failure.into())
}

/// The call and the cause.
fn describe(recorded: &RecordedFault) -> String {
    let RecordedFault { call, fault, .. } = recorded;
    match recorded.command.filter(|_| recorded.is_nested) {
        Some(command) => format!("call {call}, in a nested call of command {command}: {fault}"),
        None => format!("call {call}: {fault}"),
    }
}

fn fault_json(recorded: &RecordedFault, symbols: &Symbols) -> serde_json::Value {
    let mut fields = CommandFailure::of_fault(&recorded.fault, symbols).json();
    fields["call"] = recorded.call.into();
    fields["command"] = recorded.command.into();
    fields["nested"] = recorded.is_nested.into();
    fields
}
