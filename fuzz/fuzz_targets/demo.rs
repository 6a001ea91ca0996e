//! See [`qvm_fuzz::targets::demo`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::demo(input));
