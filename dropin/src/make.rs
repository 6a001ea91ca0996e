//! Which engine has loaded the library.

use crate::engine::{Ended, Engine, Request};
use qvm_runtime::traps::forward::PrivateCvars;
use qvm_runtime::{StockVm, traps::ModuleKind};
use std::ffi::CStr;

/// The cvars that Quake3e keeps from bytecode.
const PRIVATE_CVARS: [&CStr; 3] = [c"fs_homepath", c"fs_basepath", c"fs_steampath"];

/// Quake3e takes a call of the game that makes more traps than this for an endless loop.
pub(crate) const TRAP_LIMIT: u64 = 1 << 20;
/// It has done so since this year.
const YEAR_OF_TRAP_LIMIT: u32 = 2026;

pub(crate) fn detect(engine: Engine) -> Result<StockVm, Ended> {
    let has_extensions = !engine.cvar(c"//trap_GetValue")?.is_empty();
    // Quake3e protects that cvar, but in other engines a module could have set it.
    let is_quake3e = has_extensions
        && Request::MEMSET.is_as_in_quake3(&engine.catalog())
        && engine.memset_returns_destination()?;
    let limits_traps =
        is_quake3e && engine.kind == ModuleKind::Qagame && !predates_trap_limit(engine)?;
    Ok(StockVm {
        has_extensions,
        is_quake3e,
        limits_traps,
    })
}

pub(crate) fn private_cvars(engine: Engine, make: StockVm) -> Result<PrivateCvars, Ended> {
    let mut cvars = PrivateCvars::default();
    if make.is_quake3e {
        for name in PRIVATE_CVARS {
            cvars.hide(name.to_bytes(), engine.cvar_handle(name)?);
        }
    }
    Ok(cvars)
}

/// The cvar ends with the date of the build, and Quake3e protects it.
fn predates_trap_limit(engine: Engine) -> Result<bool, Ended> {
    let version = engine.cvar(c"version")?;
    let year = version.rsplit(' ').next().unwrap_or_default().parse();
    Ok(year.is_ok_and(|year: u32| year < YEAR_OF_TRAP_LIMIT))
}
