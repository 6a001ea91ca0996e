//! See [`qvm_fuzz::targets::pk3`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::pk3(input));
