//! The state of the forward pass, and the ways in which its parts add to the new body.
//!
//! Each part is handed an operation as built, and asks for the values that it wants in its place:
//!
//! ```text
//! constant(4)                      4                     made once, and in no block
//! append(ADD v0, 4)                v1 = ADD v0, 4
//! observe(poll)                    poll                  no earlier store can now be dropped
//! clobber(call f)                  v2 = call f           and all facts are forgotten too
//! ```

use super::checks::{Checks, reserved_values};
use super::interval::Interval;
use super::knowledge::{Bound, Knowledge};
use super::temporaries::Temporaries;
use crate::ir::{Block, BlockId, Body, CheckpointId, Claim, Graph, Guess, Op, Value};
use qvm_core::{Function, FunctionIndex, Opcode, Program};
use rustc_hash::FxHashMap;

/// How far up the dominator tree to look for a value to reuse.
pub(super) const REUSE_DISTANCE: usize = 24;

/// Which accesses may lose their mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proofs {
    /// Any that the range analysis keeps within memory.
    Ranges,
    /// Those at a constant address or in a slot of the function's own frame.
    FixedAddresses,
    /// None.
    Nothing,
}

/// A function as built.
#[derive(Clone, Copy)]
pub(super) struct Built<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub body: &'a Body,
    pub graph: &'a Graph,
    pub temporaries: &'a Temporaries,
}

/// A pure operation, as a key for finding an earlier copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Expression(pub Opcode, pub Value, pub Value);

/// A value, and the block that makes it.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub value: Value,
    pub block: BlockId,
}

/// What the builder has said of an access.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub guess: Guess,
    pub checkpoint: Option<CheckpointId>,
}

pub(super) struct Pass<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub built: &'a Body,
    pub graph: &'a Graph,
    pub temporaries: &'a Temporaries,
    pub proofs: Proofs,
    /// Whether the result will be thrown away, so that the pass may be too hopeful.
    pub scouting: bool,
    /// The body being made. Its blocks have the numbers that they were built with.
    pub out: Body,
    /// The block being made, and what is known at its end so far.
    pub block: BlockId,
    pub known: Knowledge,
    /// The bounds that each value has wherever it is visible.
    intervals: Vec<Interval>,
    constants: FxHashMap<i32, Value>,
    frame_addresses: FxHashMap<i32, Value>,
    /// Operations since the last call. Older ones are cheaper to redo than to keep.
    pub expressions: FxHashMap<Expression, Definition>,
    /// The stores of this block that nothing can have seen yet.
    pub unseen_stores: Vec<Value>,
    /// That of the operation in hand.
    pub hint: Option<Hint>,
    pub checks: Checks,
    /// The frame offsets that a function names, in order, once they have been wanted.
    pub named_offsets: FxHashMap<FunctionIndex, Vec<i32>>,
    /// For each block, one that dominates it: the nearest, if that was quick to find.
    pub dominators: Vec<BlockId>,
}

impl<'a> Pass<'a> {
    pub fn new(built: Built<'a>, proofs: Proofs) -> Self {
        let body = built.body;
        let expected_ops = body.ops.len() / 2;
        let reserved = reserved_values(body);
        let mut ops = Vec::with_capacity(expected_ops);
        ops.resize(reserved, Op::Phi);
        let mut intervals = Vec::with_capacity(expected_ops);
        intervals.resize(reserved, Interval::ANY);
        let out = Body {
            ops,
            blocks: vec![Block::default(); body.blocks.len()],
            sites: body.sites.clone(),
            inlined_stack: body.inlined_stack,
            ..Body::default()
        };
        Self {
            program: built.program,
            function: built.function,
            built: body,
            graph: built.graph,
            temporaries: built.temporaries,
            proofs,
            scouting: false,
            out,
            block: Body::ENTRY,
            known: Knowledge::default(),
            intervals,
            constants: FxHashMap::default(),
            frame_addresses: FxHashMap::default(),
            expressions: FxHashMap::default(),
            unseen_stores: Vec::new(),
            hint: None,
            checks: Checks::new(body),
            named_offsets: FxHashMap::default(),
            dominators: vec![Body::ENTRY; body.blocks.len()],
        }
    }

    /// Whether it bounds values, and carries what it knows from one block to the next.
    pub fn is_global(&self) -> bool {
        self.proofs == Proofs::Ranges
    }

    /// A new value, in no block yet.
    pub fn make(&mut self, op: Op, interval: Interval) -> Value {
        let is_kept = self.is_global() || matches!(op, Op::Const(_));
        self.intervals
            .push(if is_kept { interval } else { Interval::ANY });
        self.out.make(op)
    }

    pub fn append(&mut self, op: Op, interval: Interval) -> Value {
        let value = self.make(op, interval);
        self.out[self.block].ops.push(value);
        value
    }

    /// Appends an operation that can fail or look at any of memory.
    pub fn observe(&mut self, op: Op) -> Value {
        self.unseen_stores.clear();
        self.append(op, Interval::ANY)
    }

    /// Appends an operation that may also write any of memory.
    pub fn clobber(&mut self, op: Op) -> Value {
        self.known.facts.clear();
        self.forget_expressions();
        self.observe(op)
    }

    pub fn forget_expressions(&mut self) {
        // Clearing costs as much as the capacity, which one long stretch can make large.
        if self.expressions.capacity() > 256 {
            self.expressions = FxHashMap::default();
        }
        self.expressions.clear();
    }

    pub fn constant(&mut self, constant: i32) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let value = self.make(Op::Const(constant), Interval::only(constant));
        self.constants.insert(constant, value);
        value
    }

    pub fn frame(&mut self, offset: i32) -> Value {
        if let Some(&value) = self.frame_addresses.get(&offset) {
            return value;
        }
        let value = self.make(Op::Frame(offset), Interval::ANY);
        self.frame_addresses.insert(offset, value);
        value
    }

    pub fn interval_in(&self, known: &Knowledge, value: Value) -> Interval {
        match known.bound(value) {
            Some(bound) => bound.interval,
            None => self.intervals[value.index()],
        }
    }

    pub fn interval(&self, value: Value) -> Interval {
        self.interval_in(&self.known, value)
    }

    /// Tells the checker of an interval that no one operation or branch shows.
    pub fn claim(&mut self, value: Value, interval: Interval) {
        if interval != Interval::ANY && !self.scouting {
            let Interval { low, high } = interval;
            self.append(Op::Claim(Claim { value, low, high }), Interval::ANY);
        }
    }

    /// Claims an interval, and returns it as a bound that starts here.
    pub fn claimed_bound(&mut self, value: Value, interval: Interval) -> Bound {
        self.claim(value, interval);
        Bound {
            value,
            interval,
            origin: self.block,
        }
    }

    /// Whether `block` is known to dominate the current one.
    pub fn is_dominated_by(&self, block: BlockId) -> bool {
        let chain = std::iter::successors(Some(self.block), |at| Some(self.dominators[at.index()]));
        block == Body::ENTRY || chain.take(REUSE_DISTANCE).any(|at| at == block)
    }
}
