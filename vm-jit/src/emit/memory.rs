//! Guest memory accesses: masked, unless the optimiser proved them in range.

use super::{Emitter, Label};
use crate::ir::{self, Anchor, Place};
use cranelift_codegen::ir::types::{I8X16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use smallvec::SmallVec;

/// Guest accesses never trap, and may be unaligned.
///
/// They have no alias region, which is sound only while Cranelift's own optimiser is off: its
/// dead-store elimination mishandles such accesses.
const GUEST: MemFlagsData = MemFlagsData::new().with_notrap();

const VECTOR_BYTES: u32 = 16;

impl Emitter<'_> {
    /// A host address, and an offset for the access to add.
    fn address(&mut self, place: Place) -> (Value, i32) {
        if place.proved.is_none() {
            let (masked, base) = (self.masked(place), self.base());
            return (self.builder.ins().iadd(base, masked), 0);
        }
        let index = place.index.map(|index| {
            let index = self.int(index);
            self.builder.ins().uextend(I64, index)
        });
        let anchor = match place.anchor {
            Anchor::Zero => self.base(),
            Anchor::Frame => self.frame,
            Anchor::Parameter(word) => {
                let base = self.base();
                self.builder
                    .ins()
                    .iadd(base, self.parameters[usize::from(word)])
            }
        };
        (
            index.map_or(anchor, |index| self.builder.ins().iadd(anchor, index)),
            place.offset,
        )
    }

    fn masked(&mut self, place: Place) -> Value {
        let key = Place { bytes: 0, ..place };
        if let Some(&(_, masked)) = self.masked.iter().find(|made| made.0 == key) {
            return masked;
        }
        let top = match place.anchor {
            Anchor::Zero => None,
            Anchor::Frame => Some(self.stack_pointer()),
            Anchor::Parameter(word) => Some(
                self.builder
                    .ins()
                    .ireduce(I32, self.parameters[usize::from(word)]),
            ),
        };
        let index = place.index.map(|index| self.int(index));
        let sum = match top
            .into_iter()
            .chain(index)
            .reduce(|a, b| self.builder.ins().iadd(a, b))
        {
            Some(sum) => self.add_constant(sum, place.offset),
            None => self.word(place.offset),
        };
        let mask = self.word(self.unit.program.memory_size() as i32 - 1);
        let masked = self.builder.ins().band(sum, mask);
        let masked = self.builder.ins().uextend(I64, masked);
        // Keeping more would cost registers.
        if self.masked.len() == 4 {
            self.masked.remove(0);
        }
        self.masked.push((key, masked));
        masked
    }

    pub(super) fn load(&mut self, value: ir::Value, place: Place) -> Value {
        let (address, offset) = self.address(place);
        let (ty, signed) = (self.chosen_type(value), self.types.is_signed_load(value));
        let label = self.prefetches.get(&value).copied().map(Label::Prefetch);
        self.labelled(label, |builder| {
            let ins = builder.ins();
            match (place.bytes, signed) {
                (1, false) => ins.uload8(I32, GUEST, address, offset),
                (1, true) => ins.sload8(I32, GUEST, address, offset),
                (2, false) => ins.uload16(I32, GUEST, address, offset),
                (2, true) => ins.sload16(I32, GUEST, address, offset),
                _ => ins.load(ty, GUEST, address, offset),
            }
        })
    }

    pub(super) fn store(&mut self, place: Place, stored: ir::Value) {
        let value = self.values[stored.index()]
            .filter(|_| place.bytes == 4)
            .unwrap_or_else(|| self.int(stored));
        let (address, offset) = self.address(place);
        let ins = self.builder.ins();
        match place.bytes {
            1 => ins.istore8(GUEST, value, address, offset),
            2 => ins.istore16(GUEST, value, address, offset),
            _ => ins.store(GUEST, value, address, offset),
        };
    }

    pub(super) fn vector_constant(&mut self, ty: Type, word: [u8; 4]) -> Value {
        let constant = self
            .builder
            .func
            .dfg
            .constants
            .insert(word.repeat(4).into());
        self.builder.ins().vconst(ty, constant)
    }

    pub(super) fn move_bytes(&mut self, to: Place, from: Place) {
        let (source, start) = self.address(from);
        let load = |at| self.builder.ins().load(I8X16, GUEST, source, start + at);
        let vectors: SmallVec<[Value; 8]> = vector_offsets(to.bytes).map(load).collect();
        self.store_vectors(to, vectors);
    }

    pub(super) fn fill_bytes(&mut self, to: Place, byte: u8) {
        let vector = self.vector_constant(I8X16, [byte; 4]);
        self.store_vectors(to, std::iter::repeat(vector));
    }

    fn store_vectors(&mut self, to: Place, vectors: impl IntoIterator<Item = Value>) {
        let (address, start) = self.address(to);
        for (at, vector) in vector_offsets(to.bytes).zip(vectors) {
            self.builder.ins().store(GUEST, vector, address, start + at);
        }
    }
}

/// Vectors that cover a buffer. The last may overlap the one before.
fn vector_offsets(bytes: u32) -> impl Iterator<Item = i32> {
    (0..bytes.div_ceil(VECTOR_BYTES))
        .map(move |at| (at * VECTOR_BYTES).min(bytes - VECTOR_BYTES) as i32)
}
