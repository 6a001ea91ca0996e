//! Tests of the tools, on modules written as assembly.

mod detection;
mod inspection;
mod observers;
mod round_trip;
mod symbols;

/// Assembles text in which `|` also ends a line.
fn module(source: &str) -> Vec<u8> {
    qvm_core::text::assemble(&source.replace('|', "\n"))
        .unwrap()
        .encode()
}
