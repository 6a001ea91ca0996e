//! The optimised IR to Cranelift's.
//!
//! Every function has the signature `(cursor, target, arguments...) -> result`, where `cursor` is
//! the caller's [`Cursor`](crate::runtime::Cursor), and `target` is what the guest called, for any
//! helper that stands in for the function. The pinned register holds the host address of guest
//! address 0, with the instance's [`Context`](crate::runtime::Context) below it. The code needs no
//! relocation.

mod arithmetic;
mod blocks;
mod calls;
mod context;
mod fuel;
mod memory;
mod operations;
mod streams;
mod switches;
mod values;

use crate::build::register_arguments;
use crate::ir::{self, Body, Failure, Graph, SiteId, Tier, Types};
use crate::runtime::{Links, Mark, Raise, UnitId};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    Block, Function, MemFlagsData, SigRef, StackSlot, StackSlotData, StackSlotKind, Type, Value,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use qvm_core::{FunctionIndex, Program};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    pub id: UnitId,
    pub index: FunctionIndex,
    pub tier: Tier,
    /// Whether the code takes over a running loop.
    pub resumes: bool,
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
    masked: SmallVec<[memory::Masked; 4]>,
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
    function.signature =
        calls::signature(unit.isa, &[I64, I32, I32, I32, I32, I32][..2 + count], I32);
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
        parameters: incoming[2..].into(),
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
