//! The ways to run a program.

use arbitrary::Unstructured;
use qvm_runtime::{
    Backend, Bounds, Compilation, Config, EngineRules, FloatToInt, FrameModel, Limits,
    MemsetResult, NanBranches, Optimisation,
};

/// Fuel that any case worth running stays within.
pub(crate) const AMPLE_FUEL: u64 = 4000;

/// Fuel for built-in traps alone, of which some cases run out.
const FUEL_FOR_BUILTINS: u64 = 12;

/// A call depth that only runaway recursion reaches, and sooner than the end of the stack.
const MIDDLING_DEPTH: u32 = 40;

/// The most memory that a case may have.
pub(crate) const MAX_MEMORY: u32 = 32 << 20;

/// The configuration that a case runs under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Where locals live.
    pub frame_model: FrameModel,
    /// What the engines disagree on.
    pub rules: EngineRules,
    /// Whether built-in traps consume fuel.
    pub builtin_fuel: bool,
    /// What a wild address does.
    pub bounds: Bounds,
    /// The fuel for each call, or 0 for no metering.
    pub fuel: u64,
    /// The call depth limit, or 0 for the default.
    pub call_depth: u32,
    /// Whether the code polls for interruption.
    pub interruptible: bool,
    /// Whether the code reports built-in traps.
    pub observable: bool,
    /// Whether NaNs are left as the processor makes them, as they are by default.
    pub raw_nans: bool,
    /// Whether the JIT compiles as it does by default, and not each function at its first call.
    pub tiered: bool,
    /// How much the JIT optimises.
    pub optimise: Optimisation,
    /// If not 0, the seed of the points at which the JIT moves between its tiers.
    pub tier_seed: u8,
    /// Whether writes mark cards, and the instance is rolled back where it would be reset.
    pub rollback: bool,
}

impl Settings {
    /// Settings chosen by fuzzer input, mostly the defaults.
    pub fn choose(input: &mut Unstructured<'_>) -> Self {
        let mut settings = Self::choose_configuration(input);
        if settings != Self::of_a_plain_embedder() && input.int_in_range(0..=1) == Ok(1) {
            settings.tier_seed = input.int_in_range(1..=u8::MAX).unwrap_or(1);
        }
        // It takes no input of its own, and so has no effect on which program is generated.
        let ahead = input.peek_bytes(8).unwrap_or(&[1]);
        let sum: u32 = ahead.iter().copied().map(u32::from).sum();
        settings.rollback = sum.is_multiple_of(3) && settings != Self::of_a_plain_embedder();
        settings
    }

    fn choose_configuration(input: &mut Unstructured<'_>) -> Self {
        let mut one_in = |n: u8| input.int_in_range(1..=n).unwrap_or(1) == n;
        if one_in(12) {
            return Self::of_a_plain_embedder();
        }
        let (frame_model, has_other_rules) = (FrameModel::ALL[usize::from(one_in(3))], one_in(3));
        let mut settings = Self {
            frame_model,
            rules: EngineRules::default(),
            builtin_fuel: false,
            bounds: Bounds::ALL[usize::from(one_in(12))],
            fuel: if one_in(3) { AMPLE_FUEL } else { 0 },
            call_depth: 0,
            interruptible: one_in(4),
            observable: one_in(12),
            raw_nans: one_in(4),
            tiered: one_in(16),
            optimise: Optimisation::ALL[usize::from(one_in(10))],
            tier_seed: 0,
            rollback: false,
        };
        let (scarce_fuel, shallow, middling) = (one_in(10), one_in(8), one_in(2));
        if scarce_fuel {
            settings.fuel = input.int_in_range(1..=60).unwrap_or(1);
        }
        if shallow {
            settings.call_depth = input.int_in_range(1..=9).unwrap_or(1);
        } else if middling {
            settings.call_depth = MIDDLING_DEPTH;
        }
        if has_other_rules {
            settings.rules.nan_branches = any_of(input, NanBranches::ALL);
            settings.rules.float_to_int = any_of(input, FloatToInt::ALL);
            settings.rules.memset_result = any_of(input, MemsetResult::ALL);
            settings.builtin_fuel = any_of(input, &[false, true]);
        }
        settings
    }

    /// What `Config::new()` gives.
    pub fn of_a_plain_embedder() -> Self {
        Self {
            raw_nans: true,
            tiered: true,
            ..Self::default()
        }
    }

    /// The fuel that each call starts with, if anything consumes it.
    pub(crate) fn allowance(self) -> Option<u64> {
        match self.fuel {
            0 => self.builtin_fuel.then_some(FUEL_FOR_BUILTINS),
            fuel => Some(fuel),
        }
    }

    pub(crate) fn config(self, backend: Backend) -> Config {
        let mut limits = Limits::default();
        limits.reentries = 3;
        limits.memory_bytes = MAX_MEMORY;
        if self.call_depth > 0 {
            limits.call_depth = self.call_depth;
        }
        let compilation = match self.tiered {
            true => Compilation::default(),
            false => Compilation::Lazy,
        };
        let config = match self.tier_seed {
            0 => Config::new(),
            seed => Config::new().random_tiers(seed.into()),
        };
        config
            .backend(backend)
            .compilation(compilation)
            .optimise(self.optimise)
            .verify_code(true)
            .canonical_nans(!self.raw_nans)
            .frame_model(self.frame_model)
            .follow(self.rules)
            .builtin_fuel(self.builtin_fuel)
            .bounds(self.bounds)
            .fuel(self.fuel > 0)
            .interruptible(self.interruptible)
            .observable(self.observable)
            .rollback(self.rollback)
            .limits(limits)
    }
}

fn any_of<T: Copy>(input: &mut Unstructured<'_>, all: &[T]) -> T {
    *input.choose(all).unwrap_or(&all[0])
}
