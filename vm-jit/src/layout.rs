//! The data that generated code and the runtime share.
//!
//! Generated code holds no address of the process. It finds each in the [`Context`], and so can be
//! stored and run by another.

use crate::helper::Helper;
use crate::ir::{MAX_INLINE_DEPTH, SiteId, Tier, Variable};
use qvm_core::gate::{Gate, TrapFunctions};
use qvm_core::{Builtin, FunctionIndex, GuestMemory, InstructionIndex, Limits, Program, rules};
use serde::{Deserialize, Serialize};
use std::mem::offset_of;
use std::sync::atomic::AtomicU64;

/// The private slots and operands of a function, and of the calls inlined in it.
const MAX_VARIABLES: usize =
    (1 + MAX_INLINE_DEPTH as usize) * (rules::PRIVATE_WORDS + (1 << u8::BITS));

/// An instance's state, below the moat under guest address 0. Below it lies the call table: the
/// code address of each function, which starts as that of a helper.
#[repr(C)]
pub(crate) struct Context {
    /// The call table's slot for every target that is not a function.
    pub elsewhere: usize,
    /// What the interpreter hands to code that takes over a running loop, and what code that
    /// retreats hands back.
    pub variables: [u32; MAX_VARIABLES],
    /// The code that has just retreated, or [`UnitId::NONE`].
    pub retreated: UnitId,
    /// Which of its retreats it took.
    pub retreat: u32,
    /// The address of each helper.
    pub helpers: [usize; Helper::ALL.len()],
    /// That of each maths built-in's function.
    pub maths: [usize; Builtin::ALL.len()],
    /// The module's [`SlotOffsets`].
    pub slot_offsets: *const i32,
    /// The counts of the program's [blocks](qvm_core::Blocks).
    pub counts: *const AtomicU64,
    /// That of the innermost run of generated code, or null.
    pub gate: *mut Gate,
    /// That gate's table.
    pub traps: *const TrapFunctions,
    /// Never more than `i64::MAX`: generated code looks at its sign.
    pub fuel: u64,
}

/// The associated constants are offsets from guest address 0.
impl Context {
    /// It is aligned, and ends before the signal word.
    pub const START: i32 = Self::SIGNAL - size_of::<Self>() as i32;
    pub const SIGNAL: i32 = -(GuestMemory::SIGNAL_DISTANCE as i32);
    pub const ELSEWHERE: i32 = Self::START + offset_of!(Self, elsewhere) as i32;
    pub const RETREATED: i32 = Self::START + offset_of!(Self, retreated) as i32;
    pub const SLOT_OFFSETS: i32 = Self::START + offset_of!(Self, slot_offsets) as i32;
    pub const COUNTS: i32 = Self::START + offset_of!(Self, counts) as i32;
    pub const RETREAT: i32 = Self::START + offset_of!(Self, retreat) as i32;
    pub const GATE: i32 = Self::START + offset_of!(Self, gate) as i32;
    pub const TRAPS: i32 = Self::START + offset_of!(Self, traps) as i32;
    pub const FUEL: i32 = Self::START + offset_of!(Self, fuel) as i32;

    const SLOT_BYTES: i32 = size_of::<usize>() as i32;

    pub fn slot(function: FunctionIndex) -> i32 {
        Self::ELSEWHERE - Self::SLOT_BYTES * (function.0 as i32 + 1)
    }

    pub fn helper(helper: Helper) -> i32 {
        Self::START + offset_of!(Self, helpers) as i32 + Self::SLOT_BYTES * helper as i32
    }

    pub fn maths(builtin: Builtin) -> i32 {
        Self::START + offset_of!(Self, maths) as i32 + Self::SLOT_BYTES * builtin as i32
    }

    pub fn variable(variable: Variable) -> i32 {
        assert!(variable.index() < MAX_VARIABLES);
        Self::START + (offset_of!(Self, variables) + 4 * variable.index()) as i32
    }
}

/// The guest's stack pointer in the low half, and the calls that it may still make, less
/// [`Cursor::RESERVED_CALLS`], in the high half. One addition updates both.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Cursor(pub i64);

impl Cursor {
    /// A call of optimised code, and all that may be inlined in it.
    pub const RESERVED_CALLS: i64 = 1 + MAX_INLINE_DEPTH as i64;

    pub fn new(stack_pointer: u32, calls: u32) -> Self {
        Self((i64::from(calls) - Self::RESERVED_CALLS) << 32 | i64::from(stack_pointer))
    }

    /// What to add for making `calls` calls and moving the stack pointer by `bytes`.
    pub fn step(calls: i32, bytes: i32) -> i64 {
        (i64::from(-calls) << 32) + i64::from(bytes)
    }

    pub fn stack_pointer(self) -> u32 {
        self.0 as u32
    }

    pub fn calls_left(self) -> u32 {
        ((self.0 >> 32) + Self::RESERVED_CALLS) as u32
    }
}

/// What a return address in generated code stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mark {
    /// A function's handing of its call to the interpreter, which is no guest frame.
    Handover,
    Site(SiteId),
}

/// Tells one compilation's code from any other of the same module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub(crate) struct UnitId(pub u32);

impl UnitId {
    /// No code that runs has this.
    pub const NONE: Self = Self(0);
}

/// Where a trap was called from. Generated code passes it, as the trap's function cannot find its
/// own return address.
#[derive(Clone, Copy)]
pub(crate) struct TrapSite {
    pub unit: UnitId,
    pub site: SiteId,
}

impl TrapSite {
    /// What a helper, which has a return address, gives in its place.
    pub const NONE: u64 = u64::MAX;

    pub fn to_bits(self) -> u64 {
        u64::from(self.unit.0) << 32 | u64::from(self.site.0)
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        (bits != Self::NONE).then_some(Self {
            unit: UnitId((bits >> 32) as u32),
            site: SiteId(bits as u32),
        })
    }
}

/// For each instruction and one more, the offset from the `elsewhere` slot to that of the function
/// that starts there; 0 if none does.
pub(crate) struct SlotOffsets(Box<[i32]>);

impl SlotOffsets {
    pub fn new(program: &Program) -> Self {
        let mut offsets = vec![0; program.nodes().len() + 1].into_boxed_slice();
        for (index, function) in (0..).map(FunctionIndex).zip(program.functions()) {
            offsets[function.entry.index()] = Context::slot(index) - Context::ELSEWHERE;
        }
        Self(offsets)
    }

    pub fn as_ptr(&self) -> *const i32 {
        self.0.as_ptr()
    }

    /// The function that starts at an instruction, which must be an ENTER.
    #[inline]
    pub fn function_at(&self, entry: InstructionIndex) -> FunctionIndex {
        let slots_below = -self.0[entry.index()] / Context::SLOT_BYTES;
        FunctionIndex(slots_below as u32 - 1)
    }
}

/// The most native stack that one call of generated code may use. Frugal code needs a word for
/// each private slot and operand, and a spill slot for each operand.
pub(crate) fn native_frame_limit(tier: Tier, limits: &Limits) -> usize {
    match tier {
        Tier::Optimised => 2048,
        Tier::Frugal => 1536 + 24 * limits.operand_depth as usize,
    }
}
