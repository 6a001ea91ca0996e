//! See [`qvm_fuzz::targets::assembler`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| qvm_fuzz::targets::assembler(input));
