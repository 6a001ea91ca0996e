//! Gives a module its shutdown call after a signal or a closed pipe, as that is where games save.
//!
//! A call that is stopped halfway may leave the game in no state to be saved. So the present call
//! gets time to end, and it is the next one that fails, before it has done anything.

use crate::stop::{self, Reason};
use qvm_runtime::traps::exports::{ExportCall, cgame, qagame, ui};
use qvm_runtime::traps::{Catalog, ModuleKind};
use qvm_runtime::{CallError, Instance, InterruptHandle, Observer};
use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, thread, time::Duration};

/// A call that goes on for this long after a signal is taken to hang.
const GRACE: Duration = Duration::from_secs(1);

/// What the outermost call is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Call {
    #[default]
    None,
    Ordinary,
    Shutdown,
    /// It is interrupted as it starts.
    Refused,
}

#[derive(Default)]
struct Life {
    call: Call,
    /// How many calls of `vmMain` are active.
    depth: usize,
    /// Whether the module has run since it was last shut down.
    is_running: bool,
    /// An interrupt that comes too late for its call stops the next one.
    is_interrupt_pending: bool,
}

/// Follows one instance's calls. Its clones are handles to the same.
#[derive(Clone)]
pub struct Saver {
    life: Arc<Mutex<Life>>,
    guest: InterruptHandle,
    shutdown: ExportCall,
}

impl Saver {
    /// Takes over the stopping of an instance. `None` if it cannot be stopped or shut down.
    pub fn attach<S>(instance: &mut Instance<S>, catalog: &Catalog) -> Option<Self> {
        let shutdown = match catalog.module() {
            ModuleKind::Cgame => cgame::shutdown(),
            ModuleKind::Ui => ui::shutdown(),
            _ => qagame::shutdown(false),
        };
        let saver = Self {
            life: Arc::default(),
            guest: instance.interrupt_handle().ok()?,
            shutdown: catalog.call(shutdown)?,
        };
        instance.observe(saver.clone());
        let listener = saver.clone();
        stop::register_listener(move |reason| listener.hear(reason));
        Some(saver)
    }

    /// Makes the shutdown call, unless the module has had it or has never run.
    pub fn shut_down<S>(&self, instance: &mut Instance<S>) -> Result<(), CallError> {
        let mut call = || instance.call(self.shutdown.command(), self.shutdown.arguments());
        if !self.life().is_running {
            return Ok(());
        }
        if self.life().is_interrupt_pending {
            // This only uses the interrupt up.
            let _ = call();
        }
        call().map(drop)
    }

    fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hear(&self, reason: &Reason) {
        match reason {
            Reason::Signal(_) | Reason::ClosedPipe => self.interrupt_after_grace(),
            // A recording that cannot be written is no reason to lose the game's files too.
            Reason::Output(_) if stop::lets_modules_save() => {}
            _ => self.guest.interrupt(),
        }
    }

    fn interrupt_after_grace(&self) {
        if self.life().call != Call::Ordinary {
            return;
        }
        let saver = self.clone();
        let waiter = thread::Builder::new().spawn(move || {
            thread::sleep(GRACE);
            saver.interrupt_ordinary_call();
        });
        if waiter.is_err() {
            self.interrupt_ordinary_call();
        }
    }

    fn interrupt_ordinary_call(&self) {
        let mut life = self.life();
        if life.call == Call::Ordinary {
            life.is_interrupt_pending = true;
            self.guest.interrupt();
        }
    }
}

impl Observer for Saver {
    fn call_started(&mut self, arguments: &[i32]) {
        let mut life = self.life();
        life.depth += 1;
        if life.depth > 1 {
            return;
        }
        let is_shutdown = arguments[0] == self.shutdown.command();
        let can_save = is_shutdown && life.is_running && !life.is_interrupt_pending;
        life.call = if stop::lets_modules_save() && !can_save {
            self.guest.interrupt();
            Call::Refused
        } else if is_shutdown {
            Call::Shutdown
        } else {
            Call::Ordinary
        };
    }

    fn call_ended(&mut self, result: Result<i32, &dyn Error>) {
        let mut life = self.life();
        life.depth -= 1;
        if life.depth > 0 {
            return;
        }
        if result.is_err() {
            life.is_interrupt_pending = false;
        }
        match mem::take(&mut life.call) {
            Call::Ordinary => life.is_running = true,
            Call::Shutdown => life.is_running = false,
            Call::Refused | Call::None => {}
        }
    }
}
