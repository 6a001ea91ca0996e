//! The backends, behind one interface.

#[cfg_attr(
    not(all(
        feature = "jit",
        any(
            all(any(unix, windows), target_arch = "x86_64"),
            all(unix, target_arch = "aarch64")
        )
    )),
    path = "no_jit.rs"
)]
pub(crate) mod jit;

use qvm_core::{Address, InstructionIndex, Machine, Signal};
use qvm_interp::Interpreter;
use qvm_reference::Reference;

/// A machine as its owner sees it, between calls.
pub(crate) trait Engine: Machine + Send + Sync {
    fn reset(&mut self);

    fn signal(&self) -> &Signal;

    fn last_writer(&self, _address: Address) -> Option<InstructionIndex> {
        None
    }

    fn as_interpreter(&mut self) -> Option<&mut Interpreter> {
        None
    }
}

impl Engine for Interpreter {
    fn reset(&mut self) {
        Interpreter::reset(self);
    }

    fn signal(&self) -> &Signal {
        Interpreter::signal(self)
    }

    fn last_writer(&self, address: Address) -> Option<InstructionIndex> {
        Interpreter::last_writer(self, address)
    }

    fn as_interpreter(&mut self) -> Option<&mut Interpreter> {
        Some(self)
    }
}

impl Engine for Reference {
    fn reset(&mut self) {
        Reference::reset(self);
    }

    fn signal(&self) -> &Signal {
        Reference::signal(self)
    }
}
