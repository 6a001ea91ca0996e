//! What Linux adds to a switch: nothing.

/// The linker has seen to this: see `build.rs`.
pub(crate) fn stay_loaded() {}

/// What a suspended side keeps of its stack's bounds.
#[cfg(target_arch = "x86_64")]
pub(super) fn bounds(_stack: &qvm_jit::Stack) -> [usize; 0] {
    []
}

/// The steps of a switch that depend on the system, as `windows.rs` describes them.
#[cfg(target_arch = "x86_64")]
macro_rules! system {
    (call_engine) => {
        "xor eax, eax; call [rbx + {syscall}]"
    };
    (start_unwind_table) => {
        "/* {this} */"
    };
    ($other:ident) => {
        ""
    };
}
