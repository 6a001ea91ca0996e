//! The cvars, which are read as each level starts.

use crate::engine::Engine;
use qvm_runtime::traps::Dialect;
use qvm_runtime::{Backend, CallError, Compilation, Config, FrameModel, NanBranches};
use std::{ffi::CStr, fmt::Display, str::FromStr, time::Duration};

/// The choices that compiled code depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CodeSettings {
    backend: Backend,
    compilation: Compilation,
    frame_model: FrameModel,
    nan_branches: NanBranches,
    interruptible: bool,
    canonical_nans: bool,
    perf_map: bool,
}

impl CodeSettings {
    pub fn config(self) -> Config {
        let config = Config::new()
            .backend(self.backend)
            .compilation(self.compilation)
            .frame_model(self.frame_model)
            .nan_branches(self.nan_branches)
            .interruptible(self.interruptible)
            .canonical_nans(self.canonical_nans)
            .verify_code(false);
        if self.perf_map {
            config.perf_map(Default::default())
        } else {
            config
        }
    }
}

pub(crate) struct Settings {
    pub code: CodeSettings,
    pub dialect: Dialect,
    pub timeout: Option<Duration>,
    /// What the names of recordings start with.
    pub record: Option<String>,
}

impl Settings {
    pub fn read(engine: Engine) -> Result<Self, CallError> {
        let seconds: f64 = setting(engine, c"qvm_timeout")?;
        let timeout = Duration::try_from_secs_f64(seconds)
            .map_err(|error| CallError::host(format!("qvm_timeout: {error}")))?;
        let timeout = Some(timeout).filter(|timeout| !timeout.is_zero());
        let record = Some(setting::<String>(engine, c"qvm_record")?).filter(|to| !to.is_empty());
        let code = CodeSettings {
            backend: setting(engine, c"qvm_backend")?,
            compilation: setting(engine, c"qvm_compilation")?,
            frame_model: setting(engine, c"qvm_frameModel")?,
            nan_branches: setting(engine, c"qvm_nanBranches")?,
            interruptible: timeout.is_some(),
            canonical_nans: record.is_some(),
            perf_map: setting::<u8>(engine, c"qvm_perfMap")? != 0,
        };
        Ok(Self {
            code,
            dialect: setting(engine, c"qvm_dialect")?,
            timeout,
            record,
        })
    }
}

fn setting<T>(engine: Engine, name: &CStr) -> Result<T, CallError>
where
    T: FromStr<Err: Display> + Default + Display,
{
    engine.register_cvar(name, &T::default().to_string())?;
    match engine.cvar(name)?.trim() {
        "" => Ok(T::default()),
        value => value
            .parse()
            .map_err(|error| CallError::host(format!("{}: {error}", name.to_string_lossy()))),
    }
}
