//! `qvm fuzz`.

use super::test::scenario_files;
use crate::detection::Detection;
use crate::failure::{CommandFailure, Usage};
use crate::input::{self, Input};
use crate::options::{self, Game};
use crate::output::{self, WriteError, safe};
use crate::stop;
use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use qvm_fuzzer::{Error, Finding, Fuzzer, Progress, Target};
use qvm_runtime::traps::{Description, ModuleKind};
use qvm_server::scenario::Scenario;
use qvm_tools::Symbols;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{panic, thread};

/// How often progress is shown on a terminal, and how often in a log.
const REFRESH: Duration = Duration::from_millis(100);
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// A finding's steps are cut to this many characters on the screen.
const SHOWN_STEP: usize = 100;

#[derive(Args)]
pub struct Fuzz {
    /// A qagame .qvm, or a .pk3 that holds one
    #[arg(value_name = "GAME")]
    module: PathBuf,
    /// The folder for the corpus and the findings. A later run goes on from it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How long to look, in real time
    #[arg(long, value_name = "S", value_parser = options::seconds, default_value = "300")]
    seconds: Duration,
    /// Stop sooner, once about this many cases have run
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Starts the random choices [default: another for each run]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Scenarios, or folders of them, to make cases from
    #[arg(long, value_name = "PATH", num_args = 1..)]
    scenarios: Vec<PathBuf>,
    /// A q3asm .map file [default: the one beside the module or in its pak]
    #[arg(long, value_name = "FILE.map")]
    symbols: Option<PathBuf>,
    /// The .asm files that `q3lcc -g` wrote for the module, or their folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    sources: Vec<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    game: Game,
}

pub fn fuzz(fuzz: &Fuzz) -> Result<()> {
    let start = Instant::now();
    let complaint = "fuzzing takes no home: what one case wrote there would change the next";
    ensure!(!fuzz.game.has_home(), Usage(complaint.into()));
    let input = Input::open(&fuzz.module, Some(ModuleKind::Qagame))?;
    let target = target(fuzz, &input)?;
    let symbols = target.symbols.clone();
    let explain = |error| explain(error, fuzz, &input, &symbols);
    let files = scenario_files(&fuzz.scenarios)?;
    let scenarios: Result<Vec<_>, _> = files.iter().map(|path| Scenario::open(path)).collect();
    let scenarios = scenarios.map_err(|mistake| CommandFailure::new("bad_scenario", mistake))?;

    let seed = fuzz.seed.map_or_else(getrandom::u64, Ok)?;
    let fuzzer = Fuzzer::open(target, &fuzz.out, seed).map_err(explain)?;
    for mistake in fuzzer.unreadable() {
        output::warn(format!("ignoring {mistake}"));
    }
    scenarios.iter().for_each(|it| fuzzer.learn_from(it));

    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let threads = fuzz.threads.map_or_else(cores, usize::from);
    let is_done = || {
        let has_enough = fuzz.cases.is_some_and(|it| fuzzer.progress().cases >= it);
        has_enough || start.elapsed() >= fuzz.seconds || stop::reason().is_some()
    };
    // The workers look for a stop by themselves.
    stop::register_listener(|_| {});
    let mut screen = Screen::new(fuzz, start)?;
    let outcome = thread::scope(|scope| {
        let search = scope.spawn(|| fuzzer.run(threads, is_done));
        while !search.is_finished() {
            thread::sleep(REFRESH);
            screen.update(&fuzzer);
        }
        search
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    });
    screen.conclude(&fuzzer, outcome.map_err(explain))
}

fn target(fuzz: &Fuzz, input: &Input<'_>) -> Result<Target> {
    let dialect = match (fuzz.game.dialect()?, Detection::new(input, None)) {
        (Some(named), _) => named,
        (None, Some(detection)) => detection.choose(false)?,
        (None, None) => Description::default(),
    };
    fuzz.game.warn_of_missing_folder();
    let mut target = Target::new(input.file.clone(), fuzz.game.options(dialect));
    let symbols = input.symbols(fuzz.symbols.as_deref())?;
    target.symbols = input::with_sources(symbols, &fuzz.sources, input.file.bytes())?;
    target.path = Some(fuzz.module.clone());

    let game = target.options.game.as_ref().map(PathBuf::from);
    let paths = [
        ("basepath", target.options.basepath.as_slice()),
        ("game", game.as_slice()),
        ("symbols", fuzz.symbols.as_slice()),
        ("sources", &fuzz.sources),
    ];
    for (option, paths) in paths {
        for path in paths {
            target.test_options += &format!(" --{option} {path:?}");
        }
    }
    Ok(target)
}

fn explain(error: Error, fuzz: &Fuzz, input: &Input<'_>, symbols: &Symbols) -> anyhow::Error {
    match error {
        Error::Server(qvm_server::Error::Call(error)) => {
            CommandFailure::of_call(&error, symbols).into()
        }
        Error::Server(qvm_server::Error::Load(error)) => input.failed(error),
        Error::Server(qvm_server::Error::BadOption(message)) => Usage(message).into(),
        Error::Server(error @ qvm_server::Error::NoMap { .. }) => {
            let failure = CommandFailure::new("input", error);
            failure.with_hint(fuzz.game.hint_at_map()).into()
        }
        Error::Folder { path, cause } => WriteError::new(path.display(), cause).into(),
        other => other.into(),
    }
}

/// Shows progress and findings as they come.
struct Screen<'a> {
    fuzz: &'a Fuzz,
    start: Instant,
    bar: ProgressBar,
    next_log: Duration,
    /// When each finding was first shown.
    found_after: Vec<Duration>,
}

impl<'a> Screen<'a> {
    fn new(fuzz: &'a Fuzz, start: Instant) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} s  {wide_msg}")?;
        Ok(Self {
            fuzz,
            start,
            bar: ProgressBar::new(fuzz.seconds.as_secs()).with_style(style),
            next_log: LOG_INTERVAL,
            found_after: Vec::new(),
        })
    }

    fn update(&mut self, fuzzer: &Fuzzer) {
        let (progress, elapsed) = (fuzzer.progress(), self.start.elapsed());
        if progress.new_findings > self.found_after.len() {
            for finding in &fuzzer.findings()[self.found_after.len()..] {
                self.found_after.push(elapsed);
                let text = describe(finding, elapsed);
                self.bar.suspend(|| match self.fuzz.json {
                    true => output::note(text),
                    // The finding is on disk, and the totals will fail in the same way.
                    false => drop(output::print(safe(text + "\n"))),
                });
            }
        }
        self.bar.set_position(elapsed.as_secs());
        self.bar.set_message(totals(progress, elapsed));
        if self.bar.is_hidden() && elapsed >= self.next_log {
            self.next_log += LOG_INTERVAL;
            output::note(format!("{} s: {}", elapsed.as_secs(), self.bar.message()));
        }
    }

    fn conclude(mut self, fuzzer: &Fuzzer, outcome: Result<()>) -> Result<()> {
        self.update(fuzzer);
        self.bar.finish_and_clear();
        let (progress, elapsed) = (fuzzer.progress(), self.start.elapsed());
        let findings = fuzzer.findings().into_iter().zip(self.found_after);
        let result = json!({
            "seconds": elapsed.as_secs_f64(),
            "cases": progress.cases,
            "corpus": progress.corpus,
            "blocks": progress.blocks,
            "covered_blocks": progress.covered_blocks,
            "old_findings": progress.old_findings,
            "findings": Vec::from_iter(findings.map(json_of)),
        });
        if !self.fuzz.json {
            output::print(format_args!("{}\n", totals(progress, elapsed)))?;
        }
        let error = match (outcome, stop::reason(), progress.new_findings) {
            (Err(error), ..) => error,
            (_, Some(reason @ stop::Reason::Signal(_)), _) => {
                CommandFailure::of_stop(reason).into()
            }
            (_, _, 0) if self.fuzz.json => return output::print_json(&result),
            (_, _, 0) => return Ok(()),
            (_, _, count) => {
                let folder = self.fuzz.out.join("findings");
                let plural = if count == 1 { "" } else { "s" };
                let message = format!("{count} new finding{plural} in {}", folder.display());
                CommandFailure::new("new_findings", message).into()
            }
        };
        Err(CommandFailure::with_result_of(error, result))
    }
}

fn totals(progress: Progress, elapsed: Duration) -> String {
    let rate = progress.cases as f64 / elapsed.as_secs_f64();
    format!(
        "{} cases, {rate:.0}/s; {} of {} blocks; {} in the corpus; findings: {} new, {} old",
        progress.cases,
        progress.covered_blocks,
        progress.blocks,
        progress.corpus,
        progress.new_findings,
        progress.old_findings,
    )
}

fn describe(finding: &Finding, after: Duration) -> String {
    let (file, seconds) = (finding.file.display(), after.as_secs_f64());
    let mut text = format!("FOUND {file}, after {seconds:.1} s");
    text += &format!("\n      {}: {}", finding.kind, finding.message);
    for place in finding.backtrace.iter().take(4) {
        text += &format!("\n        in {place}");
    }
    if let Some(step) = finding.steps.last() {
        text += &format!("\n      at `{step:.SHOWN_STEP$}`");
    }
    text
}

fn json_of((finding, after): (Finding, Duration)) -> Value {
    json!({
        "file": finding.file.to_string_lossy(),
        "kind": finding.kind,
        "message": finding.message,
        "backtrace": finding.backtrace,
        "steps": finding.steps,
        "seconds": after.as_secs_f64(),
    })
}
