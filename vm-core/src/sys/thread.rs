//! The threads that we start in a host's process.

use super::fork::{self, Process};
use super::{FloatMode, os};
use std::{io, mem, thread};

/// Left unsaid, this would come from the environment, which a module may be able to set.
const STACK_BYTES: usize = 2 << 20;

/// A thread that the host need not know of. It takes none of the host's signals, and computes in
/// the default floating-point mode. Dropping this leaves it running, which is safe even if the host
/// then unloads the library: one that has started a thread stays in memory.
pub struct QuietThread {
    handle: Option<thread::JoinHandle<()>>,
    process: Process,
}

impl QuietThread {
    /// Starts one.
    pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        os::stay_loaded();
        // The standard library takes locks as a thread starts, so no fork may come meanwhile.
        let starting = fork::postpone_for_another_thread();
        let run = move || {
            drop(starting);
            FloatMode::with_default(work);
        };
        let builder = thread::Builder::new().name(name.into());
        let builder = builder.stack_size(STACK_BYTES);
        // A thread inherits its maker's mask, so it never has a moment without.
        let handle = os::with_signals_blocked(|| builder.spawn(run))?;
        Ok(Self {
            handle: Some(handle),
            process: Process::current(),
        })
    }

    /// Whether it belongs to this process, and not to one that this was forked from.
    #[inline]
    pub fn is_here(&self) -> bool {
        self.process.is_current()
    }

    /// Ends its present or next [`thread::park`].
    pub fn unpark(&self) {
        if let Some(handle) = self.handle.as_ref().filter(|_| self.is_here()) {
            handle.thread().unpark();
        }
    }

    /// Waits for it to end, if it is here.
    pub fn join(mut self) {
        if self.is_here()
            && let Some(handle) = self.handle.take()
        {
            // A panic has been reported already.
            let _ = handle.join();
        }
    }
}

impl Drop for QuietThread {
    fn drop(&mut self) {
        // In a child, the system may have given the same handle to another thread.
        if !self.is_here() {
            mem::forget(self.handle.take());
        }
    }
}
