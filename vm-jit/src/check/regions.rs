//! The bytes around each anchor that are sure to lie within guest memory, once entry has passed.

use super::range::Range;
use super::rejection::Rejection;
use crate::ir::{Anchor, Body, Place};
use qvm_core::{Function, Program, rules};

/// The most stack below its own frame that a function may use. Within this, the sums in the check
/// at entry cannot overflow, and the emitter can keep an index from going negative.
const MAX_INLINED_STACK: u32 = 32 << 10;

/// Offsets from each anchor.
pub(super) struct Regions {
    zero: Range,
    frame: Range,
    parameters: [Range; rules::VALUE_ARGUMENTS],
}

impl Regions {
    /// Entry makes the checks that `body.inlined_stack` and `body.pointers` ask for.
    pub fn after_entry(
        program: &Program,
        function: &Function,
        body: &Body,
    ) -> Result<Self, Rejection> {
        let mut parameters = [Range::EMPTY; rules::VALUE_ARGUMENTS];
        for (word, pointer) in body.pointers.iter().enumerate() {
            let is_passed = word < usize::from(function.argument_words);
            // Entry checks `pointer <= size - extent`, which would wrap if the extent were larger.
            let fits = pointer.extent <= program.memory_size();
            if pointer.extent > 0 && !(is_passed && fits) {
                return Err(Rejection::Pointer(word));
            }
            parameters[word] = first_bytes(pointer.extent);
        }
        Ok(Self {
            zero: first_bytes(program.memory_size()),
            frame: frame_region(function, body)?,
            parameters,
        })
    }

    /// Accepts an unmasked access whose index lies in the given range.
    pub fn admit(&self, place: Place, index: Range) -> Result<(), Rejection> {
        let region = match place.anchor {
            Anchor::Zero => Some(&self.zero),
            Anchor::Frame => Some(&self.frame),
            Anchor::Parameter(word) => self.parameters.get(usize::from(word)),
        };
        let touched = Range {
            low: index.low + i64::from(place.offset),
            high: index.high + i64::from(place.offset) + i64::from(place.bytes) - 1,
        };
        // The index is zero-extended, so a negative one would count as a huge one.
        if index.low >= 0 && region.is_some_and(|region| region.contains(touched)) {
            Ok(())
        } else {
            Err(Rejection::Access(place))
        }
    }
}

fn first_bytes(count: u32) -> Range {
    Range::new(0, i64::from(count) - 1)
}

/// Below the stack pointer, entry checks that the inlined calls have room. Above it lie the frame
/// and then at least the bytes pushed for `vmMain`, provided that no caller ever passes on a stack
/// pointer above its own.
fn frame_region(function: &Function, body: &Body) -> Result<Range, Rejection> {
    let lowest = -i64::from(body.inlined_stack);
    let mut passed_on = body.sites.iter().map(|site| i64::from(site.stack));
    let stays_in_stack = passed_on.all(|stack| (lowest..=0).contains(&stack));
    if body.inlined_stack > MAX_INLINED_STACK || !stays_in_stack {
        return Err(Rejection::Stack);
    }
    let above = i64::from(function.frame) + i64::from(rules::ENTRY_BYTES);
    Ok(Range::new(lowest, above - 1))
}
