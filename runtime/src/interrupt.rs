//! Reaching a running guest from another thread.

use qvm_core::Signal;
use std::sync::Arc;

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
