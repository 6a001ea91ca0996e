//! How a module is loaded and run.

use crate::CodeCache;
use qvm_core::direct::DirectTraps;
use qvm_core::{
    Bounds, Builtins, EngineRules, FloatToInt, FrameModel, InstructionIndex, Limits, MemsetResult,
    NanBranches, named_choices,
};
use qvm_syscalls::{Catalog, Dialect, ModuleKind};
use std::collections::BTreeMap;
use std::sync::{Arc, atomic::AtomicU64};

named_choices! {
    /// What executes a module. All give the same results.
    Backend {
        /// Native code. Where the build has no JIT, the module is interpreted.
        Jit = "jit",
        /// The fast portable interpreter.
        Interp = "interp",
        /// Both, with canonical NaNs. The interpreter runs each call against the host, and the JIT
        /// then repeats it. If they differ, the call fails with a
        /// [`HostError`](crate::HostError) that holds a [`Mismatch`](crate::Mismatch).
        Lockstep = "lockstep",
        /// A plain stack machine that reads as the specification. It is several times slower than
        /// the interpreter.
        Reference = "reference",
    }
}

named_choices! {
    /// When the JIT compiles a function. It never changes a result.
    Compilation {
        /// On a background thread, once it is hot. Until then it is interpreted, so no call waits
        /// for the compiler, and code that runs little is never compiled.
        Tiered = "tiered",
        /// At load, on every core: a pause then, and no hitch later.
        Eager = "eager",
        /// When it is first called. No thread is started.
        Lazy = "lazy",
    }
}

named_choices! {
    /// How much of the JIT is used, and so trusted. It never changes a result.
    Optimisation {
        /// All of it.
        Full = "full",
        /// Only its frugal tier: no inlining, no range analysis and no [relayout](Config::relayout).
        /// Every address is masked, but for constants and a function's own frame slots.
        None = "none",
    }
}

/// The choices that are fixed when a [`Module`](crate::Module) is loaded.
///
/// ```
/// use qvm_runtime::{Backend, Config};
/// let config = Config::new().backend(Backend::Interp).fuel(true);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) semantics: qvm_core::Config,
    pub(crate) chosen: Chosen,
    pub(crate) backend: Backend,
    pub(crate) compilation: Compilation,
    pub(crate) cache: Option<CodeCache>,
    /// Whether the embedder named the backend, and so wants no other in its place.
    pub(crate) is_backend_chosen: bool,
    pub(crate) random_tiers: Option<u64>,
    pub(crate) retreat_count: Option<Arc<AtomicU64>>,
    pub(crate) optimisation: Optimisation,
    pub(crate) relayout: bool,
    pub(crate) verify_code: bool,
    pub(crate) perf_map: Option<Arc<BTreeMap<InstructionIndex, String>>>,
}

/// Which of the semantics are no longer defaults, and so give way to no dialect or snapshot.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chosen {
    rollback: bool,
    pub frame_model: bool,
    nan_branches: bool,
    float_to_int: bool,
    memset_result: bool,
}

macro_rules! choosers {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.semantics.$name = $name;
            self.chosen.$name = true;
            self
        }
    )*};
}

macro_rules! semantic_setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.semantics.$name = $name;
            self
        }
    )*};
}

impl Config {
    /// The JIT with flat frames, IEEE branches, qagame's built-in traps, and no fuel or interruption.
    pub fn new() -> Self {
        let mut semantics = qvm_core::Config::default();
        semantics.builtins = Catalog::new(ModuleKind::Qagame, Dialect::Q3).builtins();
        Self {
            semantics,
            chosen: Chosen::default(),
            backend: Backend::default(),
            compilation: Compilation::default(),
            cache: None,
            is_backend_chosen: false,
            random_tiers: None,
            retreat_count: None,
            optimisation: Optimisation::default(),
            relayout: true,
            verify_code: cfg!(debug_assertions),
            perf_map: None,
        }
    }

    /// Follows an engine in each of its rules that has not been chosen yet. Pass
    /// [`Description::engine_rules`](crate::traps::Description::engine_rules) to play a dialect's
    /// games as its own engine would.
    pub fn follow(mut self, rules: EngineRules) -> Self {
        if !self.chosen.nan_branches {
            self = self.nan_branches(rules.nan_branches);
        }
        if !self.chosen.float_to_int {
            self = self.float_to_int(rules.float_to_int);
        }
        if !self.chosen.memset_result {
            self = self.memset_result(rules.memset_result);
        }
        self
    }

    /// Turns [`rollback`](Self::rollback) on, unless that has been chosen.
    pub fn prefer_rollback(self) -> Self {
        if self.chosen.rollback {
            self
        } else {
            self.rollback(true)
        }
    }

    choosers! {
        /// Where locals live.
        frame_model: FrameModel;
        /// Which float branches a NaN takes.
        nan_branches: NanBranches;
        /// How `CVFI` converts.
        float_to_int: FloatToInt;
        /// What the memset and memcpy traps return.
        memset_result: MemsetResult;
        /// Makes every write note where it was, so that [checkpoints](crate::Instance::checkpoint)
        /// cost in proportion to what has changed. Without it they compare all of memory.
        rollback: bool;
    }

    semantic_setters! {
        /// Makes every NaN from arithmetic `0xffc00000`, so that memory is the same on every CPU.
        canonical_nans: bool;
        /// What an address outside guest memory does.
        bounds: Bounds;
        /// Makes execution consume fuel; see [`Instance::set_fuel`](crate::Instance::set_fuel).
        fuel: bool;
        /// Makes each call of a built-in trap, but for sqrt, floor and ceil, consume a unit of fuel.
        /// Without [`fuel`](Self::fuel) nothing else does, and other code runs at full speed.
        builtin_fuel: bool;
        /// Lets a timeout or another thread stop execution.
        interruptible: bool;
        /// Lets an [`Observer`](crate::Observer) see built-in traps and take samples.
        observable: bool;
        /// Makes the JIT and the interpreter count how often each block runs, in the program's
        /// [`blocks`](qvm_core::Program::blocks).
        count_blocks: bool;
        /// What the loader refuses and where execution faults.
        limits: Limits;
        /// Which trap numbers are built in. Pass
        /// [`TrapTable::builtins`](crate::TrapTable::builtins) for any table but that of
        /// Quake 3's qagame.
        builtins: Builtins;
        /// Which traps generated code checks by itself, for a C engine.
        #[doc(hidden)]
        direct_traps: DirectTraps;
    }

    /// What executes the module.
    ///
    /// Where the system forbids executable memory, a module is interpreted unless the JIT was
    /// chosen here, in which case making an instance fails. See
    /// [`Module::jit_refusal`](crate::Module::jit_refusal).
    pub fn backend(mut self, backend: Backend) -> Self {
        self.is_backend_chosen = true;
        self.backend = backend;
        self
    }

    /// When the JIT compiles.
    pub fn compilation(mut self, compilation: Compilation) -> Self {
        self.compilation = compilation;
        self
    }

    /// Where compiled code is kept for later starts. By default it is not.
    ///
    /// With a cache, dropping the last of a module [saves its code](crate::Module::save_code).
    pub fn cache(mut self, cache: impl Into<Option<CodeCache>>) -> Self {
        self.cache = cache.into();
        self
    }

    /// For testing: moves between the interpreter and compiled code at points drawn from a seed,
    /// whatever the [`Compilation`].
    #[doc(hidden)]
    pub fn random_tiers(mut self, seed: u64) -> Self {
        self.random_tiers = Some(seed);
        self
    }

    /// For testing: adds one to `count` whenever compiled code leaves a call to the interpreter
    /// because a guess was wrong.
    #[doc(hidden)]
    pub fn count_retreats(mut self, count: Arc<AtomicU64>) -> Self {
        self.retreat_count = Some(count);
        self
    }

    /// How much the JIT optimises.
    pub fn optimise(mut self, optimisation: Optimisation) -> Self {
        self.optimisation = optimisation;
        self
    }

    /// Whether the JIT goes over Cranelift's x86-64 code again, to make it faster. On by default.
    pub fn relayout(mut self, relayout: bool) -> Self {
        self.relayout = relayout;
        self
    }

    /// Runs Cranelift's verifier and its register-allocation checker on all generated code, and
    /// makes it an error if the mask checker rejects a function. It is on in debug builds.
    pub fn verify_code(mut self, verify: bool) -> Self {
        self.verify_code = verify;
        self
    }

    /// Lists generated code in `/tmp/perf-PID.map`, so that `perf` names guest functions. `names`
    /// maps a function's ENTER to its name, and may be empty.
    pub fn perf_map(mut self, names: BTreeMap<InstructionIndex, String>) -> Self {
        self.perf_map = Some(Arc::new(names));
        self
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

named_choices! {
    /// A view of what the JIT makes of a function. The text is for people, and may change.
    Listing {
        /// The JIT's own IR, optimised.
        Ir = "ir",
        /// Cranelift's IR.
        Clif = "clif",
        /// The machine instructions that run.
        Machine = "machine",
    }
}
