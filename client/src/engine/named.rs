//! What the handlers that are bound by a trap's name have in common.

use super::Engine;
use qvm_runtime::CallError;
use qvm_server::internal::refused;
use qvm_syscalls::Caller;
use std::ops::Range;

/// Fills one of a trap's buffers with as much of `bytes` as fits, and then with zeros.
pub(super) fn fill(caller: &mut Caller<'_, Engine>, buffer: &Range<usize>, bytes: &[u8]) {
    let mut memory = caller.memory_mut();
    let to = &mut memory.all_for_writing(buffer)[buffer.clone()];
    let (used, rest) = to.split_at_mut(bytes.len().min(buffer.len()));
    used.copy_from_slice(&bytes[..used.len()]);
    rest.fill(0);
}

/// A dialect's file may give a known name to a trap with any arguments.
pub(super) fn other_arguments(trap: &str) -> CallError {
    refused(format!(
        "this client cannot serve {trap} with the dialect's arguments"
    ))
}
