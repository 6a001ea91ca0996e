//! Expands a memcpy, memset or BLOCK_COPY of a small constant length in place.

use super::forward::Pass;
use super::interval::Interval;
use crate::ir::{Failure, Op, Place, SiteId, Test, Value};
use qvm_core::{Bounds, Builtin, Opcode, rules};
use smallvec::SmallVec;

/// Up to here, words are moved one by one, so that their values can be forwarded.
const MAX_BY_WORDS: u32 = 16;
/// Up to here, they are moved by vectors, all of which must fit in registers at once.
const MAX_BY_VECTORS: u32 = 128;

impl Pass<'_> {
    pub fn bulk(&mut self, builtin: Builtin, arguments: [Value; 3], site: SiteId) {
        if self.expand(builtin, arguments, site).is_some() {
            return;
        }
        let op = Op::Bulk(builtin, arguments, site);
        let length = self.interval(arguments[2]);
        if length.is_natural() && length.high as u32 <= self.program.memory_size() {
            self.note_write(self.locate(Place::at(arguments[0], length.high as u32)));
            self.forget_expressions();
            self.observe(op);
        } else {
            self.clobber(op);
        }
    }

    fn expand(&mut self, builtin: Builtin, arguments: [Value; 3], site: SiteId) -> Option<()> {
        let length = self.out.constant(arguments[2])? as u32;
        let fill = match builtin {
            Builtin::Memset => Some(self.out.constant(arguments[1])? as u8),
            Builtin::Memcpy => None,
            _ => return None,
        };
        (1..=MAX_BY_VECTORS).contains(&length).then_some(())?;

        let failure = Failure::Bulk(builtin, arguments);
        let to = self.buffer(arguments[0], length, failure, site);
        let from = if fill.is_none() {
            self.buffer(arguments[1], length, failure, site)
        } else {
            to
        };
        if self.program.config().fuel && length >= rules::BYTES_PER_FUEL {
            self.observe(Op::Charge(length / rules::BYTES_PER_FUEL, site));
        }
        if length > MAX_BY_WORDS {
            self.note_read(from);
            self.note_write(to);
            self.append(
                fill.map_or(Op::Move(to, from), |byte| Op::Fill(to, byte)),
                Interval::ANY,
            );
            return Some(());
        }
        // Everything is read before anything is written, as the buffers may overlap.
        let values: SmallVec<[_; 6]> = pieces(from)
            .map(|piece| match fill {
                Some(byte) => self.constant(i32::from_ne_bytes([byte; 4])),
                None => self.load(piece),
            })
            .collect();
        pieces(to)
            .zip(values)
            .for_each(|(piece, value)| self.store(piece, value));
        Some(())
    }

    /// A buffer as a proved place, after a guard if it needs one.
    fn buffer(&mut self, address: Value, bytes: u32, failure: Failure, site: SiteId) -> Place {
        let place = self.locate(Place::at(address, bytes));
        if place.proved.is_some() {
            return place;
        }
        let size = self.program.memory_size();
        let start = match self.program.config().bounds {
            Bounds::Mask => self.apply(Opcode::BAnd, address, size as i32 - 1),
            _ => address,
        };
        let last = self.constant((size - bytes) as i32);
        self.observe(Op::Guard(Test(Opcode::GtU, start, last), failure, site));
        Place {
            proved: Some(size - bytes),
            ..Place::at(start, bytes)
        }
    }
}

/// A buffer's words, and then what is left.
fn pieces(mut rest: Place) -> impl Iterator<Item = Place> {
    std::iter::from_fn(move || {
        let bytes = [4, 2, 1].into_iter().find(|&bytes| bytes <= rest.bytes)?;
        let piece = Place { bytes, ..rest };
        (rest.offset, rest.bytes) = (rest.offset + bytes as i32, rest.bytes - bytes);
        Some(piece)
    })
}
