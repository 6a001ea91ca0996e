//! Runs cases from snapshots, either as code that counts blocks or under the sanitizer.

use crate::case::{self, Case, Line, Message};
use crate::clues::{Clue, Listener};
use crate::symptom::{Blame, Kind, Symptom};
use crate::{Error, Target, lock, vocabulary};
use qvm_core::{CallError, FaultKind, Node, Step};
use qvm_runtime::traps::ModuleKind;
use qvm_runtime::{Backend, Compilation, Config, Module, Observer, Reference};
use qvm_server::Game;
use qvm_server::scenario::{Cause, Moment, Rehearsal};
use qvm_workbench::{Finding, FindingKind, Sanitizer};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A level that takes more than this to start has hung.
const STARTING_FUEL: u64 = 1 << 30;
/// So has a step or a frame that takes this much, and several times what the level did.
const LEAST_FUEL: u64 = 5_000_000;
const STARTS_IN_A_STEP: u64 = 8;

/// The sanitizer leaves a case after this many instructions, which take it under a second.
const USUAL_PATIENCE: u64 = 40_000_000;

/// The first two are of the level's start and of the opening, and stay.
const MAX_SNAPSHOTS: usize = 128;
const LASTING_SNAPSHOTS: usize = 2;

/// What a runner and its observer tell each other between calls of the module.
#[derive(Default)]
struct Mail {
    /// As a case starts, how many instructions it may take.
    patience: Option<u64>,
    listener: Option<Listener>,
    findings: Vec<Finding>,
}

struct Watcher {
    mail: Arc<Mutex<Mail>>,
    sanitizer: Sanitizer,
    listener: Option<Listener>,
    /// How many calls of `vmMain` are active.
    depth: usize,
    instructions_left: u64,
}

impl Observer for Watcher {
    fn call_started(&mut self, arguments: &[i32]) {
        if self.depth == 0 {
            let mut mail = lock(&self.mail);
            self.listener = mail.listener.take();
            if let Some(patience) = mail.patience.take() {
                self.instructions_left = patience;
                self.sanitizer.forget_reports();
            }
        }
        self.depth += 1;
        self.sanitizer.call_started(arguments);
    }

    fn call_ended(&mut self, result: Result<i32, &dyn std::error::Error>) {
        self.sanitizer.call_ended(result);
        self.depth -= 1;
        if self.depth == 0 {
            lock(&self.mail).listener = self.listener.take();
        }
    }

    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        self.watch(step, step.program().nodes()[step.current().at.index()])
    }

    fn lead(&mut self, machine: &mut Reference) -> Result<(), CallError> {
        machine.lead(
            #[inline(always)]
            |step, node| self.watch(step, node),
        )
    }
}

impl Watcher {
    #[inline(always)]
    fn watch(&mut self, step: Step<'_>, node: Node) -> ControlFlow<()> {
        if self.instructions_left == 0 {
            return ControlFlow::Break(());
        }
        self.instructions_left -= 1;
        if let Some(listener) = &mut self.listener {
            listener.step(step, node);
        }
        self.sanitizer.check(step, node)
    }
}

/// What came of a case.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The lines that were taken, up to the one with the last symptom if that ended the case.
    pub case: Case,
    pub symptoms: Vec<Symptom>,
    /// Whether it ran to its end. Otherwise its blocks say nothing.
    pub is_complete: bool,
    pub clues: Vec<Clue>,
}

pub(crate) struct Runner {
    rehearsal: Rehearsal,
    module: Module,
    blame: Blame,
    mail: Arc<Mutex<Mail>>,
    /// The game after each of some recent beginnings of cases.
    snapshots: Vec<(Case, Moment)>,
    /// For a step, or for each frame of a wait.
    pub fuel: u64,
    /// How many instructions of a case the sanitizer watches.
    pub patience: u64,
    /// What the sanitizer says of the level's start and the opening. No case has these.
    pub background: Vec<Symptom>,
}

impl Runner {
    pub fn counting(target: &Target) -> Result<Self, Error> {
        let config = qvm_workbench::counting(target.config.clone()).compilation(Compilation::Lazy);
        let mut runner = Self::load(target, config.verify_code(false))?;
        if runner.module.backend() != Backend::Jit {
            return Err(Error::NoJit);
        }
        runner.start()?;
        Ok(runner)
    }

    pub fn sanitizing(target: &Target) -> Result<Self, Error> {
        let mut runner = Self::load(target, qvm_workbench::stepping(target.config.clone()))?;
        let mail = Arc::clone(&runner.mail);
        let report = move |finding: &Finding| {
            lock(&mail).findings.push(finding.clone());
            ControlFlow::Continue(())
        };
        let catalog = target.options.dialect.catalog(ModuleKind::Qagame);
        let watcher = Watcher {
            mail: Arc::clone(&runner.mail),
            sanitizer: Sanitizer::new(&runner.module, target.symbols.clone(), catalog, report),
            listener: None,
            depth: 0,
            instructions_left: u64::MAX,
        };
        runner.rehearsal.game_mut().instance_mut().observe(watcher);
        runner.start()?;
        runner.background = runner.take_findings(0);
        Ok(runner)
    }

    fn load(target: &Target, config: Config) -> Result<Self, Error> {
        let config = config.rollback(true).fuel(true);
        let mut rehearsal = Rehearsal::new(&target.file, &target.options, config)?;
        let module = rehearsal.game_mut().instance().module().clone();
        Ok(Self {
            rehearsal,
            blame: Blame::new(module.program()),
            module,
            mail: Arc::default(),
            snapshots: Vec::new(),
            fuel: LEAST_FUEL,
            patience: USUAL_PATIENCE,
            background: Vec::new(),
        })
    }

    fn start(&mut self) -> Result<(), Error> {
        let instance = self.rehearsal.game_mut().instance_mut();
        instance
            .set_fuel(STARTING_FUEL)
            .map_err(qvm_server::Error::from)?;
        self.rehearsal.start()?;
        let used = STARTING_FUEL - self.game().instance().fuel().unwrap_or_default();
        self.fuel = LEAST_FUEL.max(STARTS_IN_A_STEP * used);
        self.rehearsal.limit_fuel(self.fuel);
        self.save(&[]);
        let opening = case::opening();
        for line in &opening {
            let step = line.to_string();
            let taken = self.rehearsal.take(line);
            taken.map_err(|cause| Error::Opening { step, cause })?;
        }
        self.save(&opening);
        Ok(())
    }

    pub fn game(&mut self) -> &Game {
        self.rehearsal.game_mut()
    }

    /// How often the last case entered each block, from its line `from` on.
    pub fn counts(&self) -> &[AtomicU64] {
        self.module.program().blocks().counts()
    }

    /// Runs a case. The game as it is before the line `from` is kept for cases that start alike.
    pub fn run(&mut self, case: &[Line], from: usize) -> Outcome {
        self.run_with(case, from, None)
    }

    /// Also gathers clues from the message in the line `at`, if this runner sanitizes.
    pub fn study(&mut self, case: &[Line], at: usize) -> Outcome {
        self.run_with(case, at, Message::parse(&case[at]))
    }

    fn run_with(&mut self, case: &[Line], from: usize, mut studied: Option<Message>) -> Outcome {
        let mut outcome = Outcome {
            case: self.restore(&case[..from]),
            ..Outcome::default()
        };
        let restored = outcome.case.len();
        self.rehearsal.limit_fuel(self.fuel);
        lock(&self.mail).patience = Some(self.patience);
        for (at, line) in case.iter().enumerate().skip(restored) {
            if at == from {
                if at > restored {
                    self.save(&outcome.case);
                }
                self.counts().iter().for_each(|it| it.store(0, Relaxed));
                if let Some(message) = studied.take() {
                    let literals = vocabulary::literals(self.game());
                    lock(&self.mail).listener = Some(Listener::new(message, literals));
                }
            }
            if self.take(line, &mut outcome).is_break() {
                return outcome;
            }
        }
        outcome.is_complete = from < case.len();
        outcome
    }

    fn take(&mut self, line: &Line, outcome: &mut Outcome) -> ControlFlow<()> {
        let taken = self.rehearsal.take(line);
        if let Some(listener) = lock(&self.mail).listener.take() {
            outcome.clues = listener.clues;
        }
        if !matches!(taken, Ok(false)) {
            outcome.case.push(Line::clone(line));
        }
        // What follows a bad access in its step is likely to come of it, as is all after a write.
        for symptom in self.take_findings(outcome.case.len()) {
            let is_access = symptom.signature.kind != Kind::Sanitizer(FindingKind::Uninitialised);
            let is_write = symptom.message.starts_with("a write");
            outcome.symptoms.push(symptom);
            if is_write || (is_access && taken.is_err()) {
                return ControlFlow::Break(());
            } else if is_access {
                break;
            }
        }
        let Err(cause) = taken else {
            return ControlFlow::Continue(());
        };
        if let Cause::Server(error) = cause
            && let Some(fault) = error.fault()
            && *fault.kind() != FaultKind::Interrupted
        {
            let (kind, message) = match fault.kind() {
                FaultKind::OutOfFuel => (Kind::Hang, "the module does not return".into()),
                other => (Kind::Fault, other.to_string()),
            };
            let symptom = self
                .blame
                .symptom(kind, message, fault.backtrace(), outcome.case.len());
            outcome.symptoms.push(symptom);
        }
        ControlFlow::Break(())
    }

    fn take_findings(&mut self, lines: usize) -> Vec<Symptom> {
        let findings = std::mem::take(&mut lock(&self.mail).findings);
        let symptom = |it: Finding| {
            self.blame
                .symptom(Kind::Sanitizer(it.kind), it.message, &it.backtrace, lines)
        };
        let is_new = |it: &Symptom| {
            self.background
                .iter()
                .all(|old| old.signature != it.signature)
        };
        findings.into_iter().map(symptom).filter(is_new).collect()
    }

    fn save(&mut self, lines: &[Line]) {
        if self.snapshots.len() == MAX_SNAPSHOTS {
            self.snapshots.remove(LASTING_SNAPSHOTS);
        }
        self.snapshots.push((lines.into(), self.rehearsal.save()));
    }

    /// Goes as far into these lines as a snapshot reaches, and gives those that it has passed.
    fn restore(&mut self, lines: &[Line]) -> Case {
        let fitting = self
            .snapshots
            .iter()
            .filter(|(it, _)| lines.starts_with(it));
        let longest = fitting.max_by_key(|(it, _)| it.len());
        let (passed, moment) = longest.expect("the first snapshot has no lines");
        self.rehearsal.restore(moment).expect("it is of this game");
        passed.clone()
    }
}
