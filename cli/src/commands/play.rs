//! `qvm play`.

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

#[derive(Args)]
pub struct Play {
    /// A qagame .qvm, or a .pk3 that holds one
    file: PathBuf,
    #[command(flatten)]
    game: MatchOptions,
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
    json: bool,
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
    backend: Backend,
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
    let started = Instant::now();
    let game = Match::new(
        &session.input.file,
        &execution.game.options(),
        session.config(),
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
    let report = session.finish(game.instance_mut(), outcome)?;

    if let Some(file) = plot {
        file.write(game.plot()?.as_bytes())?;
    }
    let played = Played {
        report,
        script,
        backend: game.instance().module().backend(),
        elapsed,
    };
    if options.json {
        output::print_json(&played.json())
    } else {
        output::print(played)
    }
}

struct Played {
    report: Report,
    script: Script,
    backend: Backend,
    elapsed: Duration,
}

impl Played {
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
            script,
            backend,
            elapsed,
        } = self;
        writeln!(
            f,
            "{}",
            heading("Player            Score   Kills  Deaths  Distance")
        )?;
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
            script.seconds,
            safe(map)
        )?;
        writeln!(f, "state {state:016x}, played in {elapsed:.2?} ({backend})")
    }
}
