//! The choices that change what a module means.

use crate::direct::DirectTraps;
use crate::{Builtin, Builtins, FloatToInt, MemsetResult, NanBranches};

/// A word that names none of an option's choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not one of: {}", expected.join(", "))]
pub struct UnknownName {
    found: String,
    expected: &'static [&'static str],
}

impl UnknownName {
    /// The error for `found`, where one of `expected` was wanted.
    pub fn new(found: &str, expected: &'static [&'static str]) -> Self {
        Self {
            found: found.to_owned(),
            expected,
        }
    }
}

/// Declares an option whose choices have names. The first is the default.
#[doc(hidden)]
#[macro_export]
macro_rules! named_choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $choice:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* $choice,)*
        }

        impl $name {
            /// Every choice, the default first.
            pub const ALL: &[Self] = &[$(Self::$choice),*];
            /// The name of every choice, as `FromStr` reads and `Display` writes it.
            pub const NAMES: &[&str] = &[$($text),*];
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(match self { $(Self::$choice => $text),* })
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text));
                found.map(|at| Self::ALL[at]).ok_or_else(|| $crate::UnknownName::new(text, Self::NAMES))
            }
        }
    };
}

named_choices! {
    /// Where a function's locals live.
    FrameModel {
        /// Always in guest memory, as in the engines, so an unset local holds what was last there.
        Flat = "flat",
        /// Outside guest memory and zero at entry, if no frame address escapes the function.
        Private = "private",
    }
}

named_choices! {
    /// What an address outside guest memory does.
    Bounds {
        /// It is masked to the size of memory. Shipped modules rely on this.
        Mask = "mask",
        /// It faults, to help find the bug.
        Fault = "fault",
    }
}

/// What the loader refuses and where execution faults. A value above a field's ceiling counts
/// as the ceiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Instructions in a module. Default 8,388,608; ceiling 2<sup>28</sup>.
    pub instructions: u32,
    /// Functions in a module. Default 65,536; ceiling 2<sup>24</sup>.
    pub functions: u32,
    /// Instructions in one function. Default 524,288; ceiling 2<sup>22</sup>.
    pub function_instructions: u32,
    /// Branches, jumps, switch-table entries and places to land in one function, which together
    /// decide how much memory compiling it takes. Default 65,536.
    pub function_branches: u32,
    /// Bytes in one frame. Default 1 MiB; ceiling 16 MiB.
    pub frame_bytes: u32,
    /// Operands on the stack at once. Default 64; ceiling 255.
    pub operand_depth: u32,
    /// Bytes of guest memory, after rounding. Default 512 MiB; ceiling 1 GiB.
    pub memory_bytes: u32,
    /// Guest functions active at once. Default 16,384; ceiling 2<sup>20</sup>.
    pub call_depth: u32,
    /// Calls of `vmMain` made from traps and active at once. Default 128; ceiling 256.
    ///
    /// Each takes up to 4 KiB of the calling thread's stack, besides what the trap takes.
    pub reentries: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            instructions: 1 << 23,
            functions: 1 << 16,
            function_instructions: 1 << 19,
            function_branches: 1 << 16,
            frame_bytes: 1 << 20,
            operand_depth: 64,
            memory_bytes: 1 << 29,
            call_depth: 1 << 14,
            reentries: 128,
        }
    }
}

impl Limits {
    /// The backends' arithmetic is sound only below these ceilings.
    pub(crate) fn capped(self) -> Self {
        Self {
            instructions: self.instructions.min(1 << 28),
            functions: self.functions.min(1 << 24),
            function_instructions: self.function_instructions.min(1 << 22),
            function_branches: self.function_branches,
            frame_bytes: self.frame_bytes.min(1 << 24),
            operand_depth: self.operand_depth.min(255),
            memory_bytes: self.memory_bytes.min(1 << 30),
            call_depth: self.call_depth.min(1 << 20),
            reentries: self.reentries.min(256),
        }
    }
}

/// Everything that a backend must know about how to run a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// Where locals live.
    pub frame_model: FrameModel,
    /// Which float branches a NaN takes.
    pub nan_branches: NanBranches,
    /// How `CVFI` converts.
    pub float_to_int: FloatToInt,
    /// What memset and memcpy return.
    pub memset_result: MemsetResult,
    /// Whether every NaN made by arithmetic is `0xffc00000`.
    pub canonical_nans: bool,
    /// What an address outside memory does.
    pub bounds: Bounds,
    /// Whether execution consumes fuel.
    pub fuel: bool,
    /// Whether each call of a built-in trap, but for sqrt, floor and ceil, consumes a unit of fuel.
    /// Those are the ones that Quake3e counts towards its limit on traps.
    pub builtin_fuel: bool,
    /// Whether another thread can stop execution.
    pub interruptible: bool,
    /// Whether the host hears of built-in traps and can take samples. It changes no result.
    pub observable: bool,
    /// Whether every write marks its card of memory, for rollback. It changes no result.
    pub rollback: bool,
    /// Whether the interpreter and generated code count each [block](crate::Blocks). It changes no
    /// result.
    pub count_blocks: bool,
    /// The limits.
    pub limits: Limits,
    /// Which trap numbers are built in.
    pub builtins: Builtins,
    /// Whether guest memory asks for huge pages, which are quicker but are paid for whole.
    #[doc(hidden)]
    pub huge_pages: bool,
    /// Which traps generated code checks by itself. It changes no result.
    #[doc(hidden)]
    pub direct_traps: DirectTraps,
}

impl Config {
    /// Whether a call of this built-in trap costs a unit of fuel, before it does anything.
    #[inline]
    pub fn charges_for(&self, builtin: Builtin) -> bool {
        self.builtin_fuel && !matches!(builtin, Builtin::Sqrt | Builtin::Floor | Builtin::Ceil)
    }

    /// Whether this built-in trap returns its first argument.
    #[inline]
    pub fn returns_destination(&self, builtin: Builtin) -> bool {
        match builtin {
            Builtin::Memset | Builtin::Memcpy => self.memset_result == MemsetResult::Destination,
            other => other == Builtin::Strncpy,
        }
    }
}
