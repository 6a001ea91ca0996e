//! `qvm test`.

use crate::demo_file::DemoFile;
use crate::failure::{CommandFailure, Usage};
use crate::files::{Inputs, Outputs};
use crate::input::Input;
use crate::options::{BackendOption, DemoOptions, Execution};
use crate::output::{self, safe};
use crate::session::{Role, Session, warn_of_stand_ins};
use crate::stop;
use anyhow::{Result, anyhow, ensure};
use clap::Args;
use qvm_filesystem::host::has_extension;
use qvm_runtime::traps::ModuleKind;
use qvm_server::scenario::{self, Cause, Mistake, Run, Scenario};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

const EXTENSION: &str = "scenario";

#[derive(Args)]
pub struct Test {
    /// Scenario files, or folders that hold .scenario files
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// The qagame .qvm or .pk3 to test [default: the one that each scenario names]
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    demo: DemoOptions,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

/// The scenarios of one module.
struct Suite {
    module: PathBuf,
    scenarios: Vec<Scenario>,
}

pub fn test(test: &Test) -> Result<()> {
    let suites = read_suites(test)?;
    check_options(test, &suites)?;
    let mut sessions = Vec::new();
    let mut mistakes = Vec::new();
    for suite in &suites {
        let (input, role) = (
            Input::open(&suite.module, None)?,
            Role::subject(ModuleKind::Qagame),
        );
        let session = Session::new(input, role, &test.execution, test.backend.backend)?;
        mistakes.extend(
            suite
                .scenarios
                .iter()
                .filter_map(|it| it.check(session.dialect).err()),
        );
        sessions.push(session);
    }
    refuse(&mistakes)?;
    let mut demo = claim_outputs(&suites, &mut sessions, &test.demo)?;

    let mut results = Results {
        as_json: test.json,
        verdicts: Vec::new(),
    };
    let mut pairs = suites.iter().zip(&mut sessions);
    let outcome =
        pairs.try_for_each(|(suite, session)| run_suite(suite, session, &mut demo, &mut results));
    results.conclude(outcome)
}

fn read_suites(test: &Test) -> Result<Vec<Suite>> {
    let mut suites: Vec<Suite> = Vec::new();
    let mut mistakes = Vec::new();
    let read = |path: &Path| -> Result<_, Mistake> {
        let scenario = Scenario::open(path)?;
        let module = test.module.clone().map_or_else(|| scenario.module(), Ok)?;
        Ok((scenario, module))
    };
    for path in scenario_files(&test.scenarios)? {
        let (scenario, module) = match read(&path) {
            Ok(read) => read,
            Err(mistake) => {
                mistakes.push(mistake);
                continue;
            }
        };
        let real = fs::canonicalize(&module).ok();
        match suites
            .iter_mut()
            .find(|suite| fs::canonicalize(&suite.module).ok() == real)
        {
            Some(suite) => suite.scenarios.push(scenario),
            None => suites.push(Suite {
                module,
                scenarios: vec![scenario],
            }),
        }
    }
    refuse(&mistakes)?;
    Ok(suites)
}

pub fn scenario_files(arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in arguments {
        let shown = path.display();
        if path.is_dir() {
            let found = scenarios_in(path).map_err(|error| anyhow!("{shown}: {error}"))?;
            ensure!(!found.is_empty(), "{shown} holds no .{EXTENSION} file");
            files.extend(found);
        } else if has_extension(path, "qvm") || has_extension(path, "pk3") {
            return Err(Usage(format!(
                "{shown} is no scenario: give it as --module {shown}"
            ))
            .into());
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

/// Those in a folder and below it, but for hidden ones. A link to a folder is not followed.
fn scenarios_in(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            found.extend(scenarios_in(&entry.path())?);
        } else if has_extension(&entry.path(), EXTENSION) {
            found.insert(entry.path());
        }
    }
    Ok(found)
}

fn refuse(mistakes: &[Mistake]) -> Result<()> {
    let messages = Vec::from_iter(mistakes.iter().map(Mistake::to_string));
    ensure!(
        messages.is_empty(),
        CommandFailure::new("bad_scenario", messages.join("\n"))
    );
    Ok(())
}

/// Some options are about one instance, or one module.
fn check_options(test: &Test, suites: &[Suite]) -> Result<()> {
    let execution = &test.execution;
    let watching = &execution.watching;
    let scenarios: usize = suites.iter().map(|suite| suite.scenarios.len()).sum();
    let is_about_instance =
        execution.record.is_some() || watching.profile.is_some() || test.demo.write_demo.is_some();
    ensure!(
        scenarios == 1 || !is_about_instance,
        Usage(format!(
            "--record, --profile and --write-demo take one scenario, not {scenarios}"
        ))
    );
    let is_about_module =
        watching.coverage.is_some() || watching.symbols.is_some() || !watching.sources.is_empty();
    let modules = suites.len();
    ensure!(
        modules == 1 || !is_about_module,
        Usage(format!(
            "--coverage, --sources and --symbols take the scenarios of one module, not of {modules}"
        ))
    );
    Ok(())
}

fn claim_outputs<'a>(
    suites: &[Suite],
    sessions: &mut [Session<'_>],
    demo: &'a DemoOptions,
) -> Result<DemoFile<'a>> {
    let mut inputs = Inputs::default();
    for scenario in suites.iter().flat_map(|suite| &suite.scenarios) {
        inputs.add("the scenario", scenario.path());
        for path in scenario.included() {
            inputs.add("a part of a scenario", path);
        }
        // `--module` may have taken its place, but it is still the scenario's.
        if let Ok(module) = scenario.module() {
            inputs.add("the qagame module", module);
        }
        if let Some(map) = scenario.map() {
            inputs.add_map(&map);
        }
    }
    for session in &*sessions {
        session.list_inputs(&mut inputs);
    }
    let mut outputs = Outputs::new(inputs)?;
    for session in sessions {
        session.claim_outputs(&mut outputs)?;
    }
    DemoFile::claim(demo, &mut outputs)
}

fn run_suite(
    suite: &Suite,
    session: &mut Session<'_>,
    demo: &mut DemoFile<'_>,
    results: &mut Results,
) -> Result<()> {
    let mut last_run = None;
    let mut stand_ins = BTreeSet::new();
    let outcome = suite.scenarios.iter().try_for_each(|scenario| {
        let (options, config) = (session.game_options(), session.config(true));
        let mut findings = Vec::new();
        let failure = match Run::new(
            scenario,
            &session.input.file,
            &options,
            config,
            session.console(),
        ) {
            Ok(run) => {
                let run = last_run.insert(run);
                session.start(run.instance_mut())?;
                demo.start(run.game_mut(), session)?;
                let globals = session.globals(run.instance_mut().module());
                run.set_globals(globals);
                let played = run.play_with(|line| findings.extend(findings_at(line)));
                session.save_if_stopped(run.instance_mut());
                let engine = run.instance_mut().state();
                stand_ins.extend(engine.stand_ins().map(String::from));
                played
                    .err()
                    .map(|failure| Failed::new(failure, session, engine.missing_files()))
            }
            Err(failure) => Some(Failed::new(failure, session, std::iter::empty())),
        };
        results.add(Verdict {
            path: scenario.path().into(),
            failure,
            findings,
        })?;
        stop::reason().map_or(Ok(()), |reason| Err(CommandFailure::of_stop(reason).into()))
    });
    warn_of_stand_ins(stand_ins.iter().map(String::as_str));
    match &mut last_run {
        Some(run) => {
            let outcome = demo.finish(run.game_mut(), outcome);
            session.finish(run.instance_mut(), outcome)
        }
        None => outcome,
    }
}

/// Takes the sanitizer's latest findings, which this line has led to.
fn findings_at(line: usize) -> Vec<Value> {
    let mut findings = output::take_findings();
    for finding in &mut findings {
        finding["line"] = line.into();
    }
    findings
}

/// Where a scenario failed, in words.
struct Failed {
    line: usize,
    statement: String,
    kind: &'static str,
    /// It ends with any backtrace.
    message: String,
}

impl Failed {
    fn new<'n>(
        failure: scenario::Failure,
        session: &Session<'_>,
        missing_files: impl Iterator<Item = &'n str>,
    ) -> Self {
        let (kind, message) = match failure.cause {
            Cause::Server(error) => {
                let kind = if error.fault().is_some() {
                    "fault"
                } else {
                    "server"
                };
                let error =
                    CommandFailure::with_missing_files(session.explain(error), missing_files);
                (kind, error.to_string())
            }
            unmet => ("unmet", unmet.to_string()),
        };
        Self {
            line: failure.line,
            statement: failure.statement,
            kind,
            message,
        }
    }
}

struct Verdict {
    path: PathBuf,
    failure: Option<Failed>,
    /// The sanitizer's.
    findings: Vec<Value>,
}

impl Verdict {
    fn json(&self) -> Value {
        let failure = self.failure.as_ref().map(|failed| {
            json!({
                "line": failed.line,
                "statement": failed.statement,
                "kind": failed.kind,
                "message": failed.message,
            })
        });
        let mut result = json!({ "file": self.path.to_string_lossy(), "passed": failure.is_none(), "failure": failure });
        if !self.findings.is_empty() {
            result["findings"] = self.findings.clone().into();
        }
        result
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        let Some(failed) = &self.failure else {
            return writeln!(f, "ok    {path}");
        };
        writeln!(f, "FAIL  {path}:{}: {}", failed.line, failed.statement)?;
        failed
            .message
            .lines()
            .try_for_each(|line| writeln!(f, "      {line}"))
    }
}

struct Results {
    as_json: bool,
    verdicts: Vec<Verdict>,
}

impl Results {
    fn add(&mut self, verdict: Verdict) -> Result<()> {
        if !self.as_json {
            output::print(safe(&verdict))?;
        }
        self.verdicts.push(verdict);
        Ok(())
    }

    /// `outcome` is an error if not every scenario could be run.
    fn conclude(self, outcome: Result<()>) -> Result<()> {
        let count = self.verdicts.len();
        let passed = self
            .verdicts
            .iter()
            .filter(|it| it.failure.is_none())
            .count();
        let failed = count - passed;
        let scenarios = Vec::from_iter(self.verdicts.iter().map(Verdict::json));
        let result = json!({ "passed": passed, "failed": failed, "scenarios": scenarios });
        if !self.as_json && count > 0 {
            output::print(format_args!("{passed} passed, {failed} failed\n"))?;
        }
        // A reader that has gone must not turn a failure into a success.
        let is_unread = matches!(stop::reason(), Some(stop::Reason::ClosedPipe));
        let error = match outcome {
            Err(error) if !is_unread => error,
            Err(_) => anyhow!("standard output was closed before every scenario had run"),
            Ok(()) if failed > 0 => CommandFailure::new(
                "scenario_failed",
                format!("{failed} of {count} scenarios failed"),
            )
            .into(),
            Ok(()) if self.as_json => return output::print_json(&result),
            Ok(()) => return Ok(()),
        };
        Err(CommandFailure::with_result_of(error, result))
    }
}
