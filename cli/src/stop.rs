//! Ends a run early from outside it: on Ctrl-C, a timeout, a closed pipe or a full disk.
//!
//! A run that has results to save registers its modules' handles. A request then makes the guest's
//! call fail, and the run ends as it would on a fault. Any other command ends on the spot.

use crate::{editor, sys};
use qvm_runtime::InterruptHandle;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// Why a run is to stop.
#[derive(Clone, Debug)]
pub enum Reason {
    /// The signal with this number came.
    Signal(u8),
    Timeout(Duration),
    /// The reader of standard output or standard error has gone.
    ClosedPipe,
    /// A file cannot be written. Holds the message.
    Output(String),
}

/// What stops one guest.
type Listener = Box<dyn Fn(&Reason) + Send>;

static GUESTS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());
static REASON: OnceLock<Reason> = OnceLock::new();

fn guests() -> MutexGuard<'static, Vec<Listener>> {
    GUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has any request interrupt a guest at once.
pub fn register(guest: InterruptHandle) {
    register_listener(move |_| guest.interrupt());
}

/// Leaves it to `listener` how a request stops a guest.
pub fn register_listener(listener: impl Fn(&Reason) + Send + 'static) {
    guests().push(Box::new(listener));
}

/// Returns whether there is a run that will stop. The first reason stands.
pub fn request(reason: Reason) -> bool {
    let is_signal = matches!(reason, Reason::Signal(_));
    let _ = REASON.set(reason.clone());
    // A guest that the debugger holds would never notice.
    if is_signal && let Some(debugger) = editor::debugger() {
        debugger.hang_up();
    }
    let guests = guests();
    for listener in &*guests {
        listener(&reason);
    }
    !guests.is_empty()
}

pub fn reason() -> Option<&'static Reason> {
    REASON.get()
}

/// Whether the run is stopping through no fault of its own. A closed pipe counts, as Ctrl-C ends
/// a whole pipeline, and the run may notice that first.
pub fn lets_modules_save() -> bool {
    matches!(reason(), Some(Reason::Signal(_) | Reason::ClosedPipe))
}

/// Makes Ctrl-C, SIGTERM and SIGHUP request a stop, and calls `give_up` if nothing heeds that.
pub fn on_signals(give_up: impl Fn(Reason) + Send + 'static) -> std::io::Result<()> {
    /// Programs such as `timeout` send one signal twice. A later one is a person insisting.
    const PATIENCE: Duration = Duration::from_secs(1);

    let mut first = None;
    sys::listen_for_signals(move |signal| {
        let reason = Reason::Signal(signal);
        let waited = first.get_or_insert_with(Instant::now).elapsed();
        if !request(reason.clone()) || waited > PATIENCE {
            give_up(reason);
        }
    })
}
