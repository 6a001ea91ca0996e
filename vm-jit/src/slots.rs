//! Each form in which a module's functions can be compiled, and the compiling of it, once.

use crate::compiler::{Compiler, Form, Workspace};
use crate::ir::Tier;
use crate::store::{Announcement, Store};
use crate::{CompileError, lock};
use qvm_core::{FunctionIndex, InstructionIndex};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// Code compiled ahead of need is published in batches of this size, so that it is packed tightly.
pub(crate) const BATCH_BYTES: usize = 64 << 10;

/// One form of one function.
pub(crate) struct Slot {
    pub form: Form,
    /// Set by the one thread that compiles it, while any other waits.
    compiled: OnceLock<Result<(), CompileError>>,
    address: Announcement,
    is_requested: AtomicBool,
}

impl Slot {
    fn new(form: Form) -> Arc<Self> {
        Arc::new(Self {
            form,
            compiled: OnceLock::new(),
            address: Announcement::default(),
            is_requested: AtomicBool::new(false),
        })
    }

    /// Where its code is, once that can run.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        Some(self.address.load(Ordering::Acquire)).filter(|&address| address != 0)
    }

    pub fn outcome(&self) -> Option<&Result<(), CompileError>> {
        self.compiled.get()
    }

    /// Says whether this is the first request for it.
    pub fn request(&self) -> bool {
        !self.is_requested.swap(true, Ordering::Relaxed)
    }
}

/// What is known of one function. Its slots are made when first wanted.
#[derive(Default)]
struct Forms {
    /// For each tier.
    calls: [OnceLock<Arc<Slot>>; 2],
    /// The steps that all instances have interpreted for want of each tier.
    heat: [AtomicU64; 2],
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

    #[inline]
    pub fn existing(&self, function: FunctionIndex, tier: Tier) -> Option<&Arc<Slot>> {
        self.functions[function.index()].calls[tier as usize].get()
    }

    pub fn for_call(&self, function: FunctionIndex, tier: Tier) -> &Arc<Slot> {
        let slot = &self.functions[function.index()].calls[tier as usize];
        slot.get_or_init(|| Slot::new(Form::of_call(function, tier)))
    }

    pub fn for_loop(&self, function: FunctionIndex, head: InstructionIndex) -> Arc<Slot> {
        let mut loops = lock(&self.functions[function.index()].loops);
        match loops.iter().find(|slot| slot.form.head == Some(head)) {
            Some(slot) => Arc::clone(slot),
            None => Arc::clone(loops.push_mut(Slot::new(Form::of_loop(function, head)))),
        }
    }

    pub fn loops(&self, function: FunctionIndex, head: InstructionIndex) -> Loops {
        let mut loops = Loops::default();
        for slot in lock(&self.functions[function.index()].loops).iter() {
            let address = slot.address();
            let has_failed = matches!(slot.outcome(), Some(Err(_)));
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
    pub fn warm(&self, function: FunctionIndex, tier: Tier, steps: u64) -> u64 {
        let heat = &self.functions[function.index()].heat[tier as usize];
        heat.fetch_add(steps, Ordering::Relaxed) + steps
    }

    /// How much is to be gained by compiling this form before others.
    pub fn urgency(&self, form: Form) -> u64 {
        if form.head.is_some() {
            return u64::MAX;
        }
        let heat = &self.functions[form.function.index()].heat[form.tier as usize];
        let length = self.compiler.program.function(form.function).range().len();
        heat.load(Ordering::Relaxed) / length as u64
    }

    /// Compiles a slot, unless that has been done. Its code still needs publishing.
    pub fn compile(&self, workspace: &mut Workspace, slot: &Slot) -> Result<(), CompileError> {
        let compile = || {
            let attempt = AssertUnwindSafe(|| self.compiler.compile(workspace, slot.form));
            let compiled = catch_unwind(attempt).unwrap_or_else(|_| {
                *workspace = Workspace::default();
                Err(CompileError::new("the compiler panicked, which is a bug"))
            })?;
            lock(&self.store).add(compiled, Arc::clone(&slot.address));
            Ok(())
        };
        slot.compiled.get_or_init(compile).clone()
    }

    /// Makes all compiled code executable, if there is more than `threshold` bytes of it.
    pub fn publish(&self, threshold: usize) -> Result<(), CompileError> {
        lock(&self.store).publish(&self.compiler.program, threshold)
    }
}
