//! The C API, called from Rust and from C.

mod api;
#[cfg(target_os = "linux")]
mod from_c;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod hosts;

fn game() -> Vec<u8> {
    qvm_runtime::text::assemble(include_str!("game.s"))
        .unwrap()
        .encode()
}
