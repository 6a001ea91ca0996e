//! Reads the module and its symbols through the engine, and keeps its code from level to level.

use crate::engine::Engine;
use crate::settings::CodeSettings;
use qvm_runtime::{CallError, LoadError, Module};
use qvm_tools::Symbols;
use std::sync::{Mutex, PoisonError};

/// Where the engine has the module.
pub(crate) fn module_path(engine: Engine) -> String {
    format!("vm/{}.qvm", engine.kind)
}

fn symbols_path(engine: Engine) -> String {
    format!("vm/{}.map", engine.kind)
}

pub(crate) struct Loaded {
    pub module: Module,
    pub symbols: Symbols,
    /// Whether it is the last level's module, with its compiled code.
    pub is_reused: bool,
}

impl Loaded {
    pub fn read(engine: Engine, settings: CodeSettings) -> Result<Self, CallError> {
        let path = module_path(engine);
        let Some(file) = engine.read_file(&path)? else {
            return Err(CallError::host(format!("the engine finds no {path}")));
        };
        let mut symbols = read_symbols(engine)?;
        let refused = |error| CallError::host(format!("{path}: {error}"));
        let (mut module, is_reused) = load(&file, settings, &symbols).map_err(refused)?;
        if let Some(refusal) = module.jit_refusal() {
            engine.warn(&format!("{refusal}; the game is interpreted"))?;
            (module, _) = load(&file, settings.interpreted(), &symbols).map_err(refused)?;
        }
        if symbols.misplaced(module.program()) > 0 {
            let path = symbols_path(engine);
            engine.warn(&format!("{path} is from another build, and is not used"))?;
            symbols = Symbols::default();
        }
        Ok(Self {
            module,
            symbols,
            is_reused,
        })
    }
}

/// The game runs as well without them, so a bad file is only a warning.
fn read_symbols(engine: Engine) -> Result<Symbols, CallError> {
    let path = symbols_path(engine);
    let complaint = match engine.read_file(&path) {
        Ok(None) => return Ok(Symbols::default()),
        Ok(Some(file)) => match Symbols::parse(&file) {
            Ok(symbols) => return Ok(symbols),
            Err(error) => format!("{path}: {error}"),
        },
        Err(error) if crate::engine::is_ended(&error) => return Err(error),
        Err(error) => error.to_string(),
    };
    engine.warn(&complaint)?;
    Ok(Symbols::default())
}

/// Gives the last level's module if nothing has changed, and says if it did.
fn load(
    file: &[u8],
    settings: CodeSettings,
    symbols: &Symbols,
) -> Result<(Module, bool), LoadError> {
    static LAST: Mutex<Option<(Module, CodeSettings)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(module, loaded_with)| *loaded_with != settings || module.file() != file);
    if let Some((module, _)) = &*last {
        return Ok((module.clone(), true));
    }
    let mut config = settings.config();
    if settings.perf_map {
        config = config.perf_map(symbols.functions().clone());
    }
    let module = Module::with_config(file, &config)?;
    *last = Some((module.clone(), settings));
    Ok((module, false))
}
