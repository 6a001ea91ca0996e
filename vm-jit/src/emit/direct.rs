//! A [direct](qvm_core::direct) trap: its tests, its words and its call.
//!
//! Nothing here branches. A test that fails chooses the host's long way in place of its direct one.

use super::{Emitter, HOST};
use crate::ir::{self, Anchor, Op, Passing, Place, SiteId};
use crate::layout::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, StackSlot, StackSlotData, StackSlotKind, Type, Value};
use qvm_core::TrapNumber;
use qvm_core::direct::{Allowed, Demand, Length, Pointee, Span};
use qvm_core::gate::{DirectWay, EngineWords, TrapFunctions};
use std::mem::offset_of;

const DIRECT_WAY: usize = offset_of!(TrapFunctions, direct);

/// One call, while its tests are made.
struct Call<'a> {
    arguments: &'a [ir::Value],
    /// The host's [`TrapFunctions`].
    table: Value,
    /// The function to call if no further test fails.
    function: Value,
}

impl Emitter<'_> {
    pub(super) fn direct_trap(
        &mut self,
        value: ir::Value,
        number: TrapNumber,
        arguments: &[ir::Value],
        site: SiteId,
    ) -> Value {
        let trap = &self.unit.program.config().direct_traps.traps[&number];
        let passings = self.body.passings[&value];
        let table = self.load_context(I64, Context::TRAPS);
        let function = self.table_entry(table, I64, DIRECT_WAY + DirectWay::FUNCTION);
        let mut call = Call {
            arguments,
            table,
            function,
        };
        let words = self.engine_words();
        let number = self.wide(number.0.into());
        self.builder.ins().stack_store(I64, number, words, 0);
        for (position, &pointee) in trap.pointers.iter().enumerate() {
            let (argument, passing) = (arguments[position], passings[position]);
            let word = match pointee {
                Some(pointee) => {
                    self.test_pointer(&mut call, argument, pointee, passing);
                    self.pointer_word(argument, pointee, passing)
                }
                None => self.sign_extended(argument),
            };
            let offset = (1 + position) * size_of::<isize>();
            self.builder
                .ins()
                .stack_store(I64, word, words, offset as i32);
        }
        let is_string = |pointee: &Pointee| pointee.length == Length::String;
        if trap.pointers.iter().flatten().any(is_string) {
            self.test_final_nul(&mut call);
        }
        for &demand in &trap.demands {
            self.test_number(&mut call, demand);
        }

        let [frame, origin] = self.pause_at(site);
        let words = self.builder.ins().stack_addr(I64, words, 0);
        let gate = self.load_context(I64, Context::GATE);
        let datum = self.table_entry(table, I64, DIRECT_WAY + DirectWay::DATUM);
        self.call_out(call.function, [frame, origin, words, gate, datum], site)
    }

    fn engine_words(&mut self) -> StackSlot {
        let (bytes, alignment) = (size_of::<EngineWords>(), align_of::<EngineWords>());
        let kind = StackSlotKind::ExplicitSlot;
        let data = StackSlotData::new(kind, bytes as u32, alignment.ilog2() as u8);
        let make = || self.builder.create_sized_stack_slot(data);
        *self.engine_words.get_or_insert_with(make)
    }

    fn table_entry(&mut self, table: Value, ty: Type, offset: usize) -> Value {
        self.builder.ins().load(ty, HOST, table, offset as i32)
    }

    fn long_way(&mut self, call: &Call<'_>) -> Value {
        self.table_entry(call.table, I64, offset_of!(TrapFunctions, long_way))
    }

    fn require(&mut self, call: &mut Call<'_>, condition: IntCC, a: Value, b: Value) {
        let long_way = self.long_way(call);
        let holds = self.builder.ins().icmp(condition, a, b);
        call.function = self.builder.ins().select(holds, call.function, long_way);
    }

    fn test_pointer(
        &mut self,
        call: &mut Call<'_>,
        pointer: ir::Value,
        pointee: Pointee,
        passing: Passing,
    ) {
        match (passing, pointee.length) {
            (Passing::Proved, _) => {}
            (Passing::UpTo(last), _) => {
                let (word, last) = (self.int(pointer), self.word(last.cast_signed()));
                self.require(call, IntCC::UnsignedLessThanOrEqual, word, last);
            }
            (
                Passing::Counted,
                Length::Counted {
                    count,
                    element_bytes,
                },
            ) => {
                let count = call.arguments[count];
                self.test_elements(call, pointer, count, element_bytes);
            }
            _ => call.function = self.long_way(call),
        }
    }

    /// The sum cannot overflow where the count is positive.
    fn test_elements(
        &mut self,
        call: &mut Call<'_>,
        first: ir::Value,
        count: ir::Value,
        bytes: u32,
    ) {
        let (count, zero) = (self.sign_extended(count), self.wide(0));
        self.require(call, IntCC::SignedGreaterThan, count, zero);
        let element_bytes = self.wide(bytes.into());
        let length = self.builder.ins().imul(count, element_bytes);
        let start = self.extended(first);
        let end = self.builder.ins().iadd(start, length);
        let size = self.wide(self.unit.program.memory_size().into());
        self.require(call, IntCC::UnsignedLessThanOrEqual, end, size);
    }

    fn test_final_nul(&mut self, call: &mut Call<'_>) {
        let last_byte = Place {
            anchor: Anchor::Zero,
            index: None,
            offset: self.unit.program.memory_size().cast_signed() - 1,
            bytes: 1,
            proved: Some(0),
        };
        let (byte, zero) = (self.load_unsigned(last_byte), self.word(0));
        self.require(call, IntCC::Equal, byte, zero);
    }

    fn test_number(&mut self, call: &mut Call<'_>, demand: Demand) {
        let argument = call.arguments[demand.position];
        let mut number = match demand.field {
            None => self.int(argument),
            Some(offset) => self.load_unsigned(Place {
                offset: offset.cast_signed(),
                ..Place::at(argument, 4)
            }),
        };
        let length = match demand.allowed {
            Allowed::Below(limit) => self.word(limit.cast_signed()),
            Allowed::ByHost(index) => {
                let span = DIRECT_WAY + DirectWay::SPANS + index * size_of::<Span>();
                let start = self.table_entry(call.table, I32, span + offset_of!(Span, start));
                number = self.builder.ins().isub(number, start);
                self.table_entry(call.table, I32, span + offset_of!(Span, length))
            }
        };
        self.require(call, IntCC::UnsignedLessThan, number, length);
    }

    /// What the engine gets for a pointer.
    fn pointer_word(&mut self, pointer: ir::Value, pointee: Pointee, passing: Passing) -> Value {
        let is_null = pointee.is_nullable && self.body.constant(pointer) == Some(0);
        if is_null || !self.unit.program.config().direct_traps.translates {
            return self.sign_extended(pointer);
        }
        if let (Op::Frame(offset), Passing::Proved) = (self.body[pointer], passing) {
            return self.builder.ins().iadd_imm_s(self.frame, i64::from(offset));
        }
        let (base, offset) = (self.base(), self.extended(pointer));
        let address = self.builder.ins().iadd(base, offset);
        if pointee.is_nullable && self.body.constant(pointer).is_none() {
            return self.builder.ins().select(offset, address, offset);
        }
        address
    }

    fn sign_extended(&mut self, value: ir::Value) -> Value {
        if let Some(constant) = self.body.constant(value) {
            return self.wide(constant.into());
        }
        let word = self.int(value);
        self.builder.ins().sextend(I64, word)
    }
}
