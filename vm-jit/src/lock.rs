//! Locks that a fork never copies while they are held.

use qvm_core::fork::{self, Postponement};
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) struct Locked<'a, T> {
    // The fields are dropped in this order.
    held: MutexGuard<'a, T>,
    _postponed: Postponement,
}

/// Forks wait for the lock, so it is only for short work. Nothing in this crate is left
/// inconsistent by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    let _postponed = fork::postpone();
    let held = mutex.lock().unwrap_or_else(PoisonError::into_inner);
    Locked { held, _postponed }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.held
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.held
    }
}
