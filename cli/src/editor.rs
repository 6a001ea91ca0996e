//! Whether the command runs for an editor, under `qvm debug`.

use qvm_workbench::debugger::Debugger;
use std::sync::OnceLock;

static DEBUGGER: OnceLock<Debugger> = OnceLock::new();

/// From now on, the debugger has standard output, and watches each run.
pub fn install(debugger: Debugger) -> &'static Debugger {
    DEBUGGER.get_or_init(|| debugger)
}

pub fn debugger() -> Option<&'static Debugger> {
    DEBUGGER.get()
}
