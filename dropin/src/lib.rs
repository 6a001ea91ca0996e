//! A native module for stock Quake 3 engines, which runs their qagame, cgame or ui on the qvm JIT.
//!
//! Copy the shared library into the mod's folder under the name that the engine expects, such as
//! `qagamex86_64.so`, and start the engine with `+set vm_game 0`. See `docs/dropin.md`.

#![cfg(any(
    all(any(target_os = "linux", windows), target_arch = "x86_64"),
    all(target_os = "linux", target_arch = "aarch64")
))]

mod bridge;
mod cache;
mod commands;
mod dialect;
mod engine;
mod folders;
mod forward;
mod game_data;
mod kind;
mod launch;
mod level;
mod make;
mod module;
mod recorder;
mod rescue;
mod settings;
mod symbols;
mod sys;

pub use launch::pretend_command_line;
pub use sys::Syscall;

use qvm_runtime::traps::{Catalog, Dialect};
use std::cell::Cell;

thread_local! {
    /// An engine for which there was no stack. ioquake3 serves no trap before its first call, so it
    /// cannot be told until then.
    static UNSERVED: Cell<Option<Syscall>> = const { Cell::new(None) };
}

/// The engine calls this after loading the library, once for each level.
///
/// # Safety
/// `syscall` must serve one module's traps as a Quake 3 engine does, until it shuts that down.
#[unsafe(export_name = "dllEntry")]
pub unsafe extern "C" fn dll_entry(syscall: Syscall) {
    sys::stay_loaded();
    // SAFETY: The caller promises the same.
    let connected = unsafe { bridge::connect(syscall, level::serve) };
    UNSERVED.set(connected.is_err().then_some(syscall));
}

/// Gives the module a command, on the thread that called [`dll_entry`]. An engine may pass more
/// arguments, but no standard command has over three.
#[unsafe(export_name = "vmMain")]
pub extern "C" fn vm_main(command: i32, first: i32, second: i32, third: i32) -> isize {
    let command = bridge::Command {
        number: command,
        arguments: [first, second, third],
    };
    let line = match bridge::call(command) {
        Ok(answer) => return answer,
        Err(line) => line,
    };
    match UNSERVED.take() {
        Some(syscall) => report_no_stack(syscall),
        None => rescue::offer(line, command),
    }
    0
}

#[cold]
fn report_no_stack(syscall: Syscall) {
    let kind = kind::probe(|number, [first, second, third]| {
        // SAFETY: The probe's arguments are valid, and `dll_entry` was promised the function.
        unsafe { syscall(number.index().cast_signed(), first, second, third) };
    });
    let error = engine::Request::ERROR.number(&Catalog::new(kind, Dialect::Q3));
    let text = c"qvm: the system refused memory for a stack";
    // SAFETY: The trap takes one string, and nothing here needs dropping.
    unsafe { syscall(error.index().cast_signed(), text.as_ptr()) };
}
