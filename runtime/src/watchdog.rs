//! A thread that interrupts any call that lasts too long.
//!
//! The child of a fork has no such thread, and starts its own with its next call. If the fork was
//! in a trap, that call is still running, so the child starts one at once.

use crate::InterruptHandle;
use qvm_core::{QuietThread, fork};
use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

/// The thread wakes no more often than this while no call is running.
const MIN_IDLE: Duration = Duration::from_millis(1);

thread_local! {
    /// Those of the calls that this thread is in.
    static ARMED: RefCell<Vec<Arc<Watch>>> = const { RefCell::new(Vec::new()) };
}

/// What the calls and the thread share.
struct Watch {
    timeout: Duration,
    state: Mutex<State>,
}

struct State {
    /// `None` tells the thread to end.
    target: Option<InterruptHandle>,
    thread: Option<QuietThread>,
    started: Option<Instant>,
    has_fired: bool,
}

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the thread, unless this process has it.
    fn staff(self: &Arc<Self>) -> io::Result<()> {
        let is_staffed = self
            .state()
            .thread
            .as_ref()
            .is_some_and(QuietThread::is_here);
        if is_staffed {
            return Ok(());
        }
        let watch = Arc::clone(self);
        let thread = QuietThread::spawn("qvm-timeout", move || {
            while let Some(wait) = watch.look() {
                thread::park_timeout(wait);
            }
        })?;
        self.state().thread = Some(thread);
        Ok(())
    }

    /// Interrupts a call that is overdue. Gives the time until the next look, if there is to be one.
    fn look(&self) -> Option<Duration> {
        let _postponed = fork::postpone();
        let mut state = self.state();
        let target = state.target.as_ref()?;
        // No call can expire sooner than one timeout from now, so calls need not wake the thread.
        let idle = self.timeout.max(MIN_IDLE);
        let Some(started) = state.started else {
            return Some(idle);
        };
        let left = self.timeout.saturating_sub(started.elapsed());
        if !left.is_zero() {
            return Some(left);
        }
        target.interrupt();
        state.has_fired = true;
        Some(idle)
    }

    /// Without a thread the call is interrupted now, as nothing could stop it later.
    fn staff_or_fire(self: &Arc<Self>) {
        if self.staff().is_err() {
            let mut state = self.state();
            state.target.iter().for_each(InterruptHandle::interrupt);
            state.has_fired = true;
        }
    }
}

/// The list is gone while the thread ends, and in use if a signal's handler has come in between.
fn with_armed(work: impl FnOnce(&mut Vec<Arc<Watch>>)) {
    let _ = ARMED.try_with(|armed| armed.try_borrow_mut().map(|mut armed| work(&mut armed)));
}

fn staff_running_calls() {
    with_armed(|armed| armed.iter().for_each(Watch::staff_or_fire));
}

/// One instance's timeout.
pub(crate) struct Watchdog(Arc<Watch>);

impl Watchdog {
    pub fn new(timeout: Duration, target: InterruptHandle) -> io::Result<Self> {
        fork::call_in_child(staff_running_calls);
        let state = Mutex::new(State {
            target: Some(target),
            thread: None,
            started: None,
            has_fired: false,
        });
        let watch = Arc::new(Watch { timeout, state });
        watch.staff()?;
        Ok(Self(watch))
    }

    /// Times a call, until the result is dropped.
    pub fn arm(&self) -> Armed {
        self.0.staff_or_fire();
        self.0.state().started = Some(Instant::now());
        with_armed(|armed| armed.push(Arc::clone(&self.0)));
        Armed(Arc::clone(&self.0))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.target = None;
        let thread = state.thread.take();
        drop(state);
        if let Some(thread) = thread {
            thread.unpark();
            thread.join();
        }
    }
}

/// A call that is being timed.
pub(crate) struct Armed(Arc<Watch>);

impl Drop for Armed {
    /// Also withdraws an interrupt that came too late for the call that it was meant for.
    fn drop(&mut self) {
        with_armed(|armed| armed.retain(|watch| !Arc::ptr_eq(watch, &self.0)));
        let mut state = self.0.state();
        state.started = None;
        if mem::take(&mut state.has_fired) {
            state.target.iter().for_each(InterruptHandle::clear);
        }
    }
}
