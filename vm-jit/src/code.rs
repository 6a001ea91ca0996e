//! A module's native code, which its instances share.

use crate::compiler::{Compiler, Workspace};
use crate::helper::HelperAddresses;
use crate::ir::Guess;
use crate::layout::{Links, TrapSite};
use crate::perf_map::PerfMap;
use crate::retreat::{Attempt, Form, Generation};
use crate::schedule::Schedule;
use crate::slots::{BATCH_BYTES, Job, Loops, Outcome, Slots};
use crate::store::Store;
use crate::sys::Arena;
use crate::worker::Worker;
use crate::{CompileError, Options, Ration, Stage, Tiering, lock};
use qvm_core::{Accesses, Backtrace, FunctionIndex, InstructionIndex, Program, QuietThread};
use std::sync::{Arc, Mutex};
use std::thread;

/// A program's native code. Dropping it frees the code and stops its threads, but does not wait for
/// a compilation.
pub struct Code {
    program: Arc<Program>,
    slots: Arc<Slots>,
    tiering: Tiering,
    /// Whether a function that cannot be compiled is an error even where it could be interpreted.
    is_strict: bool,
    /// Without this, a call that asks for code waits for it.
    worker: Option<Worker>,
    schedule: Arc<Mutex<Schedule>>,
    /// The thread that compiles everything ahead of need.
    background: Option<QuietThread>,
    /// For threads that compile only when a call finds no code.
    spare_workspaces: Mutex<Vec<Workspace>>,
}

/// Compiles ahead of need until nothing is left. An error waits for whoever needs the function.
fn compile_ahead(slots: &Slots, schedule: &Mutex<Schedule>) {
    let mut workspace = Workspace::default();
    let next = || lock(schedule).next(&slots.compiler.program);
    while let Some(function) = next() {
        let _ = slots.compile(&mut workspace, &slots.first_job(Form::of_call(function)));
        let _ = slots.publish(BATCH_BYTES);
    }
    let _ = slots.publish(0);
}

fn spawn_ahead(slots: &Arc<Slots>, schedule: &Arc<Mutex<Schedule>>) -> Option<QuietThread> {
    let schedule = Arc::clone(schedule);
    slots.spawn(move |slots| compile_ahead(slots, &schedule))
}

impl Code {
    pub(crate) fn with_helpers(
        program: Arc<Program>,
        options: &Options,
        helpers: HelperAddresses,
    ) -> Self {
        let perf_map = options.perf_map.clone().and_then(PerfMap::open);
        let compiler = Compiler::new(Arc::clone(&program), options, helpers);
        let slots = Arc::new(Slots::new(compiler, Store::new(perf_map)));
        let schedule = Arc::new(Mutex::new(Schedule::new(program.functions().len())));
        // If there is no thread to be had, functions are compiled when first called.
        let spawn = || spawn_ahead(&slots, &schedule);
        let has_worker = match options.tiering {
            Tiering::Off => options.recompiles_aside,
            Tiering::Hot => true,
            Tiering::Random(_) => false,
        };
        Self {
            background: options.background.then(spawn).flatten(),
            program,
            slots,
            tiering: options.tiering,
            is_strict: options.verify,
            worker: has_worker.then(Worker::default),
            schedule,
            spare_workspaces: Mutex::default(),
        }
    }

    /// Finds out whether the system lets this process run generated code.
    pub fn check_system() -> Result<(), CompileError> {
        Arena::probe().map_err(|error| {
            CompileError::new(format_args!(
                "the system forbids executable memory: {error}"
            ))
        })
    }

    /// The program.
    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }

    fn functions(&self) -> impl Iterator<Item = FunctionIndex> {
        (0..self.program.functions().len() as u32).map(FunctionIndex)
    }

    /// Compiles every function that is within budget, on every core, and returns how many there are.
    pub fn compile_all(&self) -> Result<usize, CompileError> {
        let count = self.program.functions().len();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let working = 1 + usize::from(self.has_background());
        // Under a cap, compilations take turns anyway.
        let wanted = if self.ration().is_capped() {
            1
        } else {
            cores.min(count)
        };
        // With fewer threads it only takes longer.
        let helpers = (working..wanted).filter_map(|_| spawn_ahead(&self.slots, &self.schedule));
        let helpers = Vec::from_iter(helpers);
        compile_ahead(&self.slots, &self.schedule);
        helpers.into_iter().for_each(QuietThread::join);
        for function in self.functions() {
            self.demand(function)?;
        }
        Ok(count)
    }

    /// How many functions have been compiled.
    pub fn compiled_functions(&self) -> usize {
        let is_compiled = |&function: &FunctionIndex| {
            let slot = self.slots.existing(function);
            let outcome = slot.and_then(|slot| slot.outcome(Generation::FIRST));
            let for_calls = matches!(outcome, Some(Outcome::Compiled));
            let entry = self.program.function(function).entry;
            for_calls || self.loops(function, entry).any_is_ready
        };
        self.functions().filter(is_compiled).count()
    }

    /// How the code compiled so far keeps within guest memory.
    pub fn accesses(&self) -> Accesses {
        self.slots.compiler.accesses()
    }

    /// What a function looks like at one stage of compilation.
    pub fn listing(&self, function: FunctionIndex, stage: Stage) -> Result<String, CompileError> {
        self.slots.compiler.listing(function, stage)
    }

    /// How much of a cap on memory is left to the host.
    pub fn ration(&self) -> Ration {
        self.slots.compiler.options.ration
    }

    /// The program as the interpreter has it.
    #[inline]
    pub fn interpreted(&self) -> &Arc<qvm_interp::Code> {
        &self.slots.compiler.interpreted
    }

    #[inline]
    pub(crate) fn links(&self) -> &Links {
        &self.slots.compiler.links
    }

    pub(crate) fn tiering(&self) -> Tiering {
        self.tiering
    }

    /// The address of a function's code, if it has any.
    #[inline]
    pub(crate) fn address(&self, function: FunctionIndex) -> Option<usize> {
        self.slots.existing(function)?.address()
    }

    pub(crate) fn loops(&self, function: FunctionIndex, head: InstructionIndex) -> Loops {
        self.slots.loops(function, head)
    }

    /// Adds to the steps that a function has been interpreted for, and gives the sum.
    #[inline]
    pub(crate) fn warm(&self, function: FunctionIndex, steps: u64) -> u64 {
        self.slots.warm(function, steps)
    }

    /// Adds the steps that a retreat has cost, and gives the sum since the code's first.
    pub(crate) fn warm_by_retreat(&self, attempt: Attempt, steps: u64) -> u64 {
        let heat = self.warm(attempt.form.function, steps);
        let slot = self.slots.of(attempt.form);
        slot.heat_since_first_retreat(attempt.generation, heat)
    }

    /// Keeps a guess out of all later code.
    pub(crate) fn refute(&self, guess: Guess) {
        self.slots.compiler.refuted.insert(guess);
    }

    /// Has a form compiled: on another thread if there is a worker, and otherwise at once.
    pub(crate) fn request(&self, attempt: Attempt) -> Result<(), CompileError> {
        let job = self.slots.job(attempt);
        let generation = attempt.generation;
        if job.slot.request(generation) {
            let queue = |worker: &Worker| worker.request(&self.slots, &job);
            let is_queued = self.worker.as_ref().is_some_and(queue);
            if !is_queued {
                // Without a thread, a pause is better than interpreting for ever.
                let _ = self.compile_now(&job, false);
            }
        }
        match job.slot.outcome(generation) {
            Some(Outcome::Failed(error)) if self.is_strict => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Whether a function's calls are left to the interpreter for good.
    pub(crate) fn is_over_budget(&self, function: FunctionIndex) -> bool {
        let slot = self.slots.existing(function);
        let outcome = slot.and_then(|slot| slot.outcome(Generation::FIRST));
        matches!(outcome, Some(Outcome::OverBudget))
    }

    /// The address of a function's code, compiling it first if need be. `None` if it is over budget.
    pub(crate) fn demand(&self, function: FunctionIndex) -> Result<Option<usize>, CompileError> {
        let is_taken = self.has_background() && lock(&self.schedule).call(&self.program, function);
        match self.address(function) {
            Some(address) => Ok(Some(address)),
            None => self.compile_now(&self.slots.first_job(Form::of_call(function)), is_taken),
        }
    }

    /// The same for the code that goes on from one of its loops.
    pub(crate) fn demand_loop(
        &self,
        function: FunctionIndex,
        head: InstructionIndex,
    ) -> Result<Option<usize>, CompileError> {
        let job = self.slots.first_job(Form::of_loop(function, head));
        match job.slot.address() {
            Some(address) => Ok(Some(address)),
            None => self.compile_now(&job, false),
        }
    }

    fn has_background(&self) -> bool {
        self.background.as_ref().is_some_and(QuietThread::is_here)
    }

    /// `is_taken` says that the background thread has begun on the job.
    fn compile_now(&self, job: &Job, is_taken: bool) -> Result<Option<usize>, CompileError> {
        let mut workspace = lock(&self.spare_workspaces).pop().unwrap_or_default();
        // Rather than wait for the other thread, get on with what comes next.
        let next = || lock(&self.schedule).next_expected(&self.program);
        while is_taken
            && job.slot.outcome(job.attempt.generation).is_none()
            && let Some(other) = next()
        {
            let other = self.slots.first_job(Form::of_call(other));
            let _ = self.slots.compile(&mut workspace, &other);
        }
        let outcome = self.slots.compile(&mut workspace, job);
        lock(&self.spare_workspaces).push(workspace);
        if let Outcome::Failed(error) = outcome {
            return Err(error.clone());
        }
        self.slots.publish(0)?;
        Ok(job.slot.address())
    }

    /// Adds the guest frames, inlined ones included, of the native frame that returns here.
    pub(crate) fn add_frames(&self, return_address: usize, backtrace: &mut Backtrace) {
        lock(&self.slots.store).add_frames(&self.program, return_address, backtrace);
    }

    /// The same for the native frame that has called a trap.
    pub(crate) fn add_frames_of_trap(&self, site: TrapSite, backtrace: &mut Backtrace) {
        lock(&self.slots.store).add_frames_of_trap(&self.program, site, backtrace);
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // A thread that is still at work has its own share of the slots, and soon gives up.
        lock(&self.schedule).cancel();
        self.slots.compiler.cancel();
        // In the child of a fork, nothing will ever drop such a share.
        *lock(&self.slots.store) = Store::default();
    }
}
