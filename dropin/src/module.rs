//! Reads the module through the engine, and keeps its code from level to level.

use crate::engine::Engine;
use crate::settings::CodeSettings;
use crate::symbols;
use qvm_runtime::{CallError, LoadError, Module};
use qvm_tools::Symbols;
use std::sync::{Mutex, PoisonError};

/// Where the engine has the module.
pub(crate) fn module_path(engine: Engine) -> String {
    format!("vm/{}.qvm", engine.kind)
}

pub(crate) struct Loaded {
    pub module: Module,
    /// Whether it is the last level's module, with its compiled code.
    pub is_reused: bool,
}

impl Loaded {
    pub fn read(engine: Engine, settings: &CodeSettings) -> Result<Self, CallError> {
        let path = module_path(engine);
        let Some(file) = engine.read_file(&path)? else {
            return Err(CallError::host(format!("the engine finds no {path}")));
        };
        let symbols = match settings.perf_map {
            true => symbols::for_profiler(engine)?,
            false => Symbols::default(),
        };
        let refused = |error| CallError::host(format!("{path}: {error}"));
        let (module, is_reused) = load(&file, settings, &symbols).map_err(refused)?;
        let Some(refusal) = module.jit_refusal() else {
            return Ok(Self { module, is_reused });
        };
        engine.warn(&format!("{refusal}; the game is interpreted"))?;
        // The cause may be that memory is short.
        drop(module);
        let (module, _) = load(&file, &settings.interpreted(), &symbols).map_err(refused)?;
        Ok(Self { module, is_reused })
    }
}

/// Gives the last level's module if nothing has changed, and says if it did.
fn load(
    file: &[u8],
    settings: &CodeSettings,
    symbols: &Symbols,
) -> Result<(Module, bool), LoadError> {
    static LAST: Mutex<Option<(Module, CodeSettings)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(module, loaded_with)| loaded_with != settings || module.file() != file);
    if let Some((module, _)) = &*last {
        return Ok((module.clone(), true));
    }
    let mut config = settings.config();
    if settings.perf_map {
        config = config.perf_map(symbols.functions().clone());
    }
    let module = Module::with_config(file, &config)?;
    *last = Some((module.clone(), settings.clone()));
    Ok((module, false))
}
