//! Judges one access to memory by its pointer.

use super::finding::FindingKind;
use super::globals::Globals;
use super::value::{GlobalIndex, Origin, Value};
use qvm_core::{Address, FunctionIndex, Program};
use qvm_tools::Variable;
use std::{fmt, ops::Range};

/// q3asm puts nothing in the first word.
const NULL_BYTES: u32 = 4;
/// A greater offset from zero is a wild address, and no field.
const LARGEST_STRUCT: u32 = 1 << 20;
/// A guessed pointer to a smaller global is too often `array[i - 1]` of the next.
const SMALLEST_GUESSED: u32 = 16;

/// What makes an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Means<'a> {
    Instruction,
    /// q3asm rounds its length up to whole words.
    BlockCopy,
    Trap(&'a str),
}

#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub pointer: Value,
    pub length: u32,
    pub is_write: bool,
    pub means: Means<'a>,
}

impl fmt::Display for Access<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_write { "write" } else { "read" };
        let plural = if self.length == 1 { "" } else { "s" };
        write!(f, "a {verb} of {} byte{plural}", self.length)?;
        match self.means {
            Means::Trap(name) => write!(f, " by {name}"),
            Means::Instruction | Means::BlockCopy => Ok(()),
        }
    }
}

impl Access<'_> {
    #[inline(always)]
    fn range(self) -> Range<i64> {
        let start = i64::from(self.pointer.bits);
        start..start + i64::from(self.length)
    }

    #[inline(always)]
    fn lies_in(self, start: Address, size: u32) -> bool {
        let slack = if self.means == Means::BlockCopy { 3 } else { 0 };
        let start = i64::from(start.0);
        start <= self.range().start && self.range().end <= start + i64::from(size) + slack
    }

    fn offset_from(self, start: Address) -> i32 {
        self.pointer.bits.wrapping_sub(start.0).cast_signed()
    }
}

/// What is wrong with an access. Its text is made only if it is reported.
#[derive(Clone, Copy)]
pub(super) enum Problem<'a> {
    Null,
    OutsideMemory,
    BelowStack,
    ReadOnly(Option<&'a Variable>),
    GlobalOverrun(&'a Variable),
    FrameOverrun(FunctionIndex, Address),
}

pub(super) struct Judge<'a> {
    pub globals: &'a Globals,
    pub program: &'a Program,
    pub stack_pointer: Address,
}

impl<'a> Judge<'a> {
    /// `has_been_inside` says whether this instruction has ever stayed within a guessed global.
    #[inline(always)]
    pub fn problem(&self, access: Access<'_>, has_been_inside: &mut bool) -> Option<Problem<'a>> {
        let address = access.pointer.bits;
        if access.length == 0 {
            return None;
        }
        if self.is_null(access) {
            return Some(Problem::Null);
        }
        if access.range().end > self.program.memory_size().into() {
            return Some(Problem::OutsideMemory);
        }
        let by_origin = match access.pointer.shadow.origin {
            Origin::Global(index) => self.overrun(access, index),
            Origin::Guess(index) => self.guessed_overrun(access, index, has_been_inside),
            Origin::GuessedLiteral if access.is_write => {
                let is_literal = self.globals.is_among_literals(address);
                is_literal.then_some(Problem::ReadOnly(None))
            }
            Origin::Frame(function, frame) => {
                let size = self.program.function(function).frame;
                (!access.lies_in(frame, size)).then_some(Problem::FrameOverrun(function, frame))
            }
            _ => None,
        };
        if by_origin.is_some() {
            return by_origin;
        }
        self.problem_by_address(access)
    }

    #[inline(always)]
    fn is_null(&self, access: Access<'_>) -> bool {
        let origin = access.pointer.shadow.origin;
        if access.pointer.bits < NULL_BYTES {
            return !matches!(origin, Origin::Global(_) | Origin::Guess(_));
        }
        // Without sources, element 0 of any array of bytes looks like a field of null.
        let is_of_words = access.means == Means::Instruction && access.length > 1;
        let is_field = origin == Origin::Null && access.pointer.bits < LARGEST_STRUCT;
        is_field && (is_of_words || self.globals.is_exact())
    }

    #[inline(always)]
    fn overrun(&self, access: Access<'_>, index: GlobalIndex) -> Option<Problem<'a>> {
        let global = self.globals.get(index);
        let is_inside = access.lies_in(global.address, global.size);
        (!is_inside).then_some(Problem::GlobalOverrun(global))
    }

    #[inline(always)]
    fn guessed_overrun(
        &self,
        access: Access<'_>,
        index: GlobalIndex,
        has_been_inside: &mut bool,
    ) -> Option<Problem<'a>> {
        let global = self.globals.get(index);
        let overrun = self.overrun(access, index);
        *has_been_inside |= overrun.is_none();
        // The end of one array is the start of the next, so going back from there is no error.
        let is_past_end = access.pointer.bits >= global.address.0;
        let is_likely = *has_been_inside || global.size >= SMALLEST_GUESSED;
        overrun.filter(|_| is_past_end && is_likely)
    }

    #[inline(always)]
    fn problem_by_address(&self, access: Access<'_>) -> Option<Problem<'a>> {
        let address = Address(access.pointer.bits);
        if (self.program.stack_floor()..self.stack_pointer).contains(&address) {
            return Some(Problem::BelowStack);
        }
        if !access.is_write || !self.globals.is_initialised(address.0) {
            return None;
        }
        let global = self.globals.containing(address.0)?;
        global
            .is_read_only
            .then_some(Problem::ReadOnly(Some(global)))
    }

    pub fn describe(&self, access: Access<'_>, problem: Problem<'_>) -> String {
        let address = access.pointer.bits;
        let function_name = |function| {
            let entry = self.program.function(function).entry;
            self.globals.symbols().function_name(entry)
        };
        match problem {
            Problem::Null => format!("{access} through a null pointer, at offset {address}"),
            Problem::OutsideMemory => {
                let size = self.program.memory_size();
                format!("{access} at {address:#x}, outside the {size:#x} bytes of memory")
            }
            Problem::BelowStack => {
                let depth = self.stack_pointer.0 - address;
                let place = format!("{access} at {depth} bytes below the stack pointer");
                let Origin::Frame(function, _) = access.pointer.shadow.origin else {
                    return place;
                };
                let function = function_name(function);
                format!("{place}, in a local of {function}, which has returned")
            }
            Problem::ReadOnly(Some(global)) => format!("{access} to {}", name_of(global)),
            Problem::ReadOnly(None) => format!("{access} to a string literal"),
            Problem::GlobalOverrun(global) => {
                let (offset, size) = (access.offset_from(global.address), global.size);
                let name = name_of(global);
                format!("{access} at offset {offset} of {name}, which has {size} bytes")
            }
            Problem::FrameOverrun(function, frame) => {
                let offset = access.offset_from(frame);
                let (name, size) = (
                    function_name(function),
                    self.program.function(function).frame,
                );
                format!(
                    "{access} at offset {offset} of the frame of {name}, which has {size} bytes"
                )
            }
        }
    }
}

impl Problem<'_> {
    pub fn kind(self) -> FindingKind {
        match self {
            Self::Null => FindingKind::Null,
            Self::OutsideMemory => FindingKind::OutsideMemory,
            Self::BelowStack => FindingKind::BelowStack,
            Self::ReadOnly(_) => FindingKind::ReadOnly,
            Self::GlobalOverrun(_) => FindingKind::GlobalOverrun,
            Self::FrameOverrun(..) => FindingKind::FrameOverrun,
        }
    }
}

pub(super) fn name_of(global: &Variable) -> String {
    match (&global.name, global.is_read_only) {
        (Some(name), _) => format!("`{name}`"),
        (None, true) => "a string literal".into(),
        (None, false) => "a function's static variable".into(),
    }
}
