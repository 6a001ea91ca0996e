//! Each form in which a module's functions can be compiled, and the compiling of it, once for each
//! generation.

use super::shelf::Shelf;
use super::store::{Announcement, Store};
use crate::compiler::{Compiled, Compiler, Workspace};
use crate::ir::Effort;
use crate::retreat::{Attempt, Form, Generation};
use crate::{CompileError, lock};
use qvm_core::fork::{self, PerProcess, Process};
use qvm_core::{FunctionIndex, InstructionIndex, QuietThread};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Compiling and publishing any function takes about as long as this many more instructions would.
const OVERHEAD_INSTRUCTIONS: usize = 100;

const GENERATIONS: usize = Generation::LAST.0 as usize + 1;

/// How a compilation has ended. It is never tried again.
pub(crate) enum Outcome {
    Compiled(Arc<Compiled>),
    /// The interpreter, or the code of an earlier generation, goes on with the work.
    OverBudget,
    Failed(CompileError),
    /// An earlier run has made this attempt, and has left no code of it.
    Passed,
}

/// Rises with the generation, and with each fork: the child lacks the thread that the parent asked.
fn request_number(generation: Generation) -> u64 {
    u64::from(Process::current().forks()) << 32 | u64::from(generation.0 + 1)
}

/// One form of one function.
pub(crate) struct Slot {
    pub form: Form,
    /// Held by the one thread that is compiling it, while any other waits.
    turn: PerProcess<Mutex<()>>,
    outcomes: [OnceLock<Outcome>; GENERATIONS],
    /// That of the latest generation to be published.
    address: Announcement,
    /// The latest [`request_number`].
    requested: AtomicU64,
    /// For each generation, its function's heat when its code first retreated.
    heat_at_first_retreat: [OnceLock<u64>; GENERATIONS],
}

impl Slot {
    fn new(form: Form) -> Arc<Self> {
        Arc::new(Self {
            form,
            turn: PerProcess::new(),
            outcomes: Default::default(),
            address: Announcement::default(),
            requested: AtomicU64::new(0),
            heat_at_first_retreat: Default::default(),
        })
    }

    /// Where its code is, once that can run.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        Some(self.address.load(Ordering::Acquire)).filter(|&address| address != 0)
    }

    pub fn outcome(&self, generation: Generation) -> Option<&Outcome> {
        self.outcomes[generation.0 as usize].get()
    }

    /// How many generations have ended, and the latest code among them.
    pub fn progress(&self) -> (u32, Option<&Arc<Compiled>>) {
        let (mut ended, mut latest) = (0, None);
        for outcome in self.outcomes.iter().map_while(OnceLock::get) {
            ended += 1;
            if let Outcome::Compiled(compiled) = outcome {
                latest = Some(compiled);
            }
        }
        (ended, latest)
    }

    pub fn has_retreated(&self, generation: Generation) -> bool {
        let heat = &self.heat_at_first_retreat[generation.0 as usize];
        heat.get().is_some()
    }

    /// Whether it will never have code.
    pub fn is_interpreted(&self) -> bool {
        matches!(self.progress(), (1.., None))
    }

    /// Whether its first code is on the way.
    fn is_pending(&self) -> bool {
        let is_requested =
            self.requested.load(Ordering::Relaxed) >= request_number(Generation::FIRST);
        is_requested && self.address().is_none() && !self.is_interpreted()
    }

    /// Says whether this is the first request for a generation.
    pub fn request(&self, generation: Generation) -> bool {
        let number = request_number(generation);
        self.requested.fetch_max(number, Ordering::Relaxed) < number
    }

    /// How much its function's heat has risen since a generation's code first retreated.
    pub fn heat_since_first_retreat(&self, generation: Generation, heat: u64) -> u64 {
        let _postponed = fork::postpone();
        let first = self.heat_at_first_retreat[generation.0 as usize].get_or_init(|| heat);
        heat.saturating_sub(*first)
    }
}

/// A compilation that is wanted.
#[derive(Clone)]
pub(crate) struct Job {
    pub slot: Arc<Slot>,
    pub attempt: Attempt,
}

/// What is known of one function. Its slots are made when first wanted.
#[derive(Default)]
struct Forms {
    call: OnceLock<Arc<Slot>>,
    /// The steps that all instances have interpreted.
    heat: AtomicU64,
    loops: Mutex<Vec<Arc<Slot>>>,
}

/// The state of a function's loops, as seen from one head.
#[derive(Default)]
pub(crate) struct Loops {
    /// The code that goes on from that head.
    pub address: Option<usize>,
    /// Whether there will never be any.
    pub is_interpreted: bool,
    /// How many have been asked for.
    pub count: usize,
    pub any_is_ready: bool,
    pub any_is_pending: bool,
}

pub(crate) struct Slots {
    pub compiler: Compiler,
    pub store: Mutex<Store>,
    functions: Box<[Forms]>,
    /// Where the code is kept between runs.
    pub shelf: OnceLock<Box<dyn Shelf>>,
    /// Whether a function has been compiled for calls since the code was last put there.
    pub has_news: AtomicBool,
}

impl Slots {
    pub fn new(compiler: Compiler, store: Store) -> Self {
        let functions = compiler.program.functions().iter();
        Self {
            functions: functions.map(|_| Forms::default()).collect(),
            store: Mutex::new(store),
            shelf: OnceLock::new(),
            has_news: AtomicBool::new(false),
            compiler,
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionIndex> + use<> {
        (0..self.functions.len() as u32).map(FunctionIndex)
    }

    /// The slot for calls of a function, if it has been wanted.
    #[inline]
    pub fn existing(&self, function: FunctionIndex) -> Option<&Arc<Slot>> {
        self.functions[function.index()].call.get()
    }

    pub fn of(&self, form: Form) -> Arc<Slot> {
        let forms = &self.functions[form.function.index()];
        let _postponed = fork::postpone();
        if form.head.is_none() {
            return Arc::clone(forms.call.get_or_init(|| Slot::new(form)));
        }
        let mut loops = lock(&forms.loops);
        match loops.iter().find(|slot| slot.form.head == form.head) {
            Some(slot) => Arc::clone(slot),
            None => Arc::clone(loops.push_mut(Slot::new(form))),
        }
    }

    pub fn job(&self, attempt: Attempt) -> Job {
        let slot = self.of(attempt.form);
        Job { slot, attempt }
    }

    /// The first compilation of a form whose heat is not known.
    pub fn first_job(&self, form: Form) -> Job {
        self.job(Attempt::first(form, Effort::Full))
    }

    pub fn loops(&self, function: FunctionIndex, head: InstructionIndex) -> Loops {
        let mut loops = Loops::default();
        for slot in lock(&self.functions[function.index()].loops).iter() {
            let address = slot.address();
            if slot.form.head == Some(head) {
                loops.address = address;
                loops.is_interpreted = slot.is_interpreted();
            }
            loops.count += 1;
            loops.any_is_ready |= address.is_some();
            loops.any_is_pending |= slot.is_pending();
        }
        loops
    }

    /// Adds to a function's heat, and gives the sum.
    #[inline]
    pub fn warm(&self, function: FunctionIndex, steps: u64) -> u64 {
        let heat = &self.functions[function.index()].heat;
        heat.fetch_add(steps, Ordering::Relaxed) + steps
    }

    pub fn heat(&self, function: FunctionIndex) -> u64 {
        let heat = &self.functions[function.index()].heat;
        heat.load(Ordering::Relaxed)
    }

    /// About what compiling a form takes, in instructions.
    pub fn work(&self, form: Form) -> u64 {
        let length = self.compiler.program.function(form.function).range().len();
        (OVERHEAD_INSTRUCTIONS + length) as u64
    }

    /// How much is to be gained by compiling this form before others.
    pub fn urgency(&self, form: Form) -> u64 {
        self.heat(form.function) / self.work(form)
    }

    /// Starts a thread to compile on, if the system has one and memory for it.
    pub fn spawn(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) + Send + 'static,
    ) -> Option<QuietThread> {
        if !self.compiler.options.ration.allows_thread() {
            return None;
        }
        let slots = Arc::clone(self);
        QuietThread::spawn("qvm-compile", move || work(&slots)).ok()
    }

    /// Does a job, unless that has been done. Its code still needs publishing.
    pub fn compile<'a>(&self, workspace: &mut Workspace, job: &'a Job) -> &'a Outcome {
        let outcome = &job.slot.outcomes[job.attempt.generation.0 as usize];
        let turn = job.slot.turn.get();
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(outcome) = outcome.get() {
            return outcome;
        }
        let compiled = self.compile_afresh(workspace, job.attempt);
        // A child is to find both the code and the outcome, or neither.
        let _postponed = fork::postpone();
        let outcome = outcome.get_or_init(|| match compiled {
            Ok(Some(compiled)) => self.add(&job.slot, Arc::new(compiled)),
            Ok(None) => Outcome::OverBudget,
            Err(error) => Outcome::Failed(error),
        });
        if job.attempt.form.head.is_none() {
            self.has_news.store(true, Ordering::Release);
        }
        outcome
    }

    fn add(&self, slot: &Slot, compiled: Arc<Compiled>) -> Outcome {
        lock(&self.store).add(Arc::clone(&compiled), Arc::clone(&slot.address));
        Outcome::Compiled(compiled)
    }

    /// Gives a new slot the [progress](Slot::progress) of an earlier run. Its code still needs
    /// publishing.
    pub fn resume(&self, form: Form, ended: u32, latest: Option<Arc<Compiled>>) {
        let slot = self.of(form);
        if let Some(compiled) = latest {
            self.compiler.reserve(compiled.unit);
            let Generation(generation) = compiled.retreats.attempt.generation;
            let outcome = &slot.outcomes[generation as usize];
            outcome.get_or_init(|| self.add(&slot, compiled));
        }
        for generation in (0..ended).map(Generation) {
            slot.request(generation);
            slot.outcomes[generation.0 as usize].get_or_init(|| Outcome::Passed);
        }
    }

    fn compile_afresh(
        &self,
        workspace: &mut Workspace,
        attempt: Attempt,
    ) -> Result<Option<Compiled>, CompileError> {
        let work = AssertUnwindSafe(|| self.compiler.compile(workspace, attempt));
        catch_unwind(work).unwrap_or_else(|_| {
            *workspace = Workspace::default();
            Err(CompileError::new("the compiler panicked, which is a bug"))
        })
    }

    /// Makes all compiled code executable, if there is more than `threshold` bytes of it.
    pub fn publish(&self, threshold: usize) -> Result<(), CompileError> {
        lock(&self.store).publish(&self.compiler.program, threshold)
    }
}
