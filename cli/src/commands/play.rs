//! `qvm play`.

use crate::failure::Failure;
use crate::options::{BackendOption, Execution};
use crate::output::{self, OutputFile, heading, safe};
use crate::session::Session;
use anyhow::Result;
use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use qvm_runtime::Backend;
use qvm_server::{Match, Report, Score, Script};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, io};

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

#[derive(Args)]
#[command(next_help_heading = "Match")]
pub struct MatchOptions {
    /// How many scripted players join [default: 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=64))]
    pub players: Option<u32>,
    /// The match's length in simulated seconds
    #[arg(long, value_name = "S", default_value_t = 60)]
    seconds: u32,
    /// Decides every random choice: the same seed gives the same match
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Draw the map from above, with the players' paths and kills
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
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
    let MatchOptions {
        players,
        seconds,
        seed,
        ..
    } = *options;
    let script = Script {
        players: players.unwrap_or(8),
        seconds,
        seed,
    };
    let plot = options
        .plot
        .as_ref()
        .map(|to| OutputFile::new(to, path))
        .transpose()?;
    let mut session = Session::new(path, execution, backend)?;
    let mut shown = execution.verbose.then(|| output::console(io::stderr()));
    let console = move |text: &[u8]| shown.as_mut().map_or(Ok(()), |show| show(text));
    let mut config = session.config();
    if options.json || plot.is_some() {
        // So that there is a result to give after Ctrl-C, even in a call that never ends.
        config = config.interruptible(true);
    }
    let started = Instant::now();
    let game = Match::new(
        &session.input.file,
        &execution.game.options(),
        config,
        script,
        console,
    );
    let mut game = game.map_err(|error| session.explain(error))?;
    session.start(game.instance_mut())?;

    let is_noisy = execution.verbose || execution.watching.trace_traps.is_some();
    let bar = if is_noisy {
        ProgressBar::hidden()
    } else {
        ProgressBar::new(seconds.into())
    };
    bar.set_style(ProgressStyle::with_template(
        "{bar:40} {pos}/{len} s  {msg}",
    )?);
    let outcome = game.play(|progress| {
        bar.set_message(format!("{} kills", progress.kills));
        bar.set_position(progress.second.into());
    });
    bar.finish_and_clear();
    let elapsed = started.elapsed();
    let report = match &outcome {
        Ok(report) => report.clone(),
        Err(_) => game.report_so_far(),
    };
    let finished = session.finish(game.instance_mut(), outcome);
    let plotted = plot.map_or(Ok(()), |file| file.write(game.plot()?.as_bytes()));
    let played = Played {
        report,
        script,
        backend: game.instance().module().backend(),
        elapsed,
    };
    let error = match (finished, plotted) {
        (Ok(_), Ok(())) => {
            // Another game's module may run to the end, with nothing done.
            let is_idle = played.report.kills == 0 && script.players > 0 && seconds > 0;
            if is_idle && let Some(misfit) = session.input.misfit(execution.game.dialect) {
                output::warn(misfit);
            }
            return played.print(options.json);
        }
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
    Err(Failure::of(error).with_result(result).into())
}

struct Played {
    report: Report,
    script: Script,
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
        json!({
            "state": format!("{:016x}", report.state),
            "thinks": report.thinks,
            "kills": report.kills,
            "map": report.map,
            "players": script.players,
            "seconds": script.seconds,
            "seed": script.seed,
            "scoreboard": Vec::from_iter(report.scoreboard.iter().map(row)),
        })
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
        writeln!(f, "state {state:016x}, played in {elapsed:.2?} ({backend})")
    }
}
