//! The optimised IR to Cranelift's.
//!
//! Every function has the signature `(cursor, arguments...) -> result`, where `cursor` is the
//! caller's [`Cursor`](crate::runtime::Cursor). The pinned register holds the host address of guest
//! address 0, with the instance's [`Context`] just before it. The code needs no relocation.

mod arithmetic;
mod calls;
mod memory;
mod streams;
mod types;

use crate::build::register_arguments;
use crate::ir::{self, BlockId, Body, Edge, Exit, Failure, Graph, Op, SiteId};
use crate::runtime::{Context, Links, Mark, Raise};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{
    Block, BlockArg, Function, InstBuilder, JumpTableData, MemFlagsData, SigRef, SourceLoc,
    StackSlot, StackSlotData, StackSlotKind, TrapCode, Type, Value, immediates::Ieee32,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch, Variable};
use qvm_core::{FunctionIndex, Program};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub(crate) use types::Types;

/// How a function is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    /// Fully optimised. Near the limit of stack or depth, or if a pointer argument is not as it
    /// supposed, it hands over to the frugal code at entry.
    Optimised,
    /// With nothing inlined, exact checks at entry, and variables on the native stack.
    Frugal,
}

/// What later stages need to know of an instruction. Cranelift carries its index to the machine
/// code, as a source location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) enum Label {
    /// A call that passes this many arguments in general registers. Without a mark, it can neither
    /// fail nor call back.
    Call(Option<Mark>, u8),
    /// A jump through a table.
    Switch,
    /// A load that should also prefetch this many bytes ahead.
    Prefetch(i32),
}

/// Work for a block that is out of the way.
enum Cold {
    Fail(Failure, SiteId),
    Raise(Raise, SiteId),
    /// Answers a request, and goes on at this block.
    Poll(SiteId, Block),
}

pub(crate) struct Unit<'a> {
    pub program: &'a Program,
    pub links: &'a Links,
    pub isa: &'a dyn TargetIsa,
    pub index: FunctionIndex,
    pub tier: Tier,
    pub body: &'a Body,
}

struct Emitter<'a> {
    unit: &'a Unit<'a>,
    body: &'a Body,
    builder: FunctionBuilder<'a>,
    types: Types,
    blocks: Vec<Option<Block>>,
    values: Vec<Option<Value>>,
    /// The copy of the pinned register made since the last call or label.
    base: Option<Value>,
    /// The guest's stack pointer after this function's ENTER.
    stack_pointer: Value,
    /// Where a function that makes calls keeps its cursor, which leaves it a register more.
    cursor_slot: Option<StackSlot>,
    /// The host address of the guest's stack pointer.
    frame: Value,
    /// The register arguments. Those that are checked pointers are zero-extended.
    parameters: SmallVec<[Value; 4]>,
    fuel: Option<Variable>,
    variables: Option<StackSlot>,
    /// The masked addresses made since the last call or label.
    masked: SmallVec<[(ir::Place, Value); 8]>,
    signatures: FxHashMap<(SmallVec<[Type; 6]>, Type), SigRef>,
    cold: Vec<(Block, Cold)>,
    prefetches: FxHashMap<ir::Value, i32>,
    labels: Vec<Label>,
}

pub(crate) fn emit(
    unit: &Unit<'_>,
    function: &mut Function,
    scratch: &mut FunctionBuilderContext,
) -> Vec<Label> {
    let (body, graph) = (unit.body, Graph::of(unit.body));
    let count = register_arguments(unit.program.function(unit.index));
    function.signature = calls::signature(unit.isa, &[I64, I32, I32, I32, I32][..1 + count], I32);
    let mut builder = FunctionBuilder::new(function, scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let incoming = SmallVec::<[Value; 6]>::from_slice(builder.block_params(entry));
    let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 4 * body.variables, 2);
    let mut ops = graph.order.iter().flat_map(|&block| &body[block].ops);
    let calls = ops.any(|&value| body[value].is_call());
    let mut emitter = Emitter {
        unit,
        body,
        types: Types::of(body, &graph),
        blocks: vec![None; body.blocks.len()],
        values: vec![None; body.ops.len()],
        base: None,
        stack_pointer: incoming[0],
        cursor_slot: calls.then(|| {
            builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3))
        }),
        frame: incoming[0],
        parameters: incoming[1..].into(),
        fuel: unit.program.config().fuel.then(|| builder.declare_var(I64)),
        variables: (body.variables > 0).then(|| builder.create_sized_stack_slot(slot)),
        masked: SmallVec::new(),
        signatures: FxHashMap::default(),
        cold: Vec::new(),
        prefetches: streams::prefetches(body, &graph),
        labels: Vec::new(),
        builder,
    };
    emitter.enter(incoming[0]);
    for &block in &graph.order {
        emitter.fill(block);
    }
    emitter.fill_cold_blocks();
    emitter.builder.seal_all_blocks();
    emitter.builder.finalize(unit.isa.frontend_config());
    emitter.labels
}

/// Flags for the context and the module's tables, which the guest cannot reach.
const HOST: MemFlagsData = MemFlagsData::trusted();

impl Emitter<'_> {
    fn word(&mut self, constant: i32) -> Value {
        self.builder.ins().iconst(I32, i64::from(constant as u32))
    }

    fn wide(&mut self, constant: i64) -> Value {
        self.builder.ins().iconst(I64, constant)
    }

    /// The host address of guest address 0. Cranelift can only copy it from the pinned register,
    /// and a copy that lived long would be spilled and shuffled like any other value.
    fn base(&mut self) -> Value {
        *self
            .base
            .get_or_insert_with(|| self.builder.ins().get_pinned_reg(I64))
    }

    fn cursor(&mut self) -> Option<Value> {
        self.cursor_slot
            .map(|slot| self.builder.ins().stack_load(I64, I64, slot, 0))
    }

    fn stack_pointer(&mut self) -> Value {
        self.cursor().map_or(self.stack_pointer, |cursor| {
            self.builder.ins().ireduce(I32, cursor)
        })
    }

    fn load_context(&mut self, ty: Type, offset: i32) -> Value {
        let base = self.base();
        self.builder.ins().load(ty, HOST, base, offset)
    }

    fn store_context(&mut self, value: Value, offset: i32) {
        let base = self.base();
        self.builder.ins().store(HOST, value, base, offset);
    }

    fn switch_to(&mut self, block: Block) {
        self.base = None;
        self.builder.switch_to_block(block);
    }

    /// The same sum, which Cranelift will not fold into its uses and so make again at each.
    fn sealed(&mut self, sum: Value) -> Value {
        self.builder.ins().bitcast(I64, MemFlagsData::new(), sum)
    }

    fn labelled<T>(
        &mut self,
        label: Option<Label>,
        emit: impl FnOnce(&mut FunctionBuilder<'_>) -> T,
    ) -> T {
        if let Some(label) = label {
            self.builder
                .set_srcloc(SourceLoc::new(self.labels.len() as u32));
            self.labels.push(label);
        }
        let made = emit(&mut self.builder);
        self.builder.set_srcloc(SourceLoc::default());
        made
    }

    fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    fn chosen_type(&self, value: ir::Value) -> Type {
        if self.types.is_float(value) { F32 } else { I32 }
    }

    /// A value in the register class of `ty`.
    fn get(&mut self, value: ir::Value, ty: Type) -> Value {
        let made = match self.body[value] {
            Op::Const(bits) if ty == F32 => {
                self.builder.ins().f32const(Ieee32::with_bits(bits as u32))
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
            self.builder.ins().bitcast(ty, MemFlagsData::new(), made)
        }
    }

    fn int(&mut self, value: ir::Value) -> Value {
        self.get(value, I32)
    }

    fn add_constant(&mut self, word: Value, constant: i32) -> Value {
        if constant == 0 {
            word
        } else {
            self.builder.ins().iadd_imm_s(word, i64::from(constant))
        }
    }

    fn block(&mut self, id: BlockId) -> Block {
        self.blocks[id.index()].unwrap_or_else(|| {
            let block = self.builder.create_block();
            for &phi in &self.body[id].phis {
                let ty = self.chosen_type(phi);
                self.values[phi.index()] = Some(self.builder.append_block_param(block, ty));
            }
            *self.blocks[id.index()].insert(block)
        })
    }

    fn edge(&mut self, edge: &Edge) -> (Block, SmallVec<[BlockArg; 8]>) {
        let pairs = edge.arguments.iter().zip(&self.body[edge.to].phis);
        let arguments = pairs
            .map(|(&value, &phi)| self.get(value, self.chosen_type(phi)).into())
            .collect();
        (self.block(edge.to), arguments)
    }

    fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    fn defer(&mut self, work: Cold) -> Block {
        let block = self.cold_block();
        self.cold.push((block, work));
        block
    }

    /// Leaves for `block` if the condition holds, and otherwise goes on.
    fn leave_if(&mut self, condition: Value, block: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, block, &[], next, &[]);
        self.builder.seal_block(next);
        self.switch_to(next);
    }

    fn guard(&mut self, condition: Value, work: Cold) {
        let block = self.defer(work);
        self.leave_if(condition, block);
    }

    fn fill(&mut self, id: BlockId) {
        if id != Body::ENTRY {
            let block = self.block(id);
            self.switch_to(block);
        }
        self.masked.clear();
        for &value in &self.body[id].ops {
            self.values[value.index()] = self.op(value);
        }
        self.exit(&self.body[id]);
    }

    fn op(&mut self, value: ir::Value) -> Option<Value> {
        match self.body[value] {
            Op::Const(_) | Op::Frame(_) | Op::Phi | Op::Forget(_) | Op::Assume(..) => {}
            Op::Parameter(word) => {
                let parameter = self.parameters[usize::from(word)];
                let wide = self.type_of(parameter) == I64;
                return Some(if wide {
                    self.builder.ins().ireduce(I32, parameter)
                } else {
                    parameter
                });
            }
            Op::Get(variable) => {
                return Some(self.builder.ins().stack_load(
                    I64,
                    I32,
                    self.variables?,
                    4 * variable.0 as i32,
                ));
            }
            Op::Set(variable, a) => {
                let a = self.int(a);
                self.builder
                    .ins()
                    .stack_store(I64, a, self.variables?, 4 * variable.0 as i32);
            }
            Op::Unary(opcode, a) => return Some(self.unary(opcode, a)),
            Op::Binary(opcode, a, b) => return Some(self.binary(value, opcode, a, b)),
            Op::Select(test, yes, no) => return Some(self.select(value, test, yes, no)),
            Op::Maths(builtin, a, b) => return Some(self.maths(value, builtin, a, b)),
            Op::Load(place) => return Some(self.load(value, place)),
            Op::Store(place, stored) => self.store(place, stored),
            Op::Move(to, from) => self.move_bytes(to, from),
            Op::Fill(to, byte) => self.fill_bytes(to, byte),
            Op::Bulk(builtin, arguments, site) => self.bulk(builtin, arguments, site),
            Op::Observed(number, arguments, site) => {
                return Some(self.observed(number, arguments, site));
            }
            Op::Guard(test, failure, site) => {
                let condition = self.test(test);
                self.guard(condition, Cold::Fail(failure, site));
            }
            Op::Charge(units, site) => self.charge(units, site),
            Op::Poll(site) => self.poll(site),
            Op::CheckJump(target, site) => self.check_jump(target, site),
            Op::Call(callee, arguments, site) => return Some(self.call(callee, arguments, site)),
            Op::Trap(number, site) => return Some(self.trap(number, site)),
        }
        None
    }

    fn exit(&mut self, block: &ir::Block) {
        match block.exit {
            Exit::Jump => {
                let (to, arguments) = self.edge(&block.edges[0]);
                self.builder.ins().jump(to, &arguments);
            }
            Exit::Branch(test) => {
                let [(yes, yes_arguments), (no, no_arguments)] =
                    [0, 1].map(|at| self.edge(&block.edges[at]));
                let condition = self.test(test);
                self.builder
                    .ins()
                    .brif(condition, yes, &yes_arguments, no, &no_arguments);
            }
            Exit::Switch {
                table,
                target,
                entry,
                site,
            } => self.switch(table, target, entry, site, &block.edges),
            Exit::Dispatch(target) => {
                let mut switch = Switch::new();
                for edge in &block.edges {
                    let label = self.body[edge.to].label.expect("a case has a label");
                    switch.set_entry(label.0.into(), self.block(edge.to));
                }
                // The jump has checked its target.
                let (target, never) = (self.int(target), self.cold_block());
                switch.emit(&mut self.builder, target, never);
                self.switch_to(never);
                self.unreachable();
            }
            Exit::Return(value) => {
                let value = self.int(value);
                self.save_fuel();
                self.builder.ins().return_(&[value]);
            }
        }
    }

    fn unreachable(&mut self) {
        self.builder.ins().trap(TrapCode::unwrap_user(1));
    }

    /// Finds the entry of the module's own copy of the table that holds the target, trying the
    /// guess first, and jumps by that entry. The guest's copy may have been overwritten.
    fn switch(
        &mut self,
        table: u32,
        target: ir::Value,
        guess: ir::Value,
        site: SiteId,
        edges: &[Edge],
    ) {
        let table = &self.unit.program.jump_tables()[table as usize];
        let bad = self.defer(Cold::Fail(Failure::BadJump(target), site));
        let (target, guess) = (self.int(target), self.int(guess));
        let (search, found) = (self.cold_block(), self.builder.create_block());
        let holds_target = |this: &mut Self, entry: Value| {
            let entries = this.wide(table.entries.as_ptr() as i64);
            let element = this.element(entries, entry);
            let expected = this.builder.ins().load(I32, HOST, element, 0);
            this.builder.ins().icmp(IntCC::Equal, expected, target)
        };
        let count = table.entries.len() as i64;

        let (start, outside) = (self.cold_block(), IntCC::UnsignedGreaterThanOrEqual);
        // Even where the guess has bounds, no read of the host's memory rests on them.
        let wild = self.builder.ins().icmp_imm_u(outside, guess, count);
        self.leave_if(wild, start);
        let right = holds_target(self, guess);
        self.builder
            .ins()
            .brif(right, found, &[guess.into()], start, &[]);

        self.switch_to(start);
        let first = self.word(0);
        self.builder.ins().jump(search, &[first.into()]);
        let (entry, next) = (
            self.builder.append_block_param(search, I32),
            self.cold_block(),
        );
        self.switch_to(search);
        let right = holds_target(self, entry);
        self.builder
            .ins()
            .brif(right, found, &[entry.into()], next, &[]);
        self.switch_to(next);
        let entry = self.add_constant(entry, 1);
        let exhausted = self.builder.ins().icmp_imm_u(outside, entry, count);
        self.builder
            .ins()
            .brif(exhausted, bad, &[], search, &[entry.into()]);

        let entry = self.builder.append_block_param(found, I32);
        self.switch_to(found);
        let mut case = |target| {
            let block = table
                .targets
                .binary_search(target)
                .map_or(bad, |at| self.block(edges[at].to));
            self.builder.func.dfg.block_call(block, &[])
        };
        let cases = Vec::from_iter(table.entries.iter().map(&mut case));
        let default = self.builder.func.dfg.block_call(bad, &[]);
        let jump_table = self
            .builder
            .create_jump_table(JumpTableData::new(default, &cases));
        self.labelled(Some(Label::Switch), |builder| {
            builder.ins().br_table(entry, jump_table)
        });
    }

    /// The address of `words[index]`, for a host array of words.
    fn element(&mut self, words: Value, index: Value) -> Value {
        let index = self.builder.ins().uextend(I64, index);
        let two = self.wide(2);
        let bytes = self.builder.ins().ishl(index, two);
        self.builder.ins().iadd(words, bytes)
    }

    fn save_fuel(&mut self) {
        if let Some(fuel) = self.fuel {
            let left = self.builder.use_var(fuel);
            self.store_context(left, Context::FUEL);
        }
    }

    fn load_fuel(&mut self) {
        if let Some(fuel) = self.fuel {
            let left = self.load_context(I64, Context::FUEL);
            self.builder.def_var(fuel, left);
        }
    }

    fn charge(&mut self, units: u32, site: SiteId) {
        let Some(fuel) = self.fuel else { return };
        let before = self.builder.use_var(fuel);
        let exhausted =
            self.builder
                .ins()
                .icmp_imm_s(IntCC::SignedLessThan, before, i64::from(units));
        self.guard(exhausted, Cold::Raise(Raise::OutOfFuel, site));
        let left = self.builder.ins().iadd_imm_s(before, -i64::from(units));
        let left = self.sealed(left);
        self.builder.def_var(fuel, left);
    }
}
