//! Shuts down a game that cannot take the command.
//!
//! An engine that gets SIGTERM or Ctrl-C shuts its modules down from the signal's handler, or on
//! Windows from another thread, and then exits. The game may be at any instruction, holding any of
//! its locks. So the command goes to a second instance, which is interpreted and shares nothing with
//! the first but a copy of its memory and its ledger.

use crate::bridge::{self, Command, Line, Port, Turn};
use crate::engine::Engine;
use crate::forward::{self, Host};
use crate::settings::{CodeSettings, Settings};
use qvm_runtime::traps::{Description, ModuleKind, forward::Ledger};
use qvm_runtime::{CallError, Instance, Module, StockVm};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::{ptr, thread, time::Duration};

/// How often the list of levels is tried. The interrupted thread itself may have locked it.
const LOCK_ATTEMPTS: usize = 10_000;

/// An engine has one level at most, but each of a test's threads may have its own.
static LEVELS: Mutex<Vec<Original>> = Mutex::new(Vec::new());

thread_local!(static CHOSEN: Cell<Option<Original>> = const { Cell::new(None) });

/// What it takes to copy a level.
struct Original {
    line: Line,
    kind: ModuleKind,
    dialect: Description,
    make: StockVm,
    module: Module,
    code: CodeSettings,
    timeout: Option<Duration>,
    memory: *const u8,
    ledger: *const Ledger,
}

// SAFETY: The pointers are only read, and only while the level is listed.
unsafe impl Send for Original {}

/// Keeps a level listed.
pub(crate) struct Listed {
    thread: usize,
}

impl Listed {
    /// # Safety
    /// The instance must neither move nor end before this is dropped.
    pub unsafe fn new(instance: &mut Instance<Host>, make: StockVm, settings: &Settings) -> Self {
        let engine = instance.state().engine;
        let line = engine.port.line();
        let original = Original {
            line,
            kind: engine.kind,
            dialect: engine.dialect,
            make,
            module: instance.module().clone(),
            code: settings.code.clone(),
            timeout: settings.timeout,
            memory: instance.memory_mut().as_mut_ptr(),
            ledger: &raw const instance.state().ledger,
        };
        let mut levels = LEVELS.lock().unwrap_or_else(PoisonError::into_inner);
        levels.push(original);
        Self {
            thread: line.thread,
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let mut levels = LEVELS.lock().unwrap_or_else(PoisonError::into_inner);
        levels.retain(|level| level.line.thread != self.thread);
    }
}

/// Takes a command that came on an unattended line, if it is the shutdown of a level.
#[cold]
pub(crate) fn offer(line: Line, command: Command) {
    let attempt = |_| LEVELS.try_lock().inspect_err(|_| thread::yield_now()).ok();
    // The lock is held to the end, so that the level's own thread cannot free it meanwhile.
    let Some(mut levels) = (0..LOCK_ATTEMPTS).find_map(attempt) else {
        return;
    };
    let is_meant = |level: &Original| {
        let is_from_elsewhere = line.syscall.is_none();
        command.is_shutdown(level.kind) && (is_from_elsewhere || level.line.thread == line.thread)
    };
    let Some(position) = levels.iter().position(is_meant) else {
        return;
    };
    let original = levels.swap_remove(position);
    if let Some(syscall) = original.line.syscall {
        CHOSEN.set(Some(original));
        // SAFETY: `dll_entry` was promised the function, and the engine has not shut the level down.
        unsafe { bridge::call_aside(syscall, serve, command) };
    }
}

fn serve(port: Port, turn: Turn) {
    let (Some(original), Turn::Calls(shutdown)) = (CHOSEN.take(), turn) else {
        return;
    };
    let engine = Engine {
        port,
        kind: original.kind,
        dialect: original.dialect,
    };
    // The panic hook has written the message of a panic.
    let ended = catch_unwind(AssertUnwindSafe(|| original.shut_down(engine, shutdown)));
    if let Ok(Err(error)) = ended {
        let _ = engine.print(&format!("the game could not be shut down: {error}"));
    }
}

impl Original {
    fn shut_down(&self, engine: Engine, shutdown: Command) -> Result<(), CallError> {
        let config = self.code.interpreted().config();
        let module = Module::with_config(self.module.file(), &config).map_err(CallError::host)?;
        // SAFETY: The level lives, and is interrupted or idle. Its lists of handles do not move. If
        // its own thread runs on, the copy is as torn as what the engine's VM would see.
        let ledger = unsafe { (*self.ledger).duplicate() };
        let host = Host::new(engine, ledger, module.clone());
        let table = forward::table(&host, self.make);
        let instance = Instance::new(&module, &table, host).map_err(CallError::host)?;
        // The engine may keep pointers into it until it exits.
        let instance = Box::leak(Box::new(instance));
        // Without a thread for it, the game still gets to save.
        let _ = instance.set_timeout(self.timeout);

        let length = instance.memory().all().len();
        // SAFETY: Both are the whole memory of one module, and any bytes are valid there.
        unsafe {
            ptr::copy_nonoverlapping(self.memory, instance.memory_mut().as_mut_ptr(), length)
        };
        if let Err(error) = forward::run(instance, shutdown) {
            engine.print(&instance.state().describe(&error))?;
        }
        Ok(())
    }
}
