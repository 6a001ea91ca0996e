//! See [`qvm_fuzz::targets::direct`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::direct(input));
