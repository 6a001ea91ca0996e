//! Compiles a whole module at once, on every core.

use super::slots::Slots;
use crate::compiler::Workspace;
use crate::retreat::Form;
use qvm_core::{FunctionIndex, QuietThread};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

/// Code is published in batches of this size, so that it is packed tightly.
const BATCH_BYTES: usize = 64 << 10;

/// Compiles each function for its calls. An error waits for whoever needs the function.
pub(super) fn compile_every_function(slots: &Arc<Slots>) {
    let next = Arc::new(AtomicU32::new(0));
    let mut others = Vec::new();
    for _ in 1..wanted_threads(slots) {
        let next = Arc::clone(&next);
        // With fewer threads it only takes longer.
        others.extend(slots.spawn(move |slots| compile_share(slots, &next)));
    }
    compile_share(slots, &next);
    others.into_iter().for_each(QuietThread::join);
}

fn wanted_threads(slots: &Slots) -> usize {
    // Under a cap, compilations take turns anyway.
    if slots.compiler.options.ration.is_capped() {
        return 1;
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    cores.min(slots.compiler.program.functions().len())
}

/// Takes the `next` function until none is left.
fn compile_share(slots: &Slots, next: &AtomicU32) {
    let count = slots.compiler.program.functions().len();
    let mut workspace = Workspace::default();
    loop {
        let function = FunctionIndex(next.fetch_add(1, Ordering::Relaxed));
        if function.index() >= count {
            break;
        }
        let job = slots.first_job(Form::of_call(function));
        slots.compile(&mut workspace, &job);
        let _ = slots.publish(BATCH_BYTES);
    }
    let _ = slots.publish(0);
}
