//! The backend that runs a module, and the code that it makes.

use crate::output;
use qvm_runtime::{Backend, Config, Module};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// They are never freed, as the process ends anyway.
fn adopted() -> MutexGuard<'static, Vec<Module>> {
    static ADOPTED: Mutex<Vec<Module>> = Mutex::new(Vec::new());
    ADOPTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A backend that is not named may give way to the interpreter.
pub fn with_backend(config: Config, backend: Option<Backend>) -> Config {
    match backend {
        Some(backend) => config.backend(backend),
        None => config,
    }
}

/// Takes charge of a module that the command runs.
pub fn adopt(module: &Module) {
    adopted().push(module.clone());
    if let Some(refusal) = module.jit_refusal() {
        output::warn(format_args!("{refusal}; the module is interpreted"));
    }
}

/// Puts the code of those modules in their cache.
pub fn save_code() {
    for module in adopted().iter() {
        // A cache that cannot be written costs only time.
        let _ = module.save_code();
    }
}
