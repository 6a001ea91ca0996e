//! The C API, called from Rust and from C.

mod api;
#[cfg(target_os = "linux")]
mod from_c;

fn game() -> Vec<u8> {
    qvm_runtime::text::assemble(include_str!("game.s"))
        .unwrap()
        .encode()
}
