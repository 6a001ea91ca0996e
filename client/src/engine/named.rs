//! What the handlers that are bound by a trap's name have in common.

use qvm_runtime::CallError;
use qvm_syscalls::services::{Served, refused};
use qvm_syscalls::{Caller, StandardTraps, Value};
use std::ops::Range;

pub(crate) type Handler<E> = fn(&mut Caller<'_, E>, &[Value]) -> Served<i32>;

/// Serves the cgame's or the ui's trap of this name, if the dialect has one.
pub(crate) fn bind_for_both<E: 'static>(
    traps: StandardTraps<E>,
    name: &str,
    handler: Handler<E>,
) -> StandardTraps<E> {
    traps
        .bind_named(&format!("CG_{name}"), handler)
        .bind_named(&format!("UI_{name}"), handler)
}

/// Fills one of a trap's buffers with as much of `bytes` as fits, and then with zeros.
pub(super) fn fill<E>(caller: &mut Caller<'_, E>, buffer: &Range<usize>, bytes: &[u8]) {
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
