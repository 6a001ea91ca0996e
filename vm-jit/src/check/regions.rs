//! The bytes around each anchor that are sure to lie within guest memory.

use super::range::Range;
use super::rejection::Rejection;
use crate::ir::{Anchor, Body, CheckId, Op, Place, Value};
use qvm_core::{Function, Program, rules};

/// How far below an anchor a region may start. Within this, the sums in the checks cannot overflow,
/// and the emitter can keep an index from going negative.
const MAX_BELOW: u32 = 32 << 10;

/// Offsets from each anchor.
pub(super) struct Regions<'a> {
    program: &'a Program,
    body: &'a Body,
    zero: Range,
    frame: Range,
}

impl<'a> Regions<'a> {
    /// Entry makes the check that `body.inlined_stack` asks for.
    pub fn after_entry(
        program: &'a Program,
        function: &Function,
        body: &'a Body,
    ) -> Result<Self, Rejection> {
        Ok(Self {
            program,
            body,
            zero: Range::new(0, i64::from(program.memory_size()) - 1),
            frame: frame_region(function, body)?,
        })
    }

    /// What a check makes sure of, for code that has passed it.
    pub fn after_check(&self, check: Value) -> Result<Range, Rejection> {
        let Op::Check(_, pointer, _) = self.body[check] else {
            return Err(Rejection::Pointer(check));
        };
        // The code compares with the last address, which must not have wrapped.
        let fits = pointer
            .last_address(pointer.checked_zone(), self.program)
            .is_some();
        if !fits || i64::from(pointer.start) < -i64::from(MAX_BELOW) {
            return Err(Rejection::Pointer(check));
        }
        Ok(Range::new(pointer.start.into(), i64::from(pointer.end) - 1))
    }

    /// Accepts an unmasked access whose index lies in the given range, and whose check has been
    /// passed.
    pub fn admit(&self, place: Place, index: Range) -> Result<(), Rejection> {
        let region = match place.anchor {
            Anchor::Zero => self.zero,
            Anchor::Frame => self.frame,
            Anchor::Checked(CheckId(check)) => self.after_check(check)?,
        };
        let touched = Range {
            low: index.low + i64::from(place.offset),
            high: index.high + i64::from(place.offset) + i64::from(place.bytes) - 1,
        };
        // The index is zero-extended, so a negative one would count as a huge one.
        if index.low >= 0 && region.contains(touched) {
            Ok(())
        } else {
            Err(Rejection::Access(place))
        }
    }
}

/// Below the stack pointer, entry checks that the inlined calls have room. Above it lie the frame
/// and then at least the bytes pushed for `vmMain`, provided that no caller ever passes on a stack
/// pointer above its own.
fn frame_region(function: &Function, body: &Body) -> Result<Range, Rejection> {
    let lowest = -i64::from(body.inlined_stack);
    let mut passed_on = body.sites.iter().map(|site| i64::from(site.stack));
    let stays_in_stack = passed_on.all(|stack| (lowest..=0).contains(&stack));
    if body.inlined_stack > MAX_BELOW || !stays_in_stack {
        return Err(Rejection::Stack);
    }
    let above = i64::from(function.frame) + i64::from(rules::ENTRY_BYTES);
    Ok(Range::new(lowest, above - 1))
}
