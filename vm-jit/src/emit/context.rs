//! What generated code carries with it: the memory base, the cursor and the instance's context.

use super::{Emitter, HOST};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

impl Emitter<'_> {
    /// The host address of guest address 0. Cranelift can only copy it from the pinned register,
    /// and a copy that lived long would be spilled and shuffled like any other value.
    pub(super) fn base(&mut self) -> Value {
        *self
            .base
            .get_or_insert_with(|| self.builder.ins().get_pinned_reg(I64))
    }

    pub(super) fn cursor(&mut self) -> Option<Value> {
        self.cursor_slot
            .map(|slot| self.builder.ins().stack_load(I64, I64, slot, 0))
    }

    pub(super) fn stack_pointer(&mut self) -> Value {
        self.cursor().map_or(self.stack_pointer, |cursor| {
            self.builder.ins().ireduce(I32, cursor)
        })
    }

    pub(super) fn load_context(&mut self, ty: Type, offset: i32) -> Value {
        let base = self.base();
        self.builder.ins().load(ty, HOST, base, offset)
    }

    pub(super) fn store_context(&mut self, value: Value, offset: i32) {
        let base = self.base();
        self.builder.ins().store(HOST, value, base, offset);
    }
}
