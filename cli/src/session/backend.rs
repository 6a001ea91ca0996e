//! The backend that runs a module.

use crate::output;
use qvm_runtime::{Backend, Config};

/// A backend that is not named may give way to the interpreter.
pub fn with_backend(config: Config, backend: Option<Backend>) -> Config {
    match backend {
        Some(backend) => config.backend(backend),
        None => config,
    }
}

/// Takes charge of the module that the command runs.
pub fn adopt(module: &qvm_runtime::Module) {
    // Freeing it would wait for any function that is being compiled, and the process ends anyway.
    std::mem::forget(module.clone());
    if let Some(refusal) = module.jit_refusal() {
        output::warn(format_args!("{refusal}; the module is interpreted"));
    }
}
