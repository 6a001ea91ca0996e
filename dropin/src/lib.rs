//! A native game module for stock Quake 3 servers, which runs their `vm/qagame.qvm` on the qvm JIT.
//!
//! Copy the shared library into the mod's folder under the name that the engine expects, such as
//! `qagamex86_64.so`, and start the server with `+set vm_game 0`. See `docs/dropin.md`.

#![cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod bridge;
mod engine;
mod forward;
mod game_data;
mod level;
mod module;
mod recorder;
mod settings;
mod switch;

pub use switch::Syscall;

/// The engine calls this after loading the library, once for each level.
///
/// # Safety
/// `syscall` must serve qagame's traps as a Quake 3 engine does, until `GAME_SHUTDOWN`.
#[unsafe(export_name = "dllEntry")]
pub unsafe extern "C" fn dll_entry(syscall: Syscall) {
    // SAFETY: The caller promises the same.
    if unsafe { bridge::connect(syscall, level::serve) }.is_ok() {
        return;
    }
    let error = engine::number_of("G_ERROR").index().cast_signed();
    let text = c"qvm: the system refused memory for a stack";
    // SAFETY: The trap takes one string, and nothing here needs dropping.
    unsafe { syscall(error, text.as_ptr()) };
}

/// Gives the game a command, on the thread that called [`dll_entry`]. An engine may pass more
/// arguments, but no command has over three.
#[unsafe(export_name = "vmMain")]
pub extern "C" fn vm_main(command: i32, first: i32, second: i32, third: i32) -> isize {
    bridge::call(bridge::Command {
        number: command,
        arguments: [first, second, third],
    })
}
