//! An optimising Cranelift JIT for QVM modules.
