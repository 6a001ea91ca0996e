//! A thread's floating-point mode: its rounding, what it does with subnormals, and which exceptions
//! trap. A host may have set any, but a guest's results are defined only for the default.

/// The contents of the CPU's register for the mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(register::Bits);

impl FloatMode {
    /// Rounds to nearest, keeps subnormals, and traps on nothing.
    pub const DEFAULT: Self = Self(register::DEFAULT);

    /// This thread's.
    #[inline(always)]
    pub fn current() -> Self {
        Self(register::read())
    }

    /// Whether it computes as [`DEFAULT`](Self::DEFAULT) does.
    #[inline(always)]
    pub fn is_default(self) -> bool {
        self.0 & register::CONTROLS == register::DEFAULT
    }

    /// Makes it this thread's, and gives the one before.
    #[inline]
    pub(crate) fn install(self) -> Self {
        let before = Self::current();
        register::write(self.0);
        before
    }

    /// Runs `work` in the default mode, and then puts this thread's own back, even after a panic.
    #[inline]
    pub fn with_default<T>(work: impl FnOnce() -> T) -> T {
        let is_default = Self::current().is_default();
        let _restore = (!is_default).then(|| Restore(Self::DEFAULT.install()));
        apart(work)
    }
}

struct Restore(FloatMode);

impl Drop for Restore {
    fn drop(&mut self) {
        self.0.install();
    }
}

/// Rust takes arithmetic not to depend on the mode, and could move it past a change of mode.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    std::hint::black_box(std::hint::black_box(work)())
}

/// MXCSR. Nothing here computes with the x87.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Bits = u32;
    pub const DEFAULT: Bits = 0x1f80;
    /// The lower bits only note which exceptions have happened.
    pub const CONTROLS: Bits = !0x3f;

    #[inline(always)]
    pub fn read() -> Bits {
        let mut bits: Bits = 0;
        // SAFETY: It writes only that word.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline(always)]
    pub fn write(bits: Bits) {
        // SAFETY: The mode is either the one that Rust expects, or one that the host had set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    pub const DEFAULT: Bits = 0;
    pub const CONTROLS: Bits = !0;

    #[inline(always)]
    pub fn read() -> Bits {
        let bits: Bits;
        // SAFETY: It only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline(always)]
    pub fn write(bits: Bits) {
        // SAFETY: The mode is either the one that Rust expects, or one that the host had set.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

/// WebAssembly has only one mode. On other CPUs it is left to the host.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = u32;
    pub const DEFAULT: Bits = 0;
    pub const CONTROLS: Bits = !0;

    pub fn read() -> Bits {
        DEFAULT
    }

    pub fn write(_bits: Bits) {}
}
