//! Function entry, calls, and the ways out to the runtime.

use super::cards::Marked;
use super::{Cold, Deferred, Emitter, HOST, Label};
use crate::budget::OverBudget;
use crate::helper::{Helper, Raise};
use crate::ir::{self, Callee, Consequence, SiteId};
use crate::layout::{Context, Cursor, Mark, TrapSite};
use crate::sys;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Type, Value};
use cranelift_codegen::isa::TargetIsa;
use qvm_core::gate::{ROUTED_TRAPS, TrapFunction, TrapFunctions};
use qvm_core::{Builtin, FunctionIndex, TrapNumber, rules};
use smallvec::SmallVec;
use std::mem::offset_of;

pub(super) fn signature(isa: &dyn TargetIsa, parameters: &[Type], result: Type) -> Signature {
    Signature {
        params: parameters.iter().copied().map(AbiParam::new).collect(),
        returns: vec![AbiParam::new(result)],
        call_conv: sys::convention(isa),
    }
}

impl Emitter<'_> {
    /// ENTER. Afterwards the frame, and those of all inlined calls, lie within the stack.
    pub(super) fn enter(&mut self) {
        let program = self.unit.program;
        let frame = program.function(self.unit.index).frame;
        let top = self.builder.ins().ireduce(I32, self.incoming);
        self.stack_pointer = self.add_constant(top, -(frame as i32));

        // The check of depth is early by the deepest inlining, so that it is only a sign test.
        let least_top = program.stack_floor().0 + self.body.inlined_stack + frame;
        let below = IntCC::SignedLessThan;
        let unfit = self.cold_block();
        let too_deep = self.builder.ins().icmp_imm_s(below, self.incoming, 0);
        self.leave_if(too_deep, unfit);
        let too_low = self
            .builder
            .ins()
            .icmp_imm_s(below, top, i64::from(least_top));
        let entered = self.builder.create_block();
        self.builder.ins().brif(too_low, unfit, &[], entered, &[]);

        self.switch_to(unfit);
        self.hand_over();

        self.switch_to(entered);
        let top = self.builder.ins().uextend(I64, self.stack_pointer);
        let base = self.base();
        let sum = self.builder.ins().iadd(base, top);
        self.frame = self.sealed(sum);
        if let Some(slot) = self.cursor_slot {
            let cursor = self.entered_cursor();
            self.builder.ins().stack_store(I64, cursor, slot, 0);
        }
        self.load_fuel();
    }

    fn entered_cursor(&mut self) -> Value {
        let frame = self.unit.program.function(self.unit.index).frame;
        let step = Cursor::step(1, -(frame as i32));
        self.builder.ins().iadd_imm_s(self.incoming, step)
    }

    /// The cursor after this function's ENTER.
    pub(super) fn own_cursor(&mut self) -> Value {
        self.cursor().unwrap_or_else(|| self.entered_cursor())
    }

    /// Has the interpreter make the call.
    fn hand_over(&mut self) {
        // The interpreter checks what it hands to a loop's code.
        if self.unit.attempt.form.head.is_some() {
            return self.unreachable();
        }
        let code = self.helper_address(Helper::Interpret);
        let mut arguments = vec![self.incoming, self.call_target(self.unit.index)];
        arguments.extend(&self.parameters);
        let result = self.call_code(code, &arguments, I32, Some(Mark::Handover));
        self.builder.ins().return_(&[result]);
    }

    /// The word by which the guest calls a function.
    fn call_target(&mut self, function: FunctionIndex) -> Value {
        let entry = self.unit.program.function(function).entry;
        self.word(entry.0.cast_signed())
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
        self.addresses.clear();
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

    fn cursor_at(&mut self, site: SiteId) -> Value {
        // A function that makes no calls has only helpers that fail or poll, and neither reads it.
        let cursor = self.cursor().unwrap_or_else(|| self.wide(0));
        match Cursor::step(self.body[site].depth as i32, self.body[site].stack) {
            0 => cursor,
            step => {
                let cursor = self.sealed(cursor);
                self.builder.ins().iadd_imm_s(cursor, step)
            }
        }
    }

    /// Calls a guest function, a trap or a helper, with the cursor as it is at the site.
    pub(super) fn call_out(
        &mut self,
        code: Value,
        arguments: impl IntoIterator<Item = Value>,
        site: SiteId,
    ) -> Value {
        let cursor = self.cursor_at(site);
        let arguments: SmallVec<[_; 6]> = [cursor].into_iter().chain(arguments).collect();
        self.save_fuel();
        let result = self.call_code(code, &arguments, I32, Some(Mark::Site(site)));
        self.load_fuel();
        result
    }

    pub(super) fn helper_address(&mut self, helper: Helper) -> Value {
        self.load_context(I64, Context::helper(helper))
    }

    fn call_helper<const N: usize>(
        &mut self,
        helper: Helper,
        arguments: [Value; N],
        site: SiteId,
    ) -> Value {
        let code = self.helper_address(helper);
        self.call_out(code, arguments, site)
    }

    pub(super) fn call(
        &mut self,
        callee: Callee,
        arguments: [Option<ir::Value>; rules::VALUE_ARGUMENTS],
        site: SiteId,
    ) -> Value {
        // Whatever helper takes the place of the callee needs the target.
        let (code, target) = match callee {
            Callee::Function(index) => {
                let code = self.load_context(I64, Context::slot(index));
                (code, self.call_target(index))
            }
            Callee::Indirect(target) => {
                let target = self.int(target);
                (self.code_of(target), target)
            }
        };
        let mut words = SmallVec::<[Value; 5]>::from_slice(&[target]);
        for argument in arguments.into_iter().flatten() {
            words.push(self.int(argument));
        }
        self.call_out(code, words, site)
    }

    /// What the call table holds for any word.
    fn code_of(&mut self, target: Value) -> Value {
        let last = self.word(self.unit.program.nodes().len() as i32);
        let index = self.builder.ins().umin(target, last);
        let slot_offsets = self.load_context(I64, Context::SLOT_OFFSETS);
        let element = self.element(slot_offsets, index);
        let slot_offset = self.builder.ins().sload32(HOST, element, 0);
        let base = self.base();
        let slot = self.builder.ins().iadd(base, slot_offset);
        self.builder.ins().load(I64, HOST, slot, Context::ELSEWHERE)
    }

    /// Calls the host's [`TrapFunction`] for this number.
    pub(super) fn trap(&mut self, number: TrapNumber, first: ir::Value, site: SiteId) -> Value {
        let first = self.int(first);
        if number.index() >= ROUTED_TRAPS {
            let target = self.word(number.call_target());
            return self.call_helper(Helper::Elsewhere, [target, first], site);
        }
        let table = self.load_context(I64, Context::TRAPS);
        let first_function = offset_of!(TrapFunctions, by_number);
        let offset = first_function + number.index() * size_of::<TrapFunction>();
        let function = self.builder.ins().load(I64, HOST, table, offset as i32);
        let [frame, origin] = self.pause_at(site);
        let number = self.word(number.0.cast_signed());
        let gate = self.load_context(I64, Context::GATE);
        self.call_out(function, [frame, origin, number, gate, first], site)
    }

    /// The frame and the site of a trap's [`Pause`](qvm_core::gate::Pause).
    pub(super) fn pause_at(&mut self, site: SiteId) -> [Value; 2] {
        let frame = self.builder.ins().get_frame_pointer(I64);
        let unit = self.unit.id;
        [
            frame,
            self.wide(TrapSite { unit, site }.to_bits().cast_signed()),
        ]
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
        let [first, second, third] = arguments.map(|argument| self.int(argument));
        self.call_helper(Helper::Elsewhere, [target, first, second, third], site)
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
            return self.divert_if(interrupted, Cold::Raise(Raise::Interrupted, site));
        }
        let next = self.next_block();
        let answer = self.defer(Cold::Poll(site, next));
        self.builder.ins().brif(requests, answer, &[], next, &[]);
        self.switch_to(next);
    }

    /// Ends the block with a fault. The fuel must have been saved.
    fn raise(&mut self, raise: Raise, detail: Option<ir::Value>, site: SiteId) {
        let (kind, code) = (
            self.word(raise as i32),
            self.helper_address(Helper::Abandon),
        );
        // The helper does not read the cursor, so none need stay alive for it.
        let arguments = [self.wide(0), kind]
            .into_iter()
            .chain(detail.map(|value| self.int(value)));
        self.call_code(
            code,
            &Vec::from_iter(arguments),
            I32,
            Some(Mark::Site(site)),
        );
        self.unreachable();
    }

    pub(super) fn fill_cold_blocks(&mut self) -> Result<(), OverBudget> {
        for Deferred {
            block,
            flushes,
            work,
        } in std::mem::take(&mut self.cold)
        {
            self.check_budget()?;
            self.switch_to(block);
            self.marked = Marked::default();
            for flush in flushes {
                self.store(flush.place, flush.value);
            }
            let (raise, detail, site) = match work {
                Cold::Raise(raise, site) => (raise, None, site),
                Cold::Fail(Consequence::DivisionByZero, site) => {
                    (Raise::DivisionByZero, None, site)
                }
                Cold::Fail(Consequence::OutOfBounds(address), site) => {
                    (Raise::OutOfBounds, Some(address), site)
                }
                Cold::Fail(Consequence::Wrong(_), _) => unreachable!("such a guard resumes"),
                Cold::Resume { site, guess, saves } => {
                    self.resume(site, guess, &saves);
                    continue;
                }
                Cold::Fail(Consequence::Bulk(builtin, arguments), site) => {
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
            self.raise(raise, detail, site);
        }
        Ok(())
    }
}
