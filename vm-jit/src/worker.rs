//! The thread that compiles hot code, so that no call waits for the compiler.

use crate::compiler::Workspace;
use crate::ir::Effort;
use crate::lock;
use crate::slots::{Job, Slots};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

/// While requests are waiting, lukewarm code is published about a page at a time, to pack it more
/// tightly.
const BATCH_BYTES: usize = 3 << 10;

/// How many of the oldest requests are compared, which bounds the time to choose one.
const CANDIDATES: usize = 256;

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Job>,
    is_closed: bool,
}

#[derive(Default)]
struct Requests {
    queue: Mutex<Queue>,
    changed: Condvar,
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
    /// Waits for the next request. There is none once the queue is closed.
    fn next(&self, slots: &Slots) -> Option<Job> {
        let is_idle = |queue: &mut Queue| queue.waiting.is_empty() && !queue.is_closed;
        let queue = self.changed.wait_while(lock(&self.queue), is_idle);
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        queue.take_hottest(slots)
    }

    fn serve(&self, slots: &Slots) {
        let mut workspace = Workspace::default();
        while let Some(job) = self.next(slots) {
            // After an error the function is still interpreted.
            let _ = slots.compile(&mut workspace, &job);
            let is_idle = lock(&self.queue).waiting.is_empty();
            let is_urgent = is_idle || job.attempt.effort == Effort::Full;
            let _ = slots.publish(if is_urgent { 0 } else { BATCH_BYTES });
        }
    }
}

/// It starts with the first request. Dropping it waits for the function that is being compiled.
#[derive(Default)]
pub(crate) struct Worker {
    requests: Arc<Requests>,
    thread: OnceLock<Option<JoinHandle<()>>>,
}

impl Worker {
    /// Queues a job. Gives `false` if the system has no thread to compile it on.
    pub fn request(&self, slots: &Arc<Slots>, job: &Job) -> bool {
        let start = || {
            let (requests, slots) = (Arc::clone(&self.requests), Arc::clone(slots));
            let builder = thread::Builder::new().name("qvm-compile".into());
            builder.spawn(move || requests.serve(&slots)).ok()
        };
        if self.thread.get_or_init(start).is_none() {
            return false;
        }
        lock(&self.requests.queue).waiting.push_back(job.clone());
        self.requests.changed.notify_one();
        true
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        *lock(&self.requests.queue) = Queue {
            waiting: VecDeque::new(),
            is_closed: true,
        };
        self.requests.changed.notify_one();
        if let Some(Some(thread)) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
