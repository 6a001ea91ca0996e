//! Going on after `fork`, which copies a process's memory but only one of its threads.
//!
//! Two rules keep the child's copy usable. A fork waits for every [`Postponement`], so a lock that
//! is taken under one is never copied while held. And whatever stands for a thread, or for work
//! that one has begun, names its [`Process`], so that the child knows to start afresh.

use super::os;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{mem, thread, time::Duration};

/// How long a fork and a postponement each sleep, before looking again whether the other is over.
const PAUSE: Duration = Duration::from_micros(50);

static FORKS: AtomicU32 = AtomicU32::new(0);
static IS_FORKING: AtomicBool = AtomicBool::new(false);
/// How many threads have a postponement, or are being handed one.
static POSTPONING: AtomicUsize = AtomicUsize::new(0);
static IN_CHILD: OnceLock<fn()> = OnceLock::new();

thread_local! {
    /// How many postponements this thread has. Its own fork counts as one.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Tells a process from those that it was forked from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The one that asks.
    #[inline]
    pub fn current() -> Self {
        watch();
        Self(FORKS.load(Relaxed))
    }

    /// Whether this is the one that asks.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }

    /// A number that is greater in a child than in its parent.
    #[inline]
    pub fn forks(self) -> u32 {
        self.0
    }
}

/// While this lives, a fork in any other thread waits. So it must not live long.
pub struct Postponement(PhantomData<*const ()>);

/// Makes forks wait, once any that is under way is over.
pub fn postpone() -> Postponement {
    watch();
    if DEPTH.get() == 0 {
        POSTPONING.fetch_add(1, SeqCst);
        while IS_FORKING.load(SeqCst) {
            POSTPONING.fetch_sub(1, SeqCst);
            thread::sleep(PAUSE);
            POSTPONING.fetch_add(1, SeqCst);
        }
    }
    DEPTH.set(DEPTH.get() + 1);
    Postponement(PhantomData)
}

impl Drop for Postponement {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            POSTPONING.fetch_sub(1, SeqCst);
        }
    }
}

/// A postponement that can be sent to a new thread, for it to end.
pub(super) struct Handover(());

pub(super) fn postpone_for_another_thread() -> Handover {
    let _postponed = postpone();
    POSTPONING.fetch_add(1, SeqCst);
    Handover(())
}

impl Drop for Handover {
    fn drop(&mut self) {
        POSTPONING.fetch_sub(1, SeqCst);
    }
}

/// Has every child call `handler` before its `fork` returns. Only the first to be given is kept.
pub fn call_in_child(handler: fn()) {
    let _postponed = postpone();
    let _ = IN_CHILD.set(handler);
}

/// A value that a child makes anew, since a thread that it lacks may have been using the parent's.
pub struct PerProcess<T>(Mutex<Option<(Process, Arc<T>)>>);

impl<T> PerProcess<T> {
    /// It has no value until one is wanted.
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Default> PerProcess<T> {
    /// This process's.
    pub fn get(&self) -> Arc<T> {
        let _postponed = postpone();
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The parent's may be half changed, so it is not even dropped.
        mem::forget(kept.take_if(|(owner, _)| !owner.is_current()));
        let (_, value) = kept.get_or_insert_with(|| (Process::current(), Arc::default()));
        Arc::clone(value)
    }
}

/// A `Once` would not do, as it could itself be copied while held.
#[inline]
fn watch() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Relaxed) && !IS_WATCHING.swap(true, SeqCst) {
        os::call_around_forks(before_fork, in_parent, in_child);
    }
}

extern "C" fn before_fork() {
    while IS_FORKING.swap(true, SeqCst) {
        thread::sleep(PAUSE);
    }
    // A signal's handler may fork while its own thread has a postponement.
    let own = usize::from(DEPTH.get() > 0);
    while POSTPONING.load(SeqCst) > own {
        thread::sleep(PAUSE);
    }
    // The host's own handlers run next, and may call us.
    DEPTH.set(DEPTH.get() + 1);
}

extern "C" fn in_parent() {
    DEPTH.set(DEPTH.get() - 1);
    IS_FORKING.store(false, SeqCst);
}

extern "C" fn in_child() {
    DEPTH.set(DEPTH.get() - 1);
    FORKS.fetch_add(1, Relaxed);
    POSTPONING.store(usize::from(DEPTH.get() > 0), SeqCst);
    IS_FORKING.store(false, SeqCst);
    if let Some(handler) = IN_CHILD.get() {
        handler();
    }
}
