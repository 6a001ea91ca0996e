//! A module's native code, compiled on demand and shared by its instances.

use crate::compiler::{Compiler, Marks, Workspace};
use crate::emit::Tier;
use crate::runtime::{CodeMemory, Mark};
use crate::schedule::Schedule;
use crate::{CompileError, Options, Stage};
use qvm_core::{Backtrace, FunctionIndex, InstructionIndex, Program};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

/// Code compiled ahead of need is published in batches of this size, so that it is packed tightly.
const BATCH_BYTES: usize = 64 << 10;

/// One tier of one function.
#[derive(Default)]
struct Slot {
    /// Set by the one thread that compiles it, while any other waits.
    compiled: OnceLock<Result<(), CompileError>>,
    /// 0 until it is executable.
    address: AtomicUsize,
}

struct Store {
    memory: CodeMemory,
    unpublished: Vec<(Tier, crate::compiler::Compiled)>,
    /// By the address of each function's code.
    marks: BTreeMap<usize, Marks>,
    perf_map: Option<(File, Arc<BTreeMap<InstructionIndex, String>>)>,
}

struct Shared {
    compiler: Compiler,
    slots: Box<[[Slot; 2]]>,
    store: Mutex<Store>,
    schedule: Mutex<Schedule>,
    /// For threads that compile only when a call finds no code.
    spare_workspaces: Mutex<Vec<Workspace>>,
}

/// Nothing here is left inconsistent by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A program's native code. Dropping it stops its thread and frees the code.
pub struct Code {
    shared: Arc<Shared>,
    background: Option<JoinHandle<()>>,
}

impl Code {
    /// Prepares to compile a program. No function is compiled before this returns.
    pub fn new(program: Arc<Program>, options: &Options) -> Self {
        // A profile is a convenience: without the file, `perf` just shows addresses.
        let perf_map = options.perf_map.clone().and_then(|names| {
            let path = format!("/tmp/perf-{}.map", std::process::id());
            Some((
                File::options().create(true).append(true).open(path).ok()?,
                names,
            ))
        });
        let store = Store {
            memory: CodeMemory::default(),
            unpublished: Vec::new(),
            marks: BTreeMap::new(),
            perf_map,
        };
        let shared = Arc::new(Shared {
            slots: program
                .functions()
                .iter()
                .map(|_| Default::default())
                .collect(),
            schedule: Mutex::new(Schedule::new(program.functions().len())),
            compiler: Compiler::new(program, options.verify),
            store: Mutex::new(store),
            spare_workspaces: Mutex::default(),
        });
        // If there is no thread to be had, functions are compiled when first called.
        let worker = Arc::clone(&shared);
        let spawn = || {
            thread::Builder::new()
                .name("qvm-compile".into())
                .spawn(move || worker.work())
                .ok()
        };
        Self {
            shared,
            background: options.background.then(spawn).flatten(),
        }
    }

    /// The program.
    #[inline]
    pub fn program(&self) -> &Program {
        &self.shared.compiler.program
    }

    /// Compiles every function, on every core, and returns how many there are.
    pub fn compile_all(&self) -> Result<usize, CompileError> {
        let shared = &*self.shared;
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            for _ in 1 + usize::from(self.background.is_some())..cores.min(shared.slots.len()) {
                // With fewer threads it only takes longer.
                let _ = thread::Builder::new().spawn_scoped(scope, || shared.work());
            }
            shared.work();
        });
        let mut functions = (0..shared.slots.len() as u32).map(FunctionIndex);
        functions.try_for_each(|function| self.demand(function, Tier::Optimised).map(drop))?;
        Ok(shared.slots.len())
    }

    /// How many functions have been compiled.
    pub fn compiled_functions(&self) -> usize {
        let slots = self
            .shared
            .slots
            .iter()
            .map(|tiers| &tiers[Tier::Optimised as usize]);
        slots
            .filter(|slot| matches!(slot.compiled.get(), Some(Ok(()))))
            .count()
    }

    /// What a function looks like at one stage of compilation.
    pub fn listing(&self, function: FunctionIndex, stage: Stage) -> Result<String, CompileError> {
        self.shared.compiler.listing(function, stage)
    }

    /// The address of a function's code, compiling it first if need be.
    pub(crate) fn demand(
        &self,
        function: FunctionIndex,
        tier: Tier,
    ) -> Result<usize, CompileError> {
        let shared = &*self.shared;
        let slot = shared.slot(function, tier);
        let is_taken = self.background.is_some()
            && lock(&shared.schedule).call(self.program(), function)
            && tier == Tier::Optimised;
        if slot.address.load(Ordering::Acquire) == 0 {
            let mut workspace = lock(&shared.spare_workspaces).pop().unwrap_or_default();
            // Rather than wait for the other thread, get on with what comes next.
            let next = || lock(&shared.schedule).next_expected(self.program());
            while is_taken
                && slot.compiled.get().is_none()
                && let Some(other) = next()
            {
                let _ = shared.compile(&mut workspace, other, Tier::Optimised);
            }
            let compiled = shared.compile(&mut workspace, function, tier);
            lock(&shared.spare_workspaces).push(workspace);
            compiled?;
            shared.publish(0)?;
        }
        Ok(slot.address.load(Ordering::Acquire))
    }

    fn with_mark<T>(
        &self,
        return_address: usize,
        look: impl FnOnce(&Marks, Mark) -> T,
    ) -> Option<T> {
        let store = lock(&self.shared.store);
        let (start, marks) = store.marks.range(..return_address).next_back()?;
        let offset = u32::try_from(return_address - start).ok()?;
        let (_, mark) = marks
            .calls
            .get(marks.calls.partition_point(|&(end, _)| end < offset))?;
        Some(look(marks, *mark))
    }

    /// The code wanted by the call that returns to this address. `target` is that of the latest
    /// indirect call. A call from outside generated code wants `vmMain`.
    pub(crate) fn request_at(&self, return_address: usize, target: i32) -> (FunctionIndex, Tier) {
        let indirect = || self.program().function_at(InstructionIndex(target as u32));
        let request = self.with_mark(return_address, |marks, mark| match mark {
            Mark::Site(site) => {
                let callee = marks.sites[site.index()].callee.or_else(indirect);
                (
                    callee.expect("only a function's slot holds the resolver"),
                    Tier::Optimised,
                )
            }
            _ => (marks.function, Tier::Frugal),
        });
        request.unwrap_or((FunctionIndex(0), Tier::Optimised))
    }

    /// Adds the guest frames, inlined ones included, of the native frame that returns here.
    pub(crate) fn add_frames(&self, return_address: usize, backtrace: &mut Backtrace) {
        let program = self.program();
        self.with_mark(return_address, |marks, mark| match mark {
            Mark::Handover => {}
            Mark::Entry => backtrace.push(program, program.function(marks.function).entry),
            Mark::Site(site) => {
                let sites =
                    std::iter::successors(Some(site), |site| marks.sites[site.index()].caller);
                sites.for_each(|site| backtrace.push(program, marks.sites[site.index()].at));
            }
        });
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        lock(&self.shared.schedule).cancel();
        if let Some(thread) = self.background.take() {
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn slot(&self, function: FunctionIndex, tier: Tier) -> &Slot {
        &self.slots[function.index()][tier as usize]
    }

    fn compile(
        &self,
        workspace: &mut Workspace,
        function: FunctionIndex,
        tier: Tier,
    ) -> Result<(), CompileError> {
        let compile = || {
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                self.compiler.compile(workspace, function, tier)
            }));
            let compiled = outcome.unwrap_or_else(|_| {
                *workspace = Workspace::default();
                Err(CompileError::new("the compiler panicked, which is a bug"))
            })?;
            lock(&self.store).unpublished.push((tier, compiled));
            Ok(())
        };
        self.slot(function, tier)
            .compiled
            .get_or_init(compile)
            .clone()
    }

    /// Makes all compiled code executable, if there is more than `threshold` bytes of it.
    fn publish(&self, threshold: usize) -> Result<(), CompileError> {
        let Store {
            memory,
            unpublished,
            marks,
            perf_map,
        } = &mut *lock(&self.store);
        let functions = Vec::from_iter(unpublished.iter().map(|(_, compiled)| &compiled.code[..]));
        if functions.iter().map(|code| code.len()).sum::<usize>() <= threshold {
            return Ok(());
        }
        let addresses = memory.publish(&functions).map_err(CompileError::new)?;
        for ((tier, compiled), address) in unpublished.drain(..).zip(addresses) {
            let function = compiled.marks.function;
            if let Some((file, names)) = perf_map {
                let entry = self.compiler.program.function(function).entry;
                let name = names.get(&entry).map_or(format!("fn_{entry}"), |name| {
                    name.escape_debug().to_string()
                });
                let _ = file.write_all(
                    format!("{address:x} {:x} qvm:{name}\n", compiled.code.len()).as_bytes(),
                );
            }
            marks.insert(address, compiled.marks);
            self.slot(function, tier)
                .address
                .store(address, Ordering::Release);
        }
        Ok(())
    }

    /// Compiles ahead of need until nothing is left. An error waits for whoever needs the function.
    fn work(&self) {
        let mut workspace = Workspace::default();
        let next = || lock(&self.schedule).next(&self.compiler.program);
        while let Some(function) = next() {
            let _ = self.compile(&mut workspace, function, Tier::Optimised);
            let _ = self.publish(BATCH_BYTES);
        }
        let _ = self.publish(0);
    }
}
