//! Finds bugs in a game module, as `qvm fuzz` does. `docs/fuzzing-games.md` has the method.
//!
//! A *case* is some lines of a scenario. Every case runs as generated code, which counts blocks.
//! One that reaches a new block joins the corpus, and runs again under the sanitizer, where its
//! comparisons give *clues* for further cases.
//!
//! ```no_run
//! use qvm_fuzzer::{Fuzzer, Target};
//! use qvm_server::{GameFile, Options};
//!
//! let target = Target::new(GameFile::open("qagame.qvm")?, Options::default());
//! let fuzzer = Fuzzer::open(target, "fuzzing".as_ref(), 1)?;
//! fuzzer.run(4, || fuzzer.progress().cases > 1_000_000)?;
//! for finding in fuzzer.findings() {
//!     println!("{}: {}", finding.file.display(), finding.message);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod case;
mod clues;
mod dice;
mod folder;
mod jobs;
mod mutation;
mod pool;
mod runner;
mod shrink;
mod sweep;
mod symptom;
mod triage;
mod vocabulary;
mod worker;

use case::{Case, Line};
use folder::Folder;
use jobs::{Care, Job, Queue};
use pool::Pool;
use qvm_runtime::Config;
use qvm_server::scenario::{Cause, Mistake, Scenario};
use qvm_server::{GameFile, Options};
use qvm_tools::Symbols;
use runner::Runner;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, panic, thread};
use worker::Worker;

/// The game to test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    /// Its module.
    pub file: GameFile,
    /// Its server. What the game writes under a `homepath` would carry over from case to case.
    pub options: Options,
    /// Its semantics.
    pub config: Config,
    /// The better these are, the more the sanitizer finds.
    pub symbols: Symbols,
    /// The module's path, for findings to name.
    pub path: Option<PathBuf>,
    /// What else `qvm test` needs to repeat a finding, for a comment in its file.
    pub test_options: String,
}

impl Target {
    /// With the default semantics, and no symbols.
    pub fn new(file: GameFile, options: Options) -> Self {
        Self {
            file,
            options,
            config: Config::new(),
            symbols: Symbols::default(),
            path: None,
            test_options: String::new(),
        }
    }
}

/// A bug that the folder did not have yet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// `fault`, `hang`, or one of the sanitizer's kinds.
    pub kind: String,
    /// What happened.
    pub message: String,
    /// The active functions, the innermost first.
    pub backtrace: Vec<String>,
    /// The steps that lead to it.
    pub steps: Vec<String>,
    /// Its scenario.
    pub file: PathBuf,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The cases that have run.
    pub cases: u64,
    /// The cases that are kept, to make others from.
    pub corpus: usize,
    /// The blocks that have run.
    pub covered_blocks: usize,
    /// The blocks that the module has.
    pub blocks: usize,
    /// The findings of this run.
    pub new_findings: usize,
    /// The findings that the folder had before.
    pub old_findings: usize,
}

/// Why fuzzing cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module cannot be loaded, or fails as its level starts.
    #[error(transparent)]
    Server(#[from] qvm_server::Error),
    /// The game fails before any hostile step.
    #[error("the game fails at `{step}`, with which every case starts: {cause}")]
    Opening {
        /// The step.
        step: String,
        /// What happened.
        cause: Cause,
    },
    /// There is no generated code to count blocks.
    #[error("fuzzing needs the JIT, which this build or this system lacks")]
    NoJit,
    /// A file or folder cannot be used.
    #[error("cannot use {path:?}: {cause}")]
    Folder {
        /// Which.
        path: PathBuf,
        /// What the host said.
        cause: io::Error,
    },
}

/// One run of the fuzzer. Other threads may look at it while it goes on.
pub struct Fuzzer {
    target: Target,
    folder: Folder,
    seed: u64,
    pool: Mutex<Pool>,
    cases: AtomicU64,
    old_findings: Vec<Case>,
    unreadable: Vec<Mistake>,
}

impl Fuzzer {
    /// Checks that the game starts, makes the folder, and takes up what earlier runs left in it.
    pub fn open(target: Target, folder: &Path, seed: u64) -> Result<Self, Error> {
        let mut runner = Runner::counting(&target)?;
        let mut pool = Pool::new(runner.game());
        let folder = Folder::open(folder)?;
        let mut unreadable = Vec::new();
        let old_findings = folder.read_findings(&mut unreadable)?;
        for case in folder.read_corpus(&mut unreadable)? {
            pool.queue(Queue::Clues, Job::whole(case, Care::Run));
        }
        Ok(Self {
            target,
            folder,
            seed,
            pool: Mutex::new(pool),
            cases: AtomicU64::new(0),
            old_findings,
            unreadable,
        })
    }

    /// What is wrong with each of the folder's scenarios that was passed over.
    pub fn unreadable(&self) -> &[Mistake] {
        &self.unreadable
    }

    /// Makes cases from a scenario's cvars and steps.
    pub fn learn_from(&self, scenario: &Scenario) {
        let mut case = Case::new();
        if !scenario.first_cvars().is_empty() {
            case.push(case::ONE_FRAME.into());
            let cvars = scenario.first_cvars().iter();
            case.extend(cvars.map(|(cvar, value)| case::setting(cvar, value)));
            case.push(case::RESTART.into());
        }
        let mut pool = self.pool();
        for line in scenario.actions().take(case::MAX_LINES) {
            case.push(Line::from(line));
            pool.queue(Queue::Clues, Job::at_last_line(case.clone(), Care::Run));
        }
    }

    /// Fuzzes on so many threads, each of which asks between two cases whether it `is_done`.
    pub fn run(&self, threads: usize, is_done: impl Fn() -> bool + Sync) -> Result<(), Error> {
        let has_failed = AtomicBool::new(false);
        let is_done = || has_failed.load(Relaxed) || is_done();
        let mut first = Worker::new(self, 0, &is_done)?;
        first.begin()?;
        let work = |worker: Result<Worker<'_>, Error>| {
            let outcome = worker.and_then(Worker::work);
            has_failed.fetch_or(outcome.is_err(), Relaxed);
            outcome
        };
        thread::scope(|scope| {
            let (work, is_done) = (&work, &is_done);
            let spawn = |number| scope.spawn(move || work(Worker::new(self, number, is_done)));
            let others = Vec::from_iter((1..threads as u64).map(spawn));
            work(Ok(first))?;
            let mut ends = others.into_iter().map(|thread| thread.join());
            ends.try_for_each(|end| end.unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
    }

    /// The figures so far.
    pub fn progress(&self) -> Progress {
        let pool = self.pool();
        Progress {
            cases: self.cases.load(Relaxed),
            corpus: pool.corpus.len(),
            covered_blocks: pool.levels.iter().filter(|&&level| level > 0).count(),
            blocks: pool.levels.len(),
            new_findings: pool.findings.len(),
            old_findings: self.old_findings.len(),
        }
    }

    /// The new findings so far, the oldest first.
    pub fn findings(&self) -> Vec<Finding> {
        self.pool().findings.clone()
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        lock(&self.pool)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
