//! Guards an index into a local array, so that the access needs no mask and cannot touch the locals
//! beside it. If the guard fails, the interpreter takes over.
//!
//! ```text
//! store [mask sp+v0+16; 1], 1       if GTU v0, 63 resume @9
//! v1 = load [sp+80; 4]              store [sp+v0+16; 1], 1
//! ```
//!
//! Bytecode does not say how long an array is. The guess is that it ends at the next frame offset
//! that its function names, beyond the highest that the access has been seen to touch.

use super::interval::Interval;
use super::knowledge::Bound;
use super::pass::{Hint, Pass};
use crate::ir::{Consequence, Op, Place, Site, Test, Zone};
use qvm_core::{Function, Opcode, Program};

/// If nothing has been seen of an array, a nearer offset than this is likelier one of its own
/// fields.
const MIN_UNSEEN_BYTES: i32 = 16;

/// The frame offsets that a function names, in order.
fn named_offsets(program: &Program, function: &Function) -> Vec<i32> {
    let nodes = program.nodes()[function.range()].iter();
    let locals = nodes.filter(|node| node.opcode == Opcode::Local);
    let mut offsets = Vec::from_iter(locals.map(|node| node.operand));
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

impl Pass<'_> {
    /// The same place in the frame, proved by a guard on its index, if one can be had.
    pub fn within_local(&mut self, masked: Place, hint: Hint) -> Option<Place> {
        let index = masked.index?;
        let checkpoint = hint.checkpoint?;
        let (inside, least_bytes) = match hint.guess.zone {
            Zone::Local { highest } => (highest.max(masked.offset), 0),
            _ => (masked.offset, MIN_UNSEEN_BYTES),
        };
        let end = self.end_of_local(self.built[checkpoint].site, inside)?;
        let bytes = end.checked_sub(masked.offset)?;
        let last = bytes.checked_sub_unsigned(masked.bytes)?;
        if bytes < least_bytes || last < 0 {
            return None;
        }
        let interval = self.interval(index).meet(Interval::new(0, last));
        let place = self.prove_with(masked, interval);
        place.proved?;

        let limit = self.constant(last);
        let site = self.save_for(checkpoint);
        let is_outside = Test(Opcode::GtU, index, limit);
        self.observe(Op::Guard(is_outside, Consequence::Wrong(hint.guess), site));
        self.known.set_bound(Bound {
            value: index,
            interval,
            origin: self.block,
        });
        Some(place)
    }

    /// Where the local that holds a byte seems to end, in any frame that is active at a site.
    fn end_of_local(&mut self, mut site: Site, inside: i32) -> Option<i32> {
        let program = self.program;
        loop {
            let function = program.function(site.function);
            let frame = function.frame as i32;
            let offset = inside.checked_sub(site.stack)?;
            if offset < frame {
                let named = self.named_offsets.entry(site.function);
                let named = named.or_insert_with(|| named_offsets(program, function));
                let next = named.get(named.partition_point(|&other| other <= offset));
                return Some(site.stack + next.map_or(frame, |&next| next.min(frame)));
            }
            site = self.built[site.caller?];
        }
    }
}
