//! The checks that take the place of masks.
//!
//! ```text
//! check v0 for 4..12                      v0 <= size - 12
//! check v0 for -4..12                     v0 - 4 <= size - 16
//! check v0 for 4..12 below the stack      v0 <= stack floor - 12
//! ```
//!
//! The comparisons are unsigned, so a negative address fails them.

use super::Emitter;
use crate::ir::{self, Pointer, SiteId, Zone};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

impl Emitter<'_> {
    /// Gives the word, zero-extended.
    pub(super) fn check(&mut self, word: ir::Value, pointer: Pointer, site: SiteId) -> Value {
        let failed = self.defer_resuming(site, Some(pointer.guess));
        let zone = pointer.checked_zone();
        let last = pointer.last_address(zone, self.unit.program);
        let last = last.expect("the checker has accepted it");
        let address = self.int(word);
        let lowest = self.add_constant(address, pointer.lowest_offset());
        let above = IntCC::UnsignedGreaterThan;
        let is_outside = self
            .builder
            .ins()
            .icmp_imm_u(above, lowest, i64::from(last));
        self.leave_if(is_outside, failed);
        if let Zone::OutsideFrame { end } = zone {
            let reaches_frame = self.reaches_frame(address, pointer, end);
            self.leave_if(reaches_frame, failed);
        }
        self.extended(word)
    }

    /// The addresses from which any of the bytes would lie in the frame are one range.
    fn reaches_frame(&mut self, address: Value, pointer: Pointer, frame_end: i32) -> Value {
        let below = self.body.inlined_stack as i32 + pointer.end - 1;
        let width = i64::from(below) + i64::from(frame_end) - i64::from(pointer.start);
        let stack_pointer = self.stack_pointer();
        let shifted = self.add_constant(address, below);
        let distance = self.builder.ins().isub(shifted, stack_pointer);
        self.builder
            .ins()
            .icmp_imm_u(IntCC::UnsignedLessThan, distance, width)
    }
}
