//! The thread that compiles hot code, so that no call waits for the compiler.

use super::saving;
use super::slots::{Job, Slots};
use crate::compiler::Workspace;
use crate::ir::Effort;
use qvm_core::QuietThread;
use qvm_core::fork::PerProcess;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// While requests are waiting, lukewarm code is published about a page at a time, to pack it more
/// tightly.
const BATCH_BYTES: usize = 3 << 10;

/// How many of the oldest requests are compared, which bounds the time to choose one.
const CANDIDATES: usize = 256;

/// New code is saved after this long, as a server may be killed before it drops its module.
const SAVING_DELAY: Duration = Duration::from_secs(30);

enum Task {
    Compile(Job),
    Save,
    End,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Job>,
    is_busy: bool,
    is_closed: bool,
    thread: Option<QuietThread>,
}

#[derive(Default)]
struct Requests {
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Set by the first request.
    has_thread: OnceLock<bool>,
}

impl Queue {
    /// Takes the request that is costing the most for each instruction that it has to compile.
    fn take_hottest(&mut self, slots: &Slots) -> Option<Job> {
        let candidates = self.waiting.iter().take(CANDIDATES).enumerate();
        let (position, _) = candidates.max_by_key(|(_, job)| slots.urgency(job.slot.form))?;
        self.waiting.remove(position)
    }
}

impl Requests {
    /// A fork need not wait for this lock, as the child has requests of its own.
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the next request, but only until the code is due to be saved.
    fn next(&self, slots: &Slots, save_at: Option<Instant>) -> Task {
        let mut queue = self.queue();
        queue.is_busy = false;
        let is_idle = |queue: &mut Queue| queue.waiting.is_empty() && !queue.is_closed;
        let patience = save_at.map_or(Duration::MAX, |at| at - Instant::now());
        let waited = self.changed.wait_timeout_while(queue, patience, is_idle);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.is_busy = true;
        match queue.take_hottest(slots) {
            Some(job) => Task::Compile(job),
            None if queue.is_closed => Task::End,
            None => Task::Save,
        }
    }

    fn serve(&self, slots: &Slots) {
        let mut workspace = Workspace::default();
        let mut save_at = None;
        loop {
            match self.next(slots, save_at) {
                Task::Compile(job) => {
                    self.compile(slots, &mut workspace, &job);
                    if slots.shelf.get().is_some() {
                        save_at.get_or_insert(Instant::now() + SAVING_DELAY);
                    }
                }
                Task::Save => {
                    // Nobody is there to be told of an error.
                    let _ = saving::save(slots, &mut workspace);
                    save_at = None;
                }
                Task::End => return,
            }
        }
    }

    fn compile(&self, slots: &Slots, workspace: &mut Workspace, job: &Job) {
        // After an error the function is still interpreted.
        let _ = slots.compile(workspace, job);
        let is_idle = self.queue().waiting.is_empty();
        let is_urgent = is_idle || job.attempt.effort == Effort::Full;
        let _ = slots.publish(if is_urgent { 0 } else { BATCH_BYTES });
    }

    /// Gives `false` if there is no thread to be had.
    fn start(self: &Arc<Self>, slots: &Arc<Slots>) -> bool {
        let requests = Arc::clone(self);
        let thread = slots.spawn(move |slots| requests.serve(slots));
        let is_started = thread.is_some();
        self.queue().thread = thread;
        is_started
    }
}

/// It starts with the first request in each process. Dropping it does not wait for the compiler.
#[derive(Default)]
pub(crate) struct Worker(PerProcess<Requests>);

impl Worker {
    /// Queues a job. Gives `false` if there is no thread to compile it on.
    pub fn queue(&self, slots: &Arc<Slots>, job: &Job) -> bool {
        let requests = self.0.get();
        if !requests.has_thread.get_or_init(|| requests.start(slots)) {
            return false;
        }
        requests.queue().waiting.push_back(job.clone());
        requests.changed.notify_one();
        true
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let requests = self.0.get();
        let mut queue = requests.queue();
        queue.waiting.clear();
        queue.is_closed = true;
        // An idle thread ends at once, and then nothing of the module is left when this returns.
        let idle_thread = queue.thread.take().filter(|_| !queue.is_busy);
        drop(queue);
        requests.changed.notify_one();
        if let Some(thread) = idle_thread {
            thread.join();
        }
    }
}
