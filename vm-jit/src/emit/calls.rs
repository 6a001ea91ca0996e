//! Function entry, calls, and the ways out to the runtime.

use super::{Cold, Emitter, HOST, Label, Tier};
use crate::build::own_stack;
use crate::ir::{self, Callee, Failure, SiteId};
use crate::runtime::{Context, Cursor, Helper, Mark, Raise};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, Signature, Type, Value};
use cranelift_codegen::isa::TargetIsa;
use qvm_core::{Builtin, TrapNumber, rules};
use smallvec::SmallVec;

pub(super) fn signature(isa: &dyn TargetIsa, parameters: &[Type], result: Type) -> Signature {
    Signature {
        params: parameters.iter().copied().map(AbiParam::new).collect(),
        returns: vec![AbiParam::new(result)],
        call_conv: isa.default_call_conv(),
    }
}

impl Emitter<'_> {
    /// ENTER. Afterwards the frame, and those of all inlined calls, lie within the stack.
    pub(super) fn enter(&mut self, incoming: Value) {
        let program = self.unit.program;
        let frame = program.function(self.unit.index).frame;
        let top = self.builder.ins().ireduce(I32, incoming);
        self.stack_pointer = self.add_constant(top, -(frame as i32));
        let floor = i64::from(program.stack_floor().0 + self.body.inlined_stack);

        let (too_deep, too_low) = match self.unit.tier {
            Tier::Optimised => (self.cold_block(), None),
            Tier::Frugal => (self.cold_block(), Some(self.cold_block())),
        };
        // The optimised check is early by the deepest inlining, so that it is only a sign test.
        let least = if self.unit.tier == Tier::Optimised {
            0
        } else {
            Cursor::LAST_CALL
        };
        let deep = self
            .builder
            .ins()
            .icmp_imm_s(IntCC::SignedLessThan, incoming, least);
        self.leave_if(deep, too_deep);
        self.check_pointers(too_deep);
        let low =
            self.builder
                .ins()
                .icmp_imm_s(IntCC::SignedLessThan, top, floor + i64::from(frame));
        let entered = self.builder.create_block();
        self.builder
            .ins()
            .brif(low, too_low.unwrap_or(too_deep), &[], entered, &[]);

        self.switch_to(too_deep);
        if let Some(too_low) = too_low {
            self.raise(Raise::CallDepth, None, Mark::Entry);
            self.switch_to(too_low);
            self.raise(Raise::StackOverflow, None, Mark::Entry);
        } else {
            let arguments = Vec::from_iter([incoming].into_iter().chain(self.parameters.clone()));
            let twin = self.load_context(I64, Context::slot(self.unit.index, Tier::Frugal));
            let result = self.call_code(twin, &arguments, I32, Some(Mark::Handover));
            self.builder.ins().return_(&[result]);
        }

        self.switch_to(entered);
        let (top, base) = (
            self.builder.ins().uextend(I64, self.stack_pointer),
            self.base(),
        );
        let sum = self.builder.ins().iadd(base, top);
        self.frame = self.sealed(sum);
        if let Some(slot) = self.cursor_slot {
            let cursor = self
                .builder
                .ins()
                .iadd_imm_s(incoming, Cursor::step(1, -(frame as i32)));
            self.builder.ins().stack_store(I64, cursor, slot, 0);
        }
        for (pointer, parameter) in self.body.pointers.iter().zip(&mut self.parameters) {
            if pointer.extent > 0 {
                *parameter = self.builder.ins().uextend(I64, *parameter);
            }
        }
        self.load_fuel();
    }

    /// Leaves for `otherwise` unless each pointer is as the optimiser supposed.
    fn check_pointers(&mut self, otherwise: Block) {
        let function = self.unit.program.function(self.unit.index);
        for (pointer, address) in self.body.pointers.into_iter().zip(self.parameters.clone()) {
            let (extent, above) = (i64::from(pointer.extent), IntCC::UnsignedGreaterThan);
            if extent > 0 {
                let last = i64::from(self.unit.program.memory_size()) - extent;
                let outside = self.builder.ins().icmp_imm_u(above, address, last);
                self.leave_if(outside, otherwise);
            }
            if pointer.outside_frame {
                // The addresses from which the bytes would reach the frame are one range.
                let below = i64::from(self.body.inlined_stack) + extent - 1;
                let distance = self.builder.ins().isub(address, self.stack_pointer);
                let distance = self.add_constant(distance, below as i32);
                let width = below + i64::from(own_stack(function));
                let overlaps =
                    self.builder
                        .ins()
                        .icmp_imm_u(IntCC::UnsignedLessThan, distance, width);
                self.leave_if(overlaps, otherwise);
            }
        }
    }

    /// Calls native code. The mark is what a backtrace finds at the return address.
    pub(super) fn call_code(
        &mut self,
        code: Value,
        arguments: &[Value],
        result: Type,
        mark: Option<Mark>,
    ) -> Value {
        let types = arguments
            .iter()
            .map(|&argument| self.type_of(argument))
            .collect();
        let signature = *self
            .signatures
            .entry((types, result))
            .or_insert_with_key(|(types, _)| {
                self.builder
                    .import_signature(signature(self.unit.isa, types, result))
            });
        self.masked.clear();
        self.base = None;
        let words = arguments
            .iter()
            .filter(|&&argument| self.type_of(argument).is_int())
            .count();
        let call = self.labelled(Some(Label::Call(mark, words as u8)), |builder| {
            builder.ins().call_indirect(signature, code, arguments)
        });
        self.builder.inst_results(call)[0]
    }

    /// Calls a guest function or a helper, with the cursor as it is at the site.
    fn call_out(
        &mut self,
        code: Value,
        arguments: impl IntoIterator<Item = Value>,
        site: SiteId,
    ) -> Value {
        // A function that makes no calls has only helpers that fail or poll, and neither reads it.
        let cursor = self.cursor().unwrap_or_else(|| self.wide(0));
        let cursor = match Cursor::step(self.body[site].depth as i32, self.body[site].stack) {
            0 => cursor,
            step => self.builder.ins().iadd_imm_s(cursor, step),
        };
        let arguments: SmallVec<[_; 6]> = [cursor].into_iter().chain(arguments).collect();
        self.save_fuel();
        let result = self.call_code(code, &arguments, I32, Some(Mark::Site(site)));
        self.load_fuel();
        result
    }

    fn call_helper<const N: usize>(
        &mut self,
        helper: Helper,
        arguments: [Value; N],
        site: SiteId,
    ) -> Value {
        let code = self.wide(helper.address() as i64);
        self.call_out(code, arguments, site)
    }

    pub(super) fn call(
        &mut self,
        callee: Callee,
        arguments: [Option<ir::Value>; rules::VALUE_ARGUMENTS],
        site: SiteId,
    ) -> Value {
        let code = match callee {
            Callee::Function(index) => {
                self.load_context(I64, Context::slot(index, Tier::Optimised))
            }
            Callee::Indirect(target) => {
                // Anything but a compiled function goes to a helper, which needs the target.
                let target = self.int(target);
                self.store_context(target, Context::TARGET);
                let slots = &self.unit.links.slot_offsets;
                let last = self.word(slots.len() as i32 - 1);
                let (index, slots) = (
                    self.builder.ins().umin(target, last),
                    self.wide(slots.as_ptr() as i64),
                );
                let element = self.element(slots, index);
                let (offset, base) = (self.builder.ins().sload32(HOST, element, 0), self.base());
                let slot = self.builder.ins().iadd(base, offset);
                self.builder.ins().load(I64, HOST, slot, Context::ELSEWHERE)
            }
        };
        let arguments: SmallVec<[_; 4]> = arguments
            .into_iter()
            .flatten()
            .map(|value| self.int(value))
            .collect();
        self.call_out(code, arguments, site)
    }

    pub(super) fn trap(&mut self, number: TrapNumber, site: SiteId) -> Value {
        let number = self.word(number.0 as i32);
        self.call_helper(Helper::Trap, [number], site)
    }

    pub(super) fn bulk(&mut self, builtin: Builtin, arguments: [ir::Value; 3], site: SiteId) {
        let helper = match builtin {
            Builtin::Memset => Helper::Memset,
            Builtin::Memcpy => Helper::Memcpy,
            _ => Helper::Strncpy,
        };
        let arguments = arguments.map(|argument| self.int(argument));
        self.call_helper(helper, arguments, site);
    }

    pub(super) fn observed(
        &mut self,
        number: TrapNumber,
        arguments: [ir::Value; 3],
        site: SiteId,
    ) -> Value {
        let target = self.word(number.call_target());
        self.store_context(target, Context::TARGET);
        let arguments = arguments.map(|argument| self.int(argument));
        self.call_helper(Helper::Elsewhere, arguments, site)
    }

    pub(super) fn check_jump(&mut self, target: ir::Value, site: SiteId) {
        let arguments = [
            self.int(target),
            self.word(self.body[site].at.0 as i32),
            self.word(self.unit.index.0 as i32),
        ];
        self.call_helper(Helper::CheckJump, arguments, site);
    }

    pub(super) fn poll(&mut self, site: SiteId) {
        // Cranelift's optimiser is off, so this load is made every time.
        let requests = self.load_context(I64, Context::SIGNAL);
        if !self.unit.program.config().observable {
            let base = self.base();
            let interrupted = self
                .builder
                .ins()
                .icmp(IntCC::UnsignedGreaterThan, requests, base);
            return self.guard(interrupted, Cold::Raise(Raise::Interrupted, site));
        }
        let next = self.builder.create_block();
        let answer = self.defer(Cold::Poll(site, next));
        self.builder.ins().brif(requests, answer, &[], next, &[]);
        self.switch_to(next);
    }

    /// Ends the block with a fault. The fuel must have been saved.
    fn raise(&mut self, raise: Raise, detail: Option<ir::Value>, mark: Mark) {
        let (kind, code) = (
            self.word(raise as i32),
            self.wide(Helper::Abandon.address() as i64),
        );
        // The helper does not read the cursor, so none need stay alive for it.
        let arguments = [self.wide(0), kind]
            .into_iter()
            .chain(detail.map(|value| self.int(value)));
        self.call_code(code, &Vec::from_iter(arguments), I32, Some(mark));
        self.unreachable();
    }

    pub(super) fn fill_cold_blocks(&mut self) {
        for (block, work) in std::mem::take(&mut self.cold) {
            self.switch_to(block);
            let (raise, detail, site) = match work {
                Cold::Raise(raise, site) => (raise, None, site),
                Cold::Fail(Failure::DivisionByZero, site) => (Raise::DivisionByZero, None, site),
                Cold::Fail(Failure::OutOfBounds(address), site) => {
                    (Raise::OutOfBounds, Some(address), site)
                }
                Cold::Fail(Failure::BadJump(target), site) => (Raise::BadJump, Some(target), site),
                Cold::Fail(Failure::Bulk(builtin, arguments), site) => {
                    self.bulk(builtin, arguments, site);
                    self.unreachable();
                    continue;
                }
                Cold::Poll(site, next) => {
                    self.call_helper(Helper::Poll, [], site);
                    self.builder.ins().jump(next, &[]);
                    continue;
                }
            };
            if raise != Raise::OutOfFuel {
                self.save_fuel();
            }
            self.raise(raise, detail, Mark::Site(site));
        }
    }
}
