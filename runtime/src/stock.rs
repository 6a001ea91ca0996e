//! What a stock engine's own VM would do, which the drop-in follows and `qvm cache` compiles for.

use crate::Config;
use qvm_core::{EngineRules, FloatToInt, Limits, MemsetResult, NanBranches};
use qvm_syscalls::{Catalog, Description, Dialect, ModuleKind, Trap, forward};

/// A stock engine, as one of its modules finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StockVm {
    /// Whether it announces Quake3e's extensions. If it lacks them, each is an error of its own.
    pub has_extensions: bool,
    /// Any other engine is taken to be of ioquake3's family.
    pub is_quake3e: bool,
    /// Whether it limits the traps in each call of this module.
    pub limits_traps: bool,
}

impl StockVm {
    /// Any ioquake3.
    pub const IOQUAKE3: Self = Self {
        has_extensions: false,
        is_quake3e: false,
        limits_traps: false,
    };

    /// Today's Quake3e.
    pub fn quake3e(kind: ModuleKind) -> Self {
        Self {
            has_extensions: true,
            is_quake3e: true,
            limits_traps: kind == ModuleKind::Qagame,
        }
    }

    /// Whether it serves a trap of its dialect.
    pub fn has(self, trap: &Trap) -> bool {
        self.has_extensions || !trap.is_extension()
    }

    /// Adds what a module needs to run in it. A rule that has been chosen stays.
    pub fn configure(self, mut config: Config, catalog: Catalog) -> Config {
        // The engines set no limit, and dropping 64 clients in turn can nest twice for each.
        let mut limits = Limits::default();
        limits.reentries = u32::MAX;
        // The engine's own VM pays for all of guest memory too.
        config.semantics.huge_pages = true;
        config
            .limits(limits)
            .builtins(catalog.builtins())
            .direct_traps(forward::direct_traps(catalog, &|trap| self.has(trap)))
            .follow(self.rules(catalog.description()))
            .builtin_fuel(self.limits_traps)
            .verify_code(false)
    }

    /// The rules of its VM on this CPU, but for those that a dialect's file has changed.
    pub fn rules(self, dialect: Description) -> EngineRules {
        let mut rules = self.own_rules(dialect.family());
        let stated = dialect.engine_rules();
        let inherited = Description::from(dialect.family()).engine_rules();
        if stated.nan_branches != inherited.nan_branches {
            rules.nan_branches = stated.nan_branches;
        }
        if stated.float_to_int != inherited.float_to_int {
            rules.float_to_int = stated.float_to_int;
        }
        if stated.memset_result != inherited.memset_result {
            rules.memset_result = stated.memset_result;
        }
        rules
    }

    fn own_rules(self, family: Dialect) -> EngineRules {
        let is_arm = cfg!(target_arch = "aarch64");
        let mut rules = EngineRules::default();
        if self.is_quake3e {
            rules.memset_result = MemsetResult::Destination;
        }
        match (self.is_quake3e, is_arm) {
            (true, false) => rules.nan_branches = NanBranches::Never,
            (true, true) => rules.float_to_int = FloatToInt::Saturate,
            // Urban Terror's engine has an older compiler, which follows IEEE.
            (false, _) if family == Dialect::Urt => {}
            (false, false) => rules.nan_branches = NanBranches::Ioquake3X86,
            // It has no compiler for this CPU, and its interpreter is built with fast maths.
            (false, true) => {
                rules.nan_branches = NanBranches::Ioquake3Arm;
                rules.float_to_int = FloatToInt::RoundWide;
            }
        }
        rules
    }
}
