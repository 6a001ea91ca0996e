//! `qvm replay`.

use crate::options::{BackendOption, Table, Watching};
use crate::{
    failure::Failure,
    output,
    session::{Watch, adopt, with_backend},
};
use anyhow::{Result, anyhow};
use clap::Args;
use qvm_filesystem::host;
use qvm_runtime::{Config, Fault, FaultKind, ReplayError, ReplayReport};
use qvm_tools::{Symbols, inspect::Analysis};
use serde_json::json;
use std::{fmt::Display, io::BufReader, path::PathBuf};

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

pub fn replay(
    Replay {
        recording,
        json,
        backend,
        watching,
        table,
    }: &Replay,
) -> Result<()> {
    let failed = |cause: &dyn Display| anyhow!("{}: {cause}", recording.display());
    let symbols = watching.symbols.as_deref().map(Symbols::open).transpose()?;
    let mut watch = Watch::new(watching, recording, symbols.unwrap_or_default())?;
    watch.admit(backend.backend)?;
    let file = BufReader::new(host::open(recording).map_err(|error| failed(&error))?);
    let config = watch.configure(with_backend(Config::new(), backend.backend));
    let mut replay = qvm_runtime::Replay::open(file, &config).map_err(|error| failed(&error))?;
    adopt(replay.module());
    let mut analysis = Analysis::new(replay.module().file(), Symbols::default())?;
    analysis.choose_described_table(table.kind, table.dialect()?);
    watch.start(&mut replay, analysis.catalog())?;

    let outcome = replay.run();
    let profiled = watch.finish();
    let symbols = &watch.symbols;
    let report = outcome.map_err(|error| match &error {
        ReplayError::Mismatch(mismatch) => Failure::of_mismatch(mismatch, symbols).into(),
        ReplayError::Stopped(error) => Failure::of_call(error, symbols).into(),
        _ => failed(&error),
    })?;
    profiled?;

    let ReplayReport {
        calls,
        traps,
        vm_time,
        longest_call,
        memory_hash,
        cut_short,
        interrupted_calls,
        last_fault,
        ..
    } = report;
    if cut_short {
        output::warn("the recording was cut short, and was replayed up to the cut");
    }
    let was_stopped = last_fault.as_ref().map(Fault::kind) == Some(&FaultKind::Interrupted);
    let passed_over = interrupted_calls - u64::from(was_stopped);
    if passed_over > 0 {
        output::warn(format!(
            "{passed_over} of the recorded calls were interrupted, and so were not repeated"
        ));
    }
    let state = format!("{memory_hash:016x}");
    let result = json!({
        "state": state,
        "calls": calls,
        "traps": traps,
        "vm_seconds": vm_time.as_secs_f64(),
        "longest_call_seconds": longest_call.as_secs_f64(),
        "cut_short": cut_short,
    });
    let summary = format!(
        "{calls} calls and {traps} traps match the recording\n\
         {vm_time:.2?} in the VM; the longest call took {longest_call:.2?}\n\
         state {state}"
    );
    let Some(fault) = last_fault else {
        return match json {
            true => output::print_json(&result),
            false => output::print(format_args!("{summary}\n")),
        };
    };
    if !json {
        output::note(summary);
    }
    let call = calls + interrupted_calls;
    let mut failure = Failure::of_fault(&fault, symbols).with_result(result);
    failure.message = format!("the recorded run was stopped in call {call}: {fault}");
    Err(failure.into())
}
