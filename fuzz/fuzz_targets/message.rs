//! See [`qvm_fuzz::targets::message`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::message(input));
