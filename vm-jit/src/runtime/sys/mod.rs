//! Everything that depends on the CPU: entering generated code, and leaving it for the runtime.
//!
//! Generated code calls a helper through a shim, which gives the helper its own frame pointer and
//! then looks at the [`Reply`](super::helpers::Reply). On a fault, the shim returns straight from
//! `enter`. Only generated frames are skipped by that: the helper has already returned.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;

pub(super) use arch::{enter, resolver, shim};

/// What both CPUs keep at the frame pointer.
#[repr(C)]
pub(super) struct FrameRecord {
    pub caller: *const FrameRecord,
    pub return_address: usize,
}
