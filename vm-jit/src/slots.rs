//! Each form in which a module's functions can be compiled, and the compiling of it, once for each
//! generation.

use crate::compiler::{Compiler, Workspace};
use crate::ir::Effort;
use crate::retreat::{Attempt, Form, Generation};
use crate::store::{Announcement, Store};
use crate::{CompileError, lock};
use qvm_core::{FunctionIndex, InstructionIndex};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// Code compiled ahead of need is published in batches of this size, so that it is packed tightly.
pub(crate) const BATCH_BYTES: usize = 64 << 10;

/// Compiling and publishing any function takes about as long as this many more instructions would.
const OVERHEAD_INSTRUCTIONS: usize = 100;

const GENERATIONS: usize = Generation::LAST.0 as usize + 1;

/// One form of one function.
pub(crate) struct Slot {
    pub form: Form,
    /// Each is set by the one thread that compiles that generation, while any other waits.
    compiled: [OnceLock<Result<(), CompileError>>; GENERATIONS],
    /// That of the latest generation to be published.
    address: Announcement,
    /// How many generations have been asked for.
    requested: AtomicU32,
    /// For each generation, its function's heat when its code first retreated.
    heat_at_first_retreat: [OnceLock<u64>; GENERATIONS],
}

impl Slot {
    fn new(form: Form) -> Arc<Self> {
        Arc::new(Self {
            form,
            compiled: Default::default(),
            address: Announcement::default(),
            requested: AtomicU32::new(0),
            heat_at_first_retreat: Default::default(),
        })
    }

    /// Where its code is, once that can run.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        Some(self.address.load(Ordering::Acquire)).filter(|&address| address != 0)
    }

    pub fn outcome(&self, generation: Generation) -> Option<&Result<(), CompileError>> {
        self.compiled[generation.0 as usize].get()
    }

    /// Says whether this is the first request for a generation.
    pub fn request(&self, Generation(earlier): Generation) -> bool {
        self.requested.fetch_max(earlier + 1, Ordering::Relaxed) <= earlier
    }

    /// How much its function's heat has risen since a generation's code first retreated.
    pub fn heat_since_first_retreat(&self, generation: Generation, heat: u64) -> u64 {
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
    /// How many have been asked for.
    pub count: usize,
    pub any_is_ready: bool,
    pub any_is_pending: bool,
}

pub(crate) struct Slots {
    pub compiler: Compiler,
    pub store: Mutex<Store>,
    functions: Box<[Forms]>,
}

impl Slots {
    pub fn new(compiler: Compiler, store: Store) -> Self {
        let functions = compiler.program.functions().iter();
        Self {
            functions: functions.map(|_| Forms::default()).collect(),
            store: Mutex::new(store),
            compiler,
        }
    }

    /// The slot for calls of a function, if it has been wanted.
    #[inline]
    pub fn existing(&self, function: FunctionIndex) -> Option<&Arc<Slot>> {
        self.functions[function.index()].call.get()
    }

    pub fn of(&self, form: Form) -> Arc<Slot> {
        let forms = &self.functions[form.function.index()];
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
            let has_failed = matches!(slot.outcome(Generation::FIRST), Some(Err(_)));
            if slot.form.head == Some(head) {
                loops.address = address;
            }
            loops.count += 1;
            loops.any_is_ready |= address.is_some();
            loops.any_is_pending |= address.is_none() && !has_failed;
        }
        loops
    }

    /// Adds to a function's heat, and gives the sum.
    #[inline]
    pub fn warm(&self, function: FunctionIndex, steps: u64) -> u64 {
        let heat = &self.functions[function.index()].heat;
        heat.fetch_add(steps, Ordering::Relaxed) + steps
    }

    /// How much is to be gained by compiling this form before others.
    pub fn urgency(&self, form: Form) -> u64 {
        let heat = &self.functions[form.function.index()].heat;
        let length = self.compiler.program.function(form.function).range().len();
        heat.load(Ordering::Relaxed) / (OVERHEAD_INSTRUCTIONS + length) as u64
    }

    /// Does a job, unless that has been done. Its code still needs publishing.
    pub fn compile(&self, workspace: &mut Workspace, job: &Job) -> Result<(), CompileError> {
        let compile = || {
            let work = AssertUnwindSafe(|| self.compiler.compile(workspace, job.attempt));
            let compiled = catch_unwind(work).unwrap_or_else(|_| {
                *workspace = Workspace::default();
                Err(CompileError::new("the compiler panicked, which is a bug"))
            })?;
            lock(&self.store).add(compiled, Arc::clone(&job.slot.address));
            Ok(())
        };
        let outcome = &job.slot.compiled[job.attempt.generation.0 as usize];
        outcome.get_or_init(compile).clone()
    }

    /// Makes all compiled code executable, if there is more than `threshold` bytes of it.
    pub fn publish(&self, threshold: usize) -> Result<(), CompileError> {
        lock(&self.store).publish(&self.compiler.program, threshold)
    }
}
