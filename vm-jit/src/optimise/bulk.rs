//! Expands a memcpy, memset or BLOCK_COPY of a small constant length in place.
//!
//! ```text
//! Memcpy 64, v0, 8                 v1 = BAND v0, mask
//!                                  if GTU v1, size - 8 fault bad buffer
//!                                  v2 = load [v1+0; 4]
//!                                  v3 = load [v1+4; 4]
//!                                  store [64; 4], v2
//!                                  store [68; 4], v3
//!
//! Memset 256, 0, 48                fill [256; 48], 0
//! ```

use super::interval::Interval;
use super::pass::Pass;
use crate::ir::{Consequence, Op, Place, Reliance, SiteId, Test, Value};
use qvm_core::{Bounds, Builtin, Opcode, rules};
use smallvec::SmallVec;

/// Up to here, words are moved one by one, so that their values can be forwarded.
const MAX_BY_WORDS: u32 = 16;
/// Up to here, they are moved by vectors, all of which must fit in registers at once.
const MAX_MOVED: u32 = 224;
/// Up to here, they are set by vectors.
const MAX_FILLED: u32 = 512;

/// Where the bytes to be written come from.
#[derive(Clone, Copy)]
enum Contents {
    Byte(u8),
    Buffer(Place),
}

/// An operation that is short enough to expand. Its buffers may not be proved yet.
struct Short {
    to: Place,
    contents: Contents,
}

impl Pass<'_> {
    pub fn bulk(&mut self, builtin: Builtin, arguments: [Value; 3], site: SiteId) {
        if let Some(short) = self.as_short(builtin, arguments) {
            return self.expand(short, Consequence::Bulk(builtin, arguments), site);
        }
        let [to, _, length] = arguments;
        let op = Op::Bulk(builtin, arguments, site);
        let length = self.interval(length);
        if length.is_natural() && length.high as u32 <= self.program.memory_size() {
            // Whatever lies outside the longest buffer is still known afterwards.
            self.hint = None;
            let longest = self.locate(Place::at(to, length.high as u32));
            self.note_write(longest);
            self.forget_expressions();
            self.observe(op);
        } else {
            self.clobber(op);
        }
    }

    fn as_short(&mut self, builtin: Builtin, [to, from, length]: [Value; 3]) -> Option<Short> {
        let length = self.out.constant(length)? as u32;
        let longest = match builtin {
            Builtin::Memset => MAX_FILLED,
            _ => MAX_MOVED,
        };
        if !(1..=longest).contains(&length) {
            return None;
        }
        let to = Place::at(to, length);
        let contents = match builtin {
            Builtin::Memset => Contents::Byte(self.out.constant(from)? as u8),
            Builtin::Memcpy => Contents::Buffer(Place::at(from, length)),
            _ => return None,
        };
        // Vectors cannot be masked, and only the range analysis may rely on a guard.
        if length > MAX_BY_WORDS && !self.is_global() {
            let mut needs_guard = |buffer| self.locate(buffer).proved.is_none();
            if needs_guard(to) || matches!(contents, Contents::Buffer(from) if needs_guard(from)) {
                return None;
            }
        }
        Some(Short { to, contents })
    }

    fn expand(&mut self, short: Short, consequence: Consequence, site: SiteId) {
        let to = self.guarded(short.to, consequence, site);
        let contents = match short.contents {
            Contents::Buffer(from) => Contents::Buffer(self.guarded(from, consequence, site)),
            byte @ Contents::Byte(_) => byte,
        };
        let fuel = to.bytes / rules::BYTES_PER_FUEL;
        if self.program.config().fuel && fuel > 0 {
            self.observe(Op::Charge(fuel, site));
        }
        if to.bytes > MAX_BY_WORDS {
            self.write_vectors(to, contents);
        } else {
            self.write_words(to, contents);
        }
    }

    fn write_vectors(&mut self, to: Place, contents: Contents) {
        let (op, read) = match contents {
            Contents::Buffer(from) => (Op::Move(to, from), from),
            Contents::Byte(byte) => (Op::Fill(to, byte), to),
        };
        self.note_read(read);
        self.note_write(to);
        self.append(op, Interval::ANY);
    }

    fn write_words(&mut self, to: Place, contents: Contents) {
        // Everything is read before anything is written, as the buffers may overlap.
        let values: SmallVec<[Value; 6]> = match contents {
            Contents::Buffer(from) => pieces(from).map(|piece| self.load(piece)).collect(),
            Contents::Byte(byte) => {
                let word = self.constant(i32::from_ne_bytes([byte; 4]));
                pieces(to).map(|_| word).collect()
            }
        };
        for (piece, value) in pieces(to).zip(values) {
            self.store(piece, value);
        }
    }

    /// Locates a buffer as built. If it may run past the end of memory, a guard faults first.
    fn guarded(&mut self, buffer: Place, consequence: Consequence, site: SiteId) -> Place {
        let located = self.locate(buffer);
        // The check then does the work of the guard, and a mask could not.
        if let Some(check) = located.anchor.check() {
            self.rely_on(check, Reliance::InMemory);
        }
        let Some(address) = buffer.index.filter(|_| located.proved.is_none()) else {
            return located;
        };
        let size = self.program.memory_size();
        let start = match self.program.config().bounds {
            Bounds::Mask => self.apply(Opcode::BAnd, address, size as i32 - 1),
            _ => address,
        };
        let last_start = size - buffer.bytes;
        let limit = self.constant(last_start as i32);
        self.observe(Op::Guard(
            Test(Opcode::GtU, start, limit),
            consequence,
            site,
        ));
        Place {
            proved: self.is_global().then_some(last_start),
            ..Place::at(start, buffer.bytes)
        }
    }
}

/// A buffer's words, and then what is left.
fn pieces(mut rest: Place) -> impl Iterator<Item = Place> {
    std::iter::from_fn(move || {
        let bytes = [4, 2, 1].into_iter().find(|&bytes| bytes <= rest.bytes)?;
        let piece = Place { bytes, ..rest };
        rest.offset += bytes as i32;
        rest.bytes -= bytes;
        Some(piece)
    })
}
