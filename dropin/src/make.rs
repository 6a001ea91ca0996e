//! Which engine has loaded the library, and so what its own VM would do.

use crate::engine::{Ended, Engine, Request};
use qvm_runtime::traps::forward::PrivateCvars;
use qvm_runtime::traps::{Description, Dialect, ModuleKind};
use qvm_runtime::{EngineRules, FloatToInt, MemsetResult, NanBranches};
use std::ffi::CStr;

/// The cvars that Quake3e keeps from bytecode.
const PRIVATE_CVARS: [&CStr; 3] = [c"fs_homepath", c"fs_basepath", c"fs_steampath"];

/// Quake3e takes a call of the game that makes more traps than this for an endless loop.
pub(crate) const TRAP_LIMIT: u64 = 1 << 20;
/// It has done so since this year.
const YEAR_OF_TRAP_LIMIT: u32 = 2026;

#[derive(Clone, Copy)]
pub(crate) struct Make {
    /// Whether it announces Quake3e's extensions. If it lacks them, each is an error of its own.
    pub has_extensions: bool,
    /// Any other engine is taken to be of ioquake3's family.
    pub is_quake3e: bool,
    /// Whether it holds each call of this module to [`TRAP_LIMIT`].
    pub limits_traps: bool,
}

impl Make {
    pub fn detect(engine: Engine) -> Result<Self, Ended> {
        let has_extensions = !engine.cvar(c"//trap_GetValue")?.is_empty();
        // Quake3e protects that cvar, but in other engines a module could have set it.
        let is_quake3e = has_extensions
            && Request::MEMSET.is_as_in_quake3(&engine.catalog())
            && engine.memset_returns_destination()?;
        let limits_traps =
            is_quake3e && engine.kind == ModuleKind::Qagame && !predates_trap_limit(engine)?;
        Ok(Self {
            has_extensions,
            is_quake3e,
            limits_traps,
        })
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
            // It has no compiler for this CPU, and its interpreter rounds.
            (false, true) => rules.float_to_int = FloatToInt::RoundWide,
        }
        rules
    }

    pub fn private_cvars(self, engine: Engine) -> Result<PrivateCvars, Ended> {
        let mut cvars = PrivateCvars::default();
        if self.is_quake3e {
            for name in PRIVATE_CVARS {
                cvars.hide(name.to_bytes(), engine.cvar_handle(name)?);
            }
        }
        Ok(cvars)
    }
}

/// The cvar ends with the date of the build, and Quake3e protects it.
fn predates_trap_limit(engine: Engine) -> Result<bool, Ended> {
    let version = engine.cvar(c"version")?;
    let year = version.rsplit(' ').next().unwrap_or_default().parse();
    Ok(year.is_ok_and(|year: u32| year < YEAR_OF_TRAP_LIMIT))
}
