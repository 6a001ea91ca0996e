//! Everything that depends on the CPU: entering generated code, and leaving it for the runtime.
//!
//! Generated code calls a helper through a shim, which gives the helper its own frame. A helper or
//! a trap that fails returns straight from `enter`, once it has nothing left to drop.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;

pub(super) use arch::{enter, leave, notice_new_code, shim};

/// What both CPUs keep at the frame pointer.
#[repr(C)]
pub(super) struct FrameRecord {
    pub caller: *const FrameRecord,
    pub return_address: usize,
}

/// A shim's frame.
#[repr(C)]
pub(super) struct ShimFrame {
    /// The last two argument registers, which the helper needs for other things.
    pub spilled: [u64; 2],
    pub record: FrameRecord,
}
