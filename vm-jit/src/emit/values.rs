//! Constants, and the Cranelift value that stands for each of ours.

use super::Emitter;
use crate::ir::{self, Op};
use cranelift_codegen::ir::immediates::Ieee32;
use cranelift_codegen::ir::types::{F32, F32X4, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};

impl Emitter<'_> {
    pub(super) fn word(&mut self, constant: i32) -> Value {
        self.builder.ins().iconst(I32, i64::from(constant as u32))
    }

    pub(super) fn wide(&mut self, constant: i64) -> Value {
        self.builder.ins().iconst(I64, constant)
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    pub(super) fn chosen_type(&self, value: ir::Value) -> Type {
        if self.types.is_float(value) { F32 } else { I32 }
    }

    /// An offset is extended where it is made, which is mostly free, and then takes one register.
    pub(super) fn define(&mut self, value: ir::Value, mut made: Value) {
        if self.types.is_offset(value) {
            if self.type_of(made) == I32 {
                made = self.builder.ins().uextend(I64, made);
            }
            if self.type_of(made) == I64 {
                self.extended[value.index()] = Some(made);
                made = self.builder.ins().ireduce(I32, made);
            }
        }
        self.values[value.index()] = Some(made);
    }

    /// A value, zero-extended.
    pub(super) fn extended(&mut self, value: ir::Value) -> Value {
        if let Some(constant) = self.body.constant(value) {
            return self.wide(constant.cast_unsigned().into());
        }
        self.extended[value.index()].unwrap_or_else(|| {
            let word = self.int(value);
            self.builder.ins().uextend(I64, word)
        })
    }

    /// A value in the register class of `ty`.
    pub(super) fn get(&mut self, value: ir::Value, ty: Type) -> Value {
        let made = match self.body[value] {
            Op::Const(0) if ty == F32 => self.builder.ins().f32const(0.0),
            // This is one load, where a scalar would go through an integer register.
            Op::Const(bits) if ty == F32 => {
                let vector = self.vector_constant(F32X4, bits.to_le_bytes());
                self.builder.ins().extractlane(vector, 0)
            }
            Op::Const(constant) => self.word(constant),
            Op::Frame(offset) => {
                let top = self.stack_pointer();
                self.add_constant(top, offset)
            }
            _ => self.values[value.index()].expect("a value is made before it is used"),
        };
        if self.type_of(made) == ty {
            made
        } else {
            self.bitcast(ty, made)
        }
    }

    /// A float for an operand that can be in memory.
    pub(super) fn float_operand(&mut self, value: ir::Value) -> Value {
        match self.body.constant(value) {
            Some(bits) => self
                .builder
                .ins()
                .f32const(Ieee32::with_bits(bits.cast_unsigned())),
            None => self.get(value, F32),
        }
    }

    pub(super) fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        self.builder.ins().bitcast(ty, MemFlagsData::new(), value)
    }

    pub(super) fn int(&mut self, value: ir::Value) -> Value {
        self.get(value, I32)
    }

    pub(super) fn add_constant(&mut self, word: Value, constant: i32) -> Value {
        if constant == 0 {
            word
        } else {
            self.builder.ins().iadd_imm_s(word, i64::from(constant))
        }
    }

    /// The same value, which Cranelift will not fold into its uses.
    pub(super) fn sealed(&mut self, value: Value) -> Value {
        self.bitcast(I64, value)
    }

    /// The address of `words[index]`, for a host array of words.
    pub(super) fn element(&mut self, words: Value, index: Value) -> Value {
        let index = self.builder.ins().uextend(I64, index);
        let two = self.wide(2);
        let bytes = self.builder.ins().ishl(index, two);
        self.builder.ins().iadd(words, bytes)
    }
}
