//! Guest memory accesses: masked, unless the optimiser proved them in range.
//!
//! ```text
//! load [mask v0+8; 4]    base + zero-extend((v0 + 8) & mask)
//! load [v0+8; 4]         base + zero-extend(v0) + 8
//! load [sp+v0+8; 4]      frame + zero-extend(v0) + 8
//! ```
//!
//! Even if a proof were wrong, an unmasked access could not go far. It is always an anchor within
//! memory, plus a zero-extended 32-bit index, plus a displacement that is cut down to size here. So
//! it starts no more than 32 KiB below memory, and no more than 4 GiB and its own size past its
//! end.

use super::{Emitter, Label};
use crate::ir::{self, Anchor, CheckId, Place};
use cranelift_codegen::ir::types::{I8X16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use smallvec::SmallVec;

/// Guest accesses never trap, and may be unaligned.
///
/// They have no alias region, which is sound only while Cranelift's own optimiser is off: its
/// dead-store elimination mishandles such accesses.
const GUEST: MemFlagsData = MemFlagsData::new().with_notrap();

const VECTOR_BYTES: u32 = 16;

/// How far a displacement may lead outside memory. The moats around memory are wider.
const MAX_OVERHANG: i32 = 32 << 10;

/// How many addresses are kept for reuse. More would cost registers.
const MAX_REMEMBERED: usize = 4;

/// A host address, as an instruction takes it.
#[derive(Clone, Copy)]
struct HostAddress {
    register: Value,
    displacement: i32,
}

/// The host address of a place, which later accesses can reuse. Cranelift then sees that a load and
/// a store are of one word.
#[derive(Clone, Copy)]
pub(super) struct Remembered {
    /// Without whatever went into the displacement.
    place: Place,
    register: Value,
}

/// As much of a place's offset as may be a displacement. The rest must go into its index.
fn displacement(place: Place, memory_size: u32) -> i32 {
    place.offset.clamp(-MAX_OVERHANG, memory_size as i32)
}

impl Emitter<'_> {
    fn address(&mut self, place: Place) -> HostAddress {
        let displacement = match place.proved {
            Some(_) => displacement(place, self.unit.program.memory_size()),
            None => 0,
        };
        let rest = Place {
            offset: place.offset - displacement,
            bytes: 0,
            ..place
        };
        let mut remembered = self.addresses.iter();
        let register = match remembered.find(|earlier| earlier.place == rest) {
            Some(earlier) => earlier.register,
            None => self.new_address(rest),
        };
        HostAddress {
            register,
            displacement,
        }
    }

    fn new_address(&mut self, place: Place) -> Value {
        let register = match place.proved {
            Some(_) => self.unmasked(place),
            None => self.masked(place),
        };
        if self.addresses.len() == MAX_REMEMBERED {
            self.addresses.remove(0);
        }
        self.addresses.push(Remembered { place, register });
        register
    }

    fn unmasked(&mut self, place: Place) -> Value {
        // The checker keeps `index + offset` from going below `-MAX_OVERHANG`, so the index is
        // still not negative once the excess is in it.
        let excess = place.offset;
        let index = match (place.index, excess) {
            (None, 0) => None,
            (Some(index), 0) => Some(self.extended(index)),
            (None, _) => Some(self.wide(excess.cast_unsigned().into())),
            (Some(index), _) => {
                let index = self.int(index);
                let sum = self.add_constant(index, excess);
                Some(self.builder.ins().uextend(I64, sum))
            }
        };
        let anchor = self.host_anchor(place.anchor);
        match index {
            Some(index) => self.builder.ins().iadd(anchor, index),
            None => anchor,
        }
    }

    /// The host address of an anchor, which has been checked to lie within memory.
    fn host_anchor(&mut self, anchor: Anchor) -> Value {
        match anchor {
            Anchor::Zero => self.base(),
            Anchor::Frame => self.frame,
            Anchor::Checked(CheckId(check)) => {
                let base = self.base();
                let pointer = self.get(check, I64);
                self.builder.ins().iadd(base, pointer)
            }
        }
    }

    fn masked(&mut self, place: Place) -> Value {
        let masked = self.masked_guest_address(place);
        let offset = self.builder.ins().uextend(I64, masked);
        let base = self.base();
        self.builder.ins().iadd(base, offset)
    }

    pub(super) fn masked_guest_address(&mut self, place: Place) -> Value {
        let sum = self.guest_address(place);
        let mask = self.word(self.unit.program.memory_size() as i32 - 1);
        self.builder.ins().band(sum, mask)
    }

    /// The sum of a place's parts, wrapping at 32 bits.
    fn guest_address(&mut self, place: Place) -> Value {
        let anchor = match place.anchor {
            Anchor::Zero => None,
            Anchor::Frame => Some(self.stack_pointer()),
            Anchor::Checked(CheckId(check)) => {
                let pointer = self.get(check, I64);
                Some(self.builder.ins().ireduce(I32, pointer))
            }
        };
        let index = place.index.map(|index| self.int(index));
        let sum = match (anchor, index) {
            (Some(anchor), Some(index)) => self.builder.ins().iadd(anchor, index),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => return self.word(place.offset),
        };
        self.add_constant(sum, place.offset)
    }

    pub(super) fn load(&mut self, value: ir::Value, place: Place) -> Value {
        let from = self.address(place);
        let signed = self.types.is_signed_load(value);
        let ty = if self.types.is_offset(value) && !signed {
            I64
        } else if place.bytes < 4 {
            I32
        } else {
            self.chosen_type(value)
        };
        let label = self.prefetches.get(&value).copied().map(Label::Prefetch);
        self.labelled(label, |builder| {
            let ins = builder.ins();
            match (place.bytes, signed) {
                (1, false) => ins.uload8(ty, GUEST, from.register, from.displacement),
                (1, true) => ins.sload8(I32, GUEST, from.register, from.displacement),
                (2, false) => ins.uload16(ty, GUEST, from.register, from.displacement),
                (2, true) => ins.sload16(I32, GUEST, from.register, from.displacement),
                _ if ty == I64 => ins.uload32(GUEST, from.register, from.displacement),
                _ => ins.load(ty, GUEST, from.register, from.displacement),
            }
        })
    }

    /// A byte or a word that is no value of the IR's.
    pub(super) fn load_unsigned(&mut self, place: Place) -> Value {
        let from = self.address(place);
        let ins = self.builder.ins();
        match place.bytes {
            1 => ins.uload8(I32, GUEST, from.register, from.displacement),
            _ => ins.load(I32, GUEST, from.register, from.displacement),
        }
    }

    pub(super) fn store(&mut self, place: Place, stored: ir::Value) {
        self.mark_cards(place);
        let value = match self.values[stored.index()] {
            // A whole word is stored from whichever kind of register it is in.
            Some(value) if place.bytes == 4 => value,
            _ => self.int(stored),
        };
        let to = self.address(place);
        let ins = self.builder.ins();
        match place.bytes {
            1 => ins.istore8(GUEST, value, to.register, to.displacement),
            2 => ins.istore16(GUEST, value, to.register, to.displacement),
            _ => ins.store(GUEST, value, to.register, to.displacement),
        };
    }

    /// A vector with `word` in each lane.
    pub(super) fn vector_constant(&mut self, ty: Type, word: [u8; 4]) -> Value {
        let pool = &mut self.builder.func.dfg.constants;
        let constant = pool.insert(word.repeat(4).into());
        self.builder.ins().vconst(ty, constant)
    }

    /// Everything is loaded before anything is stored, as the buffers may overlap.
    pub(super) fn move_bytes(&mut self, to: Place, from: Place) {
        let source = self.address(from);
        let mut vectors = SmallVec::<[Value; 8]>::new();
        for offset in vector_offsets(to.bytes) {
            let displacement = source.displacement + offset;
            let ins = self.builder.ins();
            vectors.push(ins.load(I8X16, GUEST, source.register, displacement));
        }
        self.store_vectors(to, vectors);
    }

    pub(super) fn fill_bytes(&mut self, to: Place, byte: u8) {
        let vector = self.vector_constant(I8X16, [byte; 4]);
        self.store_vectors(to, std::iter::repeat(vector));
    }

    fn store_vectors(&mut self, to: Place, vectors: impl IntoIterator<Item = Value>) {
        self.mark_cards(to);
        let start = self.address(to);
        for (offset, vector) in vector_offsets(to.bytes).zip(vectors) {
            let displacement = start.displacement + offset;
            let ins = self.builder.ins();
            ins.store(GUEST, vector, start.register, displacement);
        }
    }
}

/// Where the vectors that cover a buffer start. The last may overlap the one before.
fn vector_offsets(bytes: u32) -> impl Iterator<Item = i32> {
    let last = bytes - VECTOR_BYTES;
    let starts = (0..bytes).step_by(VECTOR_BYTES as usize);
    starts.map(move |start| start.min(last) as i32)
}
