//! See [`qvm_fuzz::targets::client_end`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::client_end(input));
