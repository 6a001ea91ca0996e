//! `qvm watch`.

use super::play::DEFAULT_SEED;
use crate::failure::CommandFailure;
use crate::files::{Inputs, Outputs};
use crate::idle::{self, Idleness};
use crate::options::{BackendOption, Execution};
use crate::output::{self, safe};
use crate::session::warn_of_stand_ins;
use crate::viewer::{ClientSessions, Viewer};
use anyhow::{Result, anyhow};
use clap::Args;
use qvm_filesystem::host;
use qvm_server::Demo;
use serde_json::json;
use std::io::BufReader;
use std::path::{Path, PathBuf};

/// The protocols whose demos can be read.
const PROTOCOLS: [&str; 4] = ["66", "67", "68", "71"];

#[derive(Args)]
pub struct Watch {
    /// A .dm_66, .dm_67, .dm_68 or .dm_71 file
    demo: PathBuf,
    /// The cgame .qvm, or a .pk3 that holds one
    #[arg(long, value_name = "FILE")]
    cgame: PathBuf,
    /// Give the client a ui, whose in-game menu gets seeded input
    #[arg(long, value_name = "FILE")]
    ui: Option<PathBuf>,
    /// Stop after so many seconds of the demo [default: at its end]
    #[arg(long, value_name = "S")]
    seconds: Option<u32>,
    /// Decides the ui's input
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

pub fn watch(watch: &Watch) -> Result<()> {
    let path = &watch.demo;
    let file = host::open(path).map_err(|error| anyhow!("{}: {error}", path.display()))?;
    let (ui, backend) = (watch.ui.as_deref(), watch.backend.backend);
    let mut sessions = ClientSessions::open(&watch.cgame, ui, None, backend, &watch.execution)?;
    claim_outputs(path, &mut sessions)?;
    let mut viewer = Viewer::start(sessions, watch.seed, watch.json)?;
    let mut demo: Demo<_> = viewer.open_demo(BufReader::new(file))?;

    let outcome = viewer.watch_demo(&mut demo, watch.seconds);
    let outcome = outcome.map_err(|error| with_hint_at_protocol(error, path));
    viewer.save_if_stopped();
    warn_of_stand_ins(viewer.stand_ins());
    for map in demo.missing_maps() {
        output::warn(format_args!(
            "the map {map:?} was not found, so it was played in an empty one: give --basepath or --map"
        ));
    }
    if demo.is_cut_short() && outcome.is_ok() {
        output::warn("the demo is cut short");
    }
    let finished = viewer.finish(outcome);

    let mut result = json!({ "map": demo.map_name(), "dialect": viewer.dialect().name() });
    for seen in viewer.seen() {
        result[seen.kind.to_string()] = seen.json();
    }
    let milliseconds =
        finished.map_err(|error| CommandFailure::with_result_of(error, result.clone()))?;
    let warnings = Vec::from_iter(viewer.idleness());
    warnings.iter().for_each(Idleness::warn);
    if watch.json {
        result["warnings"] = idle::json(&warnings);
        result["seconds"] = (milliseconds / 1000).into();
        return output::print_json(&result);
    }
    let mut text = format!("{} s on {}\n", milliseconds / 1000, safe(demo.map_name()));
    text.extend(viewer.seen().map(|seen| format!("{seen}\n")));
    output::print(format_args!("{text}dialect {}\n", safe(viewer.dialect())))
}

fn claim_outputs(demo: &Path, sessions: &mut ClientSessions<'_>) -> Result<()> {
    let mut inputs = Inputs::default();
    inputs.add("the demo", demo);
    for session in sessions.iter_mut() {
        session.list_inputs(&mut inputs);
    }
    let mut outputs = Outputs::new(inputs)?;
    sessions
        .iter_mut()
        .try_for_each(|session| session.claim_outputs(&mut outputs))
}

/// A demo's protocol is only in its name.
fn with_hint_at_protocol(error: anyhow::Error, path: &Path) -> anyhow::Error {
    if !matches!(error.downcast_ref(), Some(qvm_server::Error::Demo(_))) {
        return error;
    }
    let is_known = |protocol| host::has_extension(path, &format!("dm_{protocol}"));
    let hint = "only .dm_66, .dm_67, .dm_68 and .dm_71 files can be played";
    let hint = (!PROTOCOLS.into_iter().any(is_known)).then(|| hint.into());
    CommandFailure::new("input", format!("{}: {error}", path.display()))
        .with_hint(hint)
        .into()
}
