//! `qvm play`.

use crate::demo_file::DemoFile;
use crate::failure::{CommandFailure, Usage};
use crate::files::{Format, Inputs, OutputFile, Outputs};
use crate::idle::{self, Idleness};
use crate::options::{BackendOption, Execution, MatchOptions};
use crate::output::{self, heading, safe};
use crate::session::{Role, Session, warn_of_stand_ins};
use crate::{
    input::Input,
    viewer::{ClientSessions, Seen, Viewer},
};
use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use qvm_runtime::{
    Backend,
    traps::{Description, ModuleKind},
};
use qvm_server::{Match, Progress, Report, Score, Script};
use serde_json::json;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub const DEFAULT_SECONDS: u32 = 60;
pub const DEFAULT_SEED: u64 = 1;

const COLUMNS: &str = "Player            Score   Kills  Deaths  Distance";

#[derive(Args)]
pub struct Play {
    /// A qagame .qvm, or a .pk3 that holds one
    file: PathBuf,
    #[command(flatten)]
    pub game: MatchOptions,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

pub fn play(play: &Play) -> Result<()> {
    play_match(
        &play.file,
        &play.game,
        play.backend.backend,
        &play.execution,
    )
}

pub fn play_match(
    path: &Path,
    options: &MatchOptions,
    backend: Option<Backend>,
    execution: &Execution,
) -> Result<()> {
    let seconds = options.seconds.unwrap_or(DEFAULT_SECONDS);
    let script = Script {
        players: options.players.unwrap_or(8),
        seconds,
        seed: options.seed.unwrap_or(DEFAULT_SEED),
    };
    let role = Role {
        is_subject: options.cgame.is_none(),
        ..Role::subject(ModuleKind::Qagame)
    };
    let mut session = Session::new(Input::open(path, None)?, role, execution, backend)?;
    let (ui, dialect) = (options.ui.as_deref(), Some(session.dialect));
    let open_client = |cgame| ClientSessions::open(cgame, ui, dialect, backend, execution);
    let mut client = options.cgame.as_deref().map(open_client).transpose()?;
    let (plot, mut demo) = claim_outputs(&mut session, client.as_mut(), options)?;
    let has_result = options.json || plot.is_some() || options.demo.write_demo.is_some();
    let (config, console) = (session.config(has_result), session.console());
    let started = Instant::now();
    let game = Match::new(
        &session.input.file,
        &session.game_options(),
        config,
        script,
        console,
    );
    let mut game = game.map_err(|error| session.explain(error))?;
    session.start(game.instance_mut())?;
    let viewer = client.map(|client| Viewer::start(client, script.seed, has_result));
    let mut viewer = viewer.transpose()?;
    demo.start(game.game_mut(), &session)?;

    let is_noisy = execution.verbose || execution.watching.trace_traps.is_some();
    let bar = if is_noisy {
        ProgressBar::hidden()
    } else {
        ProgressBar::new(seconds.into())
    };
    bar.set_style(ProgressStyle::with_template(
        "{bar:40} {pos}/{len} s  {msg}",
    )?);
    let progress = |progress: &Progress| {
        bar.set_message(format!("{} kills", progress.kills));
        bar.set_position(progress.second.into());
    };
    let outcome = match &mut viewer {
        Some(viewer) => viewer.watch(&mut game, &session, progress),
        None => game.play(progress).map_err(|error| {
            let missing = game.instance().state().missing_files();
            CommandFailure::with_missing_files(session.explain(error), missing)
        }),
    };
    bar.finish_and_clear();
    session.save_if_stopped(game.instance_mut());
    if let Some(viewer) = &mut viewer {
        viewer.save_if_stopped();
    }
    let elapsed = started.elapsed();
    let report = match &outcome {
        Ok(report) => report.clone(),
        Err(_) => game.report_so_far(),
    };
    let client_stand_ins = viewer.iter().flat_map(Viewer::stand_ins);
    warn_of_stand_ins(game.instance().state().stand_ins().chain(client_stand_ins));
    let outcome = demo.finish(game.game_mut(), outcome);
    let finished = match &mut viewer {
        Some(viewer) => viewer.finish(outcome),
        None => session.finish(game.instance_mut(), outcome),
    };
    let has_run = !finished.as_ref().is_err_and(|error| error.is::<Usage>());
    let plot = plot.filter(|_| has_run);
    let plotted = plot.map_or(Ok(()), |file| file.write(game.plot()?.as_bytes()));
    let mut warnings = Vec::new();
    if finished.is_ok() {
        warnings.extend(Idleness::of_match(&session, &report));
        warnings.extend(viewer.iter().flat_map(Viewer::idleness));
    }
    warnings.iter().for_each(Idleness::warn);
    let played = Played {
        warnings,
        report,
        seen: viewer.iter().flat_map(Viewer::seen).collect(),
        script,
        dialect: session.dialect,
        backend: game.instance().module().backend(),
        elapsed,
    };
    let error = match (finished, plotted) {
        (Ok(_), Ok(())) => return played.print(options.json),
        (Ok(_), Err(error)) => error,
        (Err(error), plotted) => {
            plotted.unwrap_or_else(output::error);
            error
        }
    };
    if !options.json && played.report.seconds > 0 {
        output::note(format_args!("{COLUMNS}\n{played}"));
    }
    let mut result = played.json();
    result["seconds_played"] = played.report.seconds.into();
    Err(CommandFailure::with_result_of(error, result))
}

/// Reserves every output of a match, and gives the files for its plot and its demo.
fn claim_outputs<'a>(
    game: &mut Session<'a>,
    client: Option<&mut ClientSessions<'a>>,
    options: &'a MatchOptions,
) -> Result<(Option<OutputFile>, DemoFile<'a>)> {
    let mut sessions = vec![game];
    sessions.extend(client.into_iter().flat_map(ClientSessions::iter_mut));
    let mut inputs = Inputs::default();
    for session in &sessions {
        session.list_inputs(&mut inputs);
    }
    let mut outputs = Outputs::new(inputs)?;
    for session in sessions {
        session.claim_outputs(&mut outputs)?;
    }
    let plot = outputs.claim_if_given("--plot", options.plot.as_deref(), Format::Svg)?;
    Ok((plot, DemoFile::claim(&options.demo, &mut outputs)?))
}

struct Played {
    report: Report,
    seen: Vec<Seen>,
    warnings: Vec<Idleness>,
    script: Script,
    dialect: Description,
    backend: Backend,
    elapsed: Duration,
}

impl Played {
    fn print(&self, as_json: bool) -> Result<()> {
        if as_json {
            output::print_json(&self.json())
        } else {
            output::print(format_args!("{}\n{self}", heading(COLUMNS)))
        }
    }

    /// It holds no timing, so that the same match gives the same JSON.
    fn json(&self) -> serde_json::Value {
        let Self { report, script, .. } = self;
        let row = |row: &Score| {
            json!({
                "client": row.client.0,
                "name": row.name,
                "score": row.score,
                "kills": row.kills,
                "deaths": row.deaths,
                "distance": row.distance,
                "dropped": row.dropped,
            })
        };
        let mut result = json!({
            "state": format!("{:016x}", report.state),
            "thinks": report.thinks,
            "kills": report.kills,
            "map": report.map,
            "dialect": self.dialect.name(),
            "players": script.players,
            "seconds": script.seconds,
            "seed": script.seed,
            "scoreboard": Vec::from_iter(report.scoreboard.iter().map(row)),
            "warnings": idle::json(&self.warnings),
        });
        for seen in &self.seen {
            result[seen.kind.to_string()] = seen.json();
        }
        result
    }
}

impl fmt::Display for Played {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            report,
            backend,
            elapsed,
            ..
        } = self;
        for Score {
            name,
            score,
            kills,
            deaths,
            distance,
            dropped,
            ..
        } in &report.scoreboard
        {
            write!(
                f,
                "{:<16} {score:>6} {kills:>7} {deaths:>7} {distance:>9}",
                safe(name)
            )?;
            dropped
                .iter()
                .try_for_each(|reason| write!(f, "  dropped: {}", safe(reason)))?;
            writeln!(f)?;
        }
        let Report {
            map,
            kills,
            thinks,
            state,
            ..
        } = report;
        writeln!(
            f,
            "\n{} s on {}: {kills} kills, {thinks} thinks",
            report.seconds,
            safe(map)
        )?;
        self.seen
            .iter()
            .try_for_each(|seen| writeln!(f, "{seen}"))?;
        writeln!(f, "dialect {}", safe(self.dialect))?;
        writeln!(f, "state {state:016x}, played in {elapsed:.2?} ({backend})")
    }
}
