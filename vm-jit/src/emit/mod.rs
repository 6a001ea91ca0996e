//! The optimised IR to Cranelift's.
//!
//! Every function has the signature `(cursor, target, arguments...) -> result`, where `cursor` is
//! the caller's [`Cursor`](crate::layout::Cursor), and `target` is what the guest called, for any
//! helper that takes the function's place. The pinned register holds the host address of guest
//! address 0, with the instance's [`Context`](crate::layout::Context) below it. The code needs no
//! relocation.

mod arithmetic;
mod blocks;
mod calls;
mod cards;
mod conditions;
mod context;
mod direct;
mod division;
mod fuel;
mod memory;
mod operations;
mod pointers;
mod resuming;
mod streams;
mod switches;
mod values;

use crate::budget::{self, Budget, OverBudget};
use crate::helper::Raise;
use crate::ir::{self, Body, Consequence, Graph, Guess, Place, SiteId, Types, register_arguments};
use crate::layout::{Mark, UnitId};
use crate::retreat::{Attempt, Retreat, Retreats};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    Block, Function, MemFlagsData, SigRef, StackSlot, StackSlotData, StackSlotKind, Type, Value,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use qvm_core::{FunctionIndex, Program};
use resuming::Save;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The cursor, the target, and as many arguments as there can be.
const PARAMETERS: [Type; 6] = [I64, I32, I32, I32, I32, I32];
const FIRST_ARGUMENT: usize = 2;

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
    Fail(Consequence, SiteId),
    Raise(Raise, SiteId),
    /// Answers a request, and goes on at this block.
    Poll(SiteId, Block),
    /// Leaves the call to the interpreter, as a guess has proved wrong.
    Resume {
        site: SiteId,
        guess: Option<Guess>,
        saves: Vec<Save>,
    },
}

/// A store that is made only in a cold block.
struct Flush {
    place: Place,
    value: ir::Value,
}

/// A cold block that has yet to be filled.
struct Deferred {
    block: Block,
    flushes: Vec<Flush>,
    work: Cold,
}

pub(crate) struct Unit<'a> {
    pub program: &'a Program,
    pub isa: &'a dyn TargetIsa,
    pub id: UnitId,
    pub index: FunctionIndex,
    pub attempt: Attempt,
    pub body: &'a Body,
    pub budget: Budget<'a>,
}

struct Emitter<'a> {
    unit: &'a Unit<'a>,
    body: &'a Body,
    builder: FunctionBuilder<'a>,
    types: Types,
    blocks: Vec<Option<Block>>,
    values: Vec<Option<Value>>,
    /// The zero-extended form of each value that is an offset from a host address.
    extended: Vec<Option<Value>>,
    /// The copy of the pinned register made since the last call or label.
    base: Option<Value>,
    /// The caller's cursor.
    incoming: Value,
    /// The guest's stack pointer after this function's ENTER.
    stack_pointer: Value,
    /// Where a function that makes calls keeps its cursor, which leaves it a register more.
    cursor_slot: Option<StackSlot>,
    /// The host address of the guest's stack pointer.
    frame: Value,
    /// The register arguments.
    parameters: SmallVec<[Value; 4]>,
    fuel: Option<Variable>,
    variables: Option<StackSlot>,
    /// Where its direct traps put their words.
    engine_words: Option<StackSlot>,
    /// The addresses made since the last call or label.
    addresses: SmallVec<[memory::Remembered; 4]>,
    marked: cards::Marked,
    signatures: FxHashMap<(SmallVec<[Type; 6]>, Type), SigRef>,
    cold: Vec<Deferred>,
    /// The stores for the next cold block.
    flushes: Vec<Flush>,
    /// The variables for the next way back to the interpreter.
    saves: Vec<Save>,
    retreats: Vec<Retreat>,
    /// The block in which all those ways end.
    shared_way_out: Option<Block>,
    prefetches: FxHashMap<ir::Value, i32>,
    labels: Vec<Label>,
    /// How many entries the jump tables have so far.
    table_entries: usize,
}

/// What a function's code refers to.
pub(crate) struct Emitted {
    /// By source location.
    pub labels: Vec<Label>,
    pub retreats: Retreats,
}

/// Fills `function`. If it gives up, `scratch` cannot be used again.
pub(crate) fn emit(
    unit: &Unit<'_>,
    function: &mut Function,
    scratch: &mut FunctionBuilderContext,
) -> Result<Emitted, OverBudget> {
    let graph = Graph::of(unit.body);
    let arguments = register_arguments(unit.program.function(unit.index));
    let parameters = &PARAMETERS[..FIRST_ARGUMENT + arguments];
    function.signature = calls::signature(unit.isa, parameters, I32);
    let mut builder = FunctionBuilder::new(function, scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let incoming = SmallVec::<[Value; 6]>::from_slice(builder.block_params(entry));

    let mut emitter = Emitter::new(unit, &graph, builder, &incoming);
    emitter.enter();
    for &block in &graph.order {
        emitter.fill(block)?;
    }
    emitter.fill_cold_blocks()?;
    let retreats = emitter.finish_retreats();
    emitter.builder.seal_all_blocks();
    emitter.builder.finalize(unit.isa.frontend_config());
    Ok(Emitted {
        labels: emitter.labels,
        retreats,
    })
}

impl<'a> Emitter<'a> {
    fn new(
        unit: &'a Unit<'a>,
        graph: &Graph,
        mut builder: FunctionBuilder<'a>,
        incoming: &[Value],
    ) -> Self {
        let body = unit.body;
        let mut slot = |bytes, alignment: u32| {
            let data =
                StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, alignment.ilog2() as u8);
            builder.create_sized_stack_slot(data)
        };
        let cursor_slot = body.placed_ops().any(ir::Op::is_call).then(|| slot(8, 8));
        let variables = (body.variables > 0).then(|| slot(4 * body.variables, 4));
        let fuel = unit.program.config().fuel.then(|| builder.declare_var(I64));
        Self {
            unit,
            body,
            builder,
            types: Types::of(body, graph),
            blocks: vec![None; body.blocks.len()],
            values: vec![None; body.ops.len()],
            extended: vec![None; body.ops.len()],
            base: None,
            incoming: incoming[0],
            // `enter` sets these two.
            stack_pointer: incoming[0],
            frame: incoming[0],
            cursor_slot,
            parameters: incoming[FIRST_ARGUMENT..].into(),
            fuel,
            variables,
            engine_words: None,
            addresses: SmallVec::new(),
            marked: cards::Marked::default(),
            signatures: FxHashMap::default(),
            cold: Vec::new(),
            flushes: Vec::new(),
            saves: Vec::new(),
            retreats: Vec::new(),
            shared_way_out: None,
            prefetches: streams::prefetches(body, graph),
            labels: Vec::new(),
            table_entries: 0,
        }
    }

    /// Gives up as soon as what has been emitted is too much.
    fn check_budget(&self) -> Result<(), OverBudget> {
        let cost = budget::cost_so_far(self.builder.func, self.table_entries);
        self.unit.budget.less(cost).map(drop)
    }
}

/// Flags for the context and the module's tables, which the guest cannot reach.
const HOST: MemFlagsData = MemFlagsData::trusted();
