//! Reaching a running guest from another thread.

use qvm_core::Signal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

/// Stops an instance from any thread. It keeps the instance's memory mapped while it lives.
#[derive(Clone, Debug)]
pub struct InterruptHandle(pub(crate) Arc<[Signal]>);

impl InterruptHandle {
    /// Makes the current call, or else the next, fail with
    /// [`FaultKind::Interrupted`](crate::FaultKind::Interrupted).
    pub fn interrupt(&self) {
        self.0.iter().for_each(Signal::interrupt);
    }

    pub(crate) fn clear(&self) {
        self.0.iter().for_each(Signal::clear_interrupt);
    }
}

/// Asks an instance, from any thread, where it is.
#[derive(Clone, Debug)]
pub struct Sampler(pub(crate) Signal);

impl Sampler {
    /// Asks for one call of [`Observer::sample`](crate::Observer::sample). A request made between
    /// calls is dropped.
    pub fn request(&self) {
        self.0.request_sample();
    }
}

#[derive(Default)]
struct Watch {
    started: Option<Instant>,
    fired: bool,
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread that interrupts any call that lasts too long.
pub(crate) struct Watchdog {
    watch: Arc<Mutex<Watch>>,
    handle: InterruptHandle,
    thread: Option<(mpsc::Sender<()>, thread::JoinHandle<()>)>,
}

impl Watchdog {
    pub fn new(timeout: Duration, handle: InterruptHandle) -> io::Result<Self> {
        let watch = Arc::<Mutex<Watch>>::default();
        let (stop, stopped) = mpsc::channel();
        let (shared, target) = (Arc::clone(&watch), handle.clone());
        // No call can expire sooner than one timeout from now, so calls need not wake the thread.
        let idle = timeout.max(Duration::from_millis(1));
        let thread = thread::Builder::new()
            .name("qvm-timeout".into())
            .spawn(move || {
                let mut wait = idle;
                while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                    let mut watch = lock(&shared);
                    let left = watch
                        .started
                        .map(|started| timeout.saturating_sub(started.elapsed()));
                    if left == Some(Duration::ZERO) {
                        watch.fired = true;
                        target.interrupt();
                    }
                    wait = left.filter(|left| !left.is_zero()).unwrap_or(idle);
                }
            })?;
        Ok(Self {
            watch,
            handle,
            thread: Some((stop, thread)),
        })
    }

    pub fn arm(&self) {
        lock(&self.watch).started = Some(Instant::now());
    }

    /// Also withdraws an interrupt that came too late for the call that it was meant for.
    pub fn disarm(&self) {
        if std::mem::take(&mut *lock(&self.watch)).fired {
            self.handle.clear();
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
