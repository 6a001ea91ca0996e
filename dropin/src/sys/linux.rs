//! What depends on Linux. It adds nothing to a switch.

/// The environment that the process was started with, which `setenv` leaves as it was.
pub(crate) fn first_environment() -> Vec<(String, String)> {
    let block = std::fs::read("/proc/self/environ").unwrap_or_default();
    let block = String::from_utf8_lossy(&block);
    let variables = block.split('\0').filter_map(|entry| entry.split_once('='));
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    variables.map(owned).collect()
}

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
