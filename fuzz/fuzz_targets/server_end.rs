//! See [`qvm_fuzz::targets::server_end`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::server_end(input));
