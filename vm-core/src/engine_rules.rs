//! What the engines' own VMs disagree on.

use crate::{Opcode, named_choices};

named_choices! {
    /// Which float branches are taken when an operand is NaN.
    NanBranches {
        /// Only `NEF`.
        Ieee = "ieee",
        /// `EQF`, `LTF` and `LEF`, as in id's x86 compiler.
        LegacyX86 = "legacy-x86",
        /// None, as in Quake3e's x86 compiler.
        Never = "never",
        /// As in ioquake3's x86 compiler: `legacy-x86`, but in a version 2 module `EQF` and `NEF`
        /// follow IEEE against a constant 0.
        Ioquake3X86 = "ioquake3-x86",
        /// `NEF`, `LTF`, `LEF` and `GEF`, as in ioquake3's interpreter when gcc builds it for ARM.
        Ioquake3Arm = "ioquake3-arm",
    }
}

impl NanBranches {
    /// Whether a NaN takes a float branch that is not a [`ZeroTest`](crate::Meaning::ZeroTest).
    #[inline]
    pub fn takes(self, branch: Opcode) -> bool {
        match self {
            Self::Ieee => branch == Opcode::NeF,
            Self::LegacyX86 | Self::Ioquake3X86 => {
                matches!(branch, Opcode::EqF | Opcode::LtF | Opcode::LeF)
            }
            Self::Never => false,
            Self::Ioquake3Arm => !matches!(branch, Opcode::EqF | Opcode::GtF),
        }
    }
}

named_choices! {
    /// How `CVFI` makes an integer of a float. Rounding is to the nearest, and to even from a half.
    FloatToInt {
        /// It truncates, as on x86. NaN and values out of range give `0x80000000`.
        Truncate = "truncate",
        /// The same, but it rounds, as in Quake 3 up to 1.17.
        Round = "round",
        /// It truncates and saturates, and NaN gives 0, as in Quake3e on ARM.
        Saturate = "saturate",
        /// It rounds and saturates to 64 bits and keeps the low 32, and NaN gives 0, as in ioquake3
        /// on ARM.
        RoundWide = "round-wide",
    }
}

impl FloatToInt {
    /// What `CVFI` gives.
    #[inline]
    pub fn convert(self, value: f32) -> i32 {
        let is_in_range = value.abs() < 2_147_483_648.0;
        match self {
            Self::Truncate if is_in_range => value as i32,
            Self::Round if is_in_range => value.round_ties_even() as i32,
            Self::Truncate | Self::Round => i32::MIN,
            Self::Saturate => value as i32,
            Self::RoundWide => value.round_ties_even() as i64 as i32,
        }
    }
}

named_choices! {
    /// What the memset and memcpy traps return.
    MemsetResult {
        /// 0, as in Quake 3 and ioquake3.
        Zero = "zero",
        /// Their first argument, as in C and Quake3e.
        Destination = "destination",
    }
}

/// How one engine's VM settles what the engines disagree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct EngineRules {
    /// Which float branches a NaN takes.
    pub nan_branches: NanBranches,
    /// How `CVFI` converts.
    pub float_to_int: FloatToInt,
    /// What memset and memcpy return.
    pub memset_result: MemsetResult,
}
