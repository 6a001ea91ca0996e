//! A module's native code, which its instances share.

use super::eager;
use super::perf_map::PerfMap;
use super::saving::{self, Experience};
use super::shelf::Shelf;
use super::slots::{Job, Loops, Outcome, Slots};
use super::store::Store;
use super::worker::Worker;
use crate::build::Refuted;
use crate::compiler::{Compiled, Compiler, Workspace};
use crate::layout::{SlotOffsets, TrapSite, UnitId};
use crate::retreat::{Attempt, Form, Generation};
use crate::sys::Arena;
use crate::{CompileError, Options, Ration, Stage, lock};
use qvm_core::{Accesses, Backtrace, FunctionIndex, InstructionIndex, Program};
use std::io;
use std::sync::{Arc, Mutex};

/// A program's native code. Dropping it frees the code and stops its threads. It waits for a
/// compilation only to [save](Self::save) the code on a shelf.
pub struct Code {
    program: Arc<Program>,
    slot_offsets: SlotOffsets,
    slots: Arc<Slots>,
    /// Without this, a call that asks for code waits for it.
    worker: Option<Worker>,
    /// For threads that compile only when a call finds no code.
    spare_workspaces: Mutex<Vec<Workspace>>,
}

impl Code {
    /// Prepares to compile a program. No function is compiled before this returns.
    pub fn new(program: Arc<Program>, options: &Options) -> Self {
        let perf_map = options.perf_map.clone().and_then(PerfMap::open);
        let compiler = Compiler::new(Arc::clone(&program), options);
        let slots = Arc::new(Slots::new(compiler, Store::new(perf_map)));
        Self {
            slot_offsets: SlotOffsets::new(&program),
            program,
            slots,
            worker: options.mode.has_worker().then(Worker::default),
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

    /// All that its code depends on, other than the program: the build, the CPU and some options.
    pub fn fingerprint(&self) -> String {
        self.slots.compiler.fingerprint()
    }

    /// Starts from the code on a shelf, and keeps its own there from now on.
    pub fn keep_on(&mut self, shelf: Box<dyn Shelf>) {
        self.slots.shelf.get_or_init(|| shelf);
        saving::restore(&self.slots);
    }

    /// Starts from what has been seen of the same file, in place of any code on the shelf.
    pub fn learn_from(&mut self, teacher: &Self, shelf: Box<dyn Shelf>) {
        self.slots.shelf.get_or_init(|| shelf);
        Experience::of(&teacher.slots).give_to(&self.slots);
    }

    /// Compiles what has been interpreted, for about a second, and puts the code on its shelf.
    /// Says whether nothing is left to compile.
    pub fn save(&self) -> io::Result<bool> {
        saving::save(&self.slots, &mut Workspace::default())
    }

    /// Compiles every function that is within budget, on every core, and returns how many there are.
    pub fn compile_all(&self) -> Result<usize, CompileError> {
        eager::compile_every_function(&self.slots);
        for function in self.slots.functions() {
            self.demand(function)?;
        }
        Ok(self.program.functions().len())
    }

    /// How many functions have been compiled.
    pub fn compiled_functions(&self) -> usize {
        let is_compiled = |&function: &FunctionIndex| {
            let slot = self.slots.existing(function);
            let for_calls = slot.is_some_and(|slot| slot.progress().1.is_some());
            let entry = self.program.function(function).entry;
            for_calls || self.loops(function, entry).any_is_ready
        };
        self.slots.functions().filter(is_compiled).count()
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
        self.options().ration
    }

    /// The program as the interpreter has it.
    #[inline]
    pub fn interpreted(&self) -> &Arc<qvm_interp::Code> {
        &self.slots.compiler.interpreted
    }

    #[inline]
    pub(crate) fn slot_offsets(&self) -> &SlotOffsets {
        &self.slot_offsets
    }

    pub(crate) fn options(&self) -> &Options {
        &self.slots.compiler.options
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

    /// What later code must not take for granted.
    pub(crate) fn refuted(&self) -> &Refuted {
        &self.slots.compiler.refuted
    }

    /// Code that has run.
    pub(crate) fn unit(&self, unit: UnitId) -> Arc<Compiled> {
        Arc::clone(lock(&self.slots.store).unit(unit))
    }

    /// Has a form compiled: on another thread if there is a worker, and otherwise at once.
    pub(crate) fn request(&self, attempt: Attempt) -> Result<(), CompileError> {
        let job = self.slots.job(attempt);
        let generation = attempt.generation;
        let is_new = job.slot.request(generation);
        if is_new {
            self.start(&job);
        }
        match job.slot.outcome(generation) {
            // Unless verifying, a function that cannot be compiled is just interpreted.
            Some(Outcome::Failed(error)) if self.options().verify => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Queues a job, or else does it. Its slot keeps the outcome.
    fn start(&self, job: &Job) {
        if let Some(worker) = &self.worker {
            let is_queued = worker.queue(&self.slots, job);
            if is_queued {
                return;
            }
        }
        // Without a thread, a pause is better than interpreting for ever.
        let _ = self.compile_now(job);
    }

    /// Whether a function's calls are left to the interpreter for good.
    pub(crate) fn is_over_budget(&self, function: FunctionIndex) -> bool {
        let Some(slot) = self.slots.existing(function) else {
            return false;
        };
        let has_failed = matches!(slot.outcome(Generation::FIRST), Some(Outcome::Failed(_)));
        slot.is_interpreted() && !has_failed
    }

    /// The address of a function's code, compiling it first if need be. `None` if it is over budget.
    pub(crate) fn demand(&self, function: FunctionIndex) -> Result<Option<usize>, CompileError> {
        match self.address(function) {
            Some(address) => Ok(Some(address)),
            None => self.compile_now(&self.slots.first_job(Form::of_call(function))),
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
            None => self.compile_now(&job),
        }
    }

    /// Does a job on this thread, unless it has been done, and gives the address of its code.
    fn compile_now(&self, job: &Job) -> Result<Option<usize>, CompileError> {
        let mut workspace = lock(&self.spare_workspaces).pop().unwrap_or_default();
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
        // Whoever cares about the error saves first.
        let _ = self.save();
        // A thread that is still at work has its own share of the slots, and soon gives up.
        self.slots.compiler.cancel();
        // In the child of a fork, nothing will ever drop such a share.
        *lock(&self.slots.store) = Store::default();
    }
}
