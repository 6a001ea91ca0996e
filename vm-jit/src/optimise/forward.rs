//! One pass in execution order that builds SSA and simplifies each operation as it goes.

use super::interval::{Interval, negated, swapped};
use super::knowledge::{Fact, Knowledge};
use super::loops::Loops;
use crate::ir::{Block, BlockId, Body, Callee, Exit, Graph, Op, Pointer, Test, Value};
use qvm_core::{Function, FunctionIndex, InstructionIndex, Opcode, Program, TrapNumber, rules};
use rustc_hash::FxHashMap;
use std::{cell::Cell, mem};

/// How far up the dominator tree to look for a value to reuse.
const REUSE_DISTANCE: usize = 24;

/// An edge whose source is done, with what is known along it.
pub(super) struct Arrival {
    pub from: BlockId,
    pub edge: usize,
    pub known: Knowledge,
}

/// A pure operation, as a key for finding an earlier copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Expression(pub Opcode, pub Value, pub Value);

pub(super) struct Pass<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    graph: &'a Graph,
    /// Whether anything is carried from one block to the next.
    pub global: bool,
    /// Whether the result will be thrown away, so that the pass may be too hopeful.
    pub scouting: bool,
    pub out: Body,
    pub block: BlockId,
    pub known: Knowledge,
    /// The bounds that each value has wherever it is visible.
    intervals: Vec<Interval>,
    /// Constants and frame addresses.
    floating: FxHashMap<(bool, i32), Value>,
    /// Operations since the last call. Older ones are cheaper to redo than to keep.
    pub expressions: FxHashMap<Expression, (Value, BlockId)>,
    /// The stores of this block that nothing can have seen yet.
    pub unseen_stores: Vec<Value>,
    pub pointers: [Cell<Pointer>; rules::VALUE_ARGUMENTS],
    dominators: Vec<BlockId>,
}

/// Without `loops`, variables stay as they are and nothing is assumed across blocks.
pub(super) fn run(
    program: &Program,
    function: &Function,
    body: &Body,
    graph: &Graph,
    mut loops: Option<&mut Loops>,
) -> Body {
    let mut pass = Pass {
        program,
        function,
        graph,
        global: loops.is_some(),
        scouting: false,
        out: Body {
            ops: Vec::with_capacity(body.ops.len() / 2),
            blocks: vec![Block::default(); body.blocks.len()],
            sites: body.sites.clone(),
            variables: if loops.is_some() { 0 } else { body.variables },
            inlined_stack: body.inlined_stack,
            pointers: Default::default(),
        },
        block: Body::ENTRY,
        known: Knowledge::default(),
        intervals: Vec::with_capacity(body.ops.len() / 2),
        floating: FxHashMap::default(),
        expressions: FxHashMap::default(),
        unseen_stores: Vec::new(),
        pointers: Default::default(),
        dominators: vec![Body::ENTRY; body.blocks.len()],
    };
    if pass.global {
        pass.known.variables = vec![None; body.variables as usize];
    }
    // A block that only a later one reaches would be skipped, so tangled flow keeps its branches.
    let prune = loops.as_ref().is_some_and(|loops| !loops.any_tangled());
    let mut arrivals = Vec::from_iter(body.blocks.iter().map(|_| Vec::new()));
    let mut translated = vec![Value(0); body.ops.len()];
    for &block in &graph.order {
        pass.block = block;
        pass.unseen_stores.clear();
        let arrived = mem::take(&mut arrivals[block.index()]);
        match &mut loops {
            _ if block == Body::ENTRY => {}
            None => pass.known = Knowledge::default(),
            Some(_) if arrived.is_empty() => continue,
            Some(loops) if graph.is_loop_header(block) => loops.enter(&mut pass, arrived),
            Some(_) => pass.merge(arrived),
        }
        for &value in &body[block].ops {
            let mut op = body[value];
            op.map_operands(|operand| translated[operand.index()]);
            if let Some(result) = pass.op(op) {
                translated[value.index()] = result;
            }
        }
        let mut exit = body[block].exit;
        exit.map_operands(|operand| translated[operand.index()]);
        pass.end(exit, &body[block], prune);

        let Some(loops) = &mut loops else { continue };
        let count = pass.out[block].edges.len();
        for edge in 0..count {
            let known = if edge + 1 < count {
                pass.known.clone()
            } else {
                mem::take(&mut pass.known)
            };
            let mut arrival = Arrival {
                from: block,
                edge,
                known,
            };
            pass.learn_from_branch(&mut arrival);
            let to = pass.out[block].edges[edge].to;
            if graph.is_back_edge(block, to) {
                loops.close(&mut pass, to, &arrival);
            } else {
                arrivals[to.index()].push(arrival);
            }
        }
    }
    Body {
        pointers: pass.pointers.map(Cell::into_inner),
        ..pass.out
    }
}

impl Pass<'_> {
    /// A new value, in no block yet.
    pub fn make(&mut self, op: Op, interval: Interval) -> Value {
        self.intervals.push(interval);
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

    fn floating(&mut self, key: (bool, i32), op: Op, interval: Interval) -> Value {
        self.floating.get(&key).copied().unwrap_or_else(|| {
            let value = self.make(op, interval);
            self.floating.insert(key, value);
            value
        })
    }

    pub fn constant(&mut self, value: i32) -> Value {
        self.floating((false, value), Op::Const(value), Interval::only(value))
    }

    pub fn frame(&mut self, offset: i32) -> Value {
        self.floating((true, offset), Op::Frame(offset), Interval::ANY)
    }

    pub fn interval_in(&self, known: &Knowledge, value: Value) -> Interval {
        known.bound(value).unwrap_or(self.intervals[value.index()])
    }

    pub fn interval(&self, value: Value) -> Interval {
        self.interval_in(&self.known, value)
    }

    /// Whether `block` is known to dominate the current one.
    pub fn is_dominated_by(&self, block: BlockId) -> bool {
        let chain = std::iter::successors(Some(self.block), |at| Some(self.dominators[at.index()]));
        chain.take(REUSE_DISTANCE).any(|at| at == block)
    }

    /// Returns the operation's value, if it has one.
    fn op(&mut self, op: Op) -> Option<Value> {
        match op {
            Op::Const(value) => return Some(self.constant(value)),
            Op::Frame(offset) => return Some(self.frame(offset)),
            Op::Get(variable) if self.global => {
                return Some(
                    self.known.variables[variable.index()].expect("variables are set before use"),
                );
            }
            Op::Set(variable, value) if self.global => {
                self.known.variables[variable.index()] = Some(value)
            }
            Op::Forget(first) => self
                .known
                .variables
                .iter_mut()
                .skip(first.index())
                .for_each(|v| *v = None),
            Op::Unary(opcode, a) => return Some(self.unary(opcode, a)),
            Op::Binary(opcode, a, b) => return Some(self.binary(opcode, a, b)),
            Op::Load(place) => return Some(self.load(self.locate(place))),
            Op::Store(place, value) => self.store(self.locate(place), value),
            Op::Assume(place, value) => self.assume(self.locate(place), value),
            Op::Bulk(builtin, arguments, site) => self.bulk(builtin, arguments, site),
            Op::Guard(test, ..) if self.decide(test) == Some(false) => {}
            Op::Guard(..) | Op::Charge(..) | Op::Poll(_) | Op::CheckJump(..) => {
                _ = self.observe(op)
            }
            Op::Call(Callee::Indirect(target), _, site)
                if let Some(number) = self.known_trap(target) =>
            {
                return Some(self.clobber(Op::Trap(number, site)));
            }
            Op::Call(callee, arguments, site) => {
                let known = self.known_function(callee);
                return Some(self.clobber(Op::Call(
                    known.map_or(callee, Callee::Function),
                    arguments,
                    site,
                )));
            }
            Op::Trap(..) | Op::Observed(..) => return Some(self.clobber(op)),
            _ => return Some(self.append(op, Interval::ANY)),
        }
        None
    }

    /// lcc keeps a trap's number in a temporary when it calls it twice.
    fn known_trap(&self, target: Value) -> Option<TrapNumber> {
        let number = TrapNumber::from_call_target(self.out.constant(target)?)?;
        self.program
            .config()
            .builtins
            .get(number)
            .is_none()
            .then_some(number)
    }

    fn known_function(&self, callee: Callee) -> Option<FunctionIndex> {
        match callee {
            Callee::Function(function) => Some(function),
            Callee::Indirect(target) => self
                .program
                .function_at(InstructionIndex(self.out.constant(target)? as u32)),
        }
    }

    fn end(&mut self, exit: Exit, original: &Block, prune: bool) {
        let exit = match exit {
            Exit::Branch(test) => Exit::Branch(self.simplify_test(test)),
            exit => exit,
        };
        let decided = match exit {
            Exit::Branch(test) if prune => self.decide(test),
            _ => None,
        };
        let block = &mut self.out[self.block];
        (block.exit, block.edges, block.label) = (exit, original.edges.clone(), original.label);
        if let Some(taken) = decided {
            block.exit = Exit::Jump;
            block.edges.remove(usize::from(taken));
        }
    }

    fn learn_from_branch(&self, arrival: &mut Arrival) {
        let Exit::Branch(test @ Test(opcode, a, b)) = self.out[arrival.from].exit else {
            return;
        };
        if test.is_float() {
            return;
        }
        let opcode = if arrival.edge == 0 {
            opcode
        } else {
            negated(opcode)
        };
        for (opcode, value, other) in [(opcode, a, b), (swapped(opcode), b, a)] {
            let before = self.interval_in(&arrival.known, value);
            let after = before.given(opcode, self.interval_in(&arrival.known, other));
            if after != before {
                arrival.known.set_bound(value, after);
            }
        }
    }

    /// A phi of the current block, given its value on each edge so far.
    pub fn phi(&mut self, arrivals: &[Arrival], values: &[Value], interval: Interval) -> Value {
        let phi = self.make(Op::Phi, interval);
        self.out[self.block].phis.push(phi);
        for (arrival, &value) in arrivals.iter().zip(values) {
            self.out[arrival.from].edges[arrival.edge]
                .arguments
                .push(value);
        }
        phi
    }

    pub fn hull(&self, arrivals: &[Arrival], values: &[Value]) -> Interval {
        let each = arrivals
            .iter()
            .zip(values)
            .map(|(arrival, &value)| self.interval_in(&arrival.known, value));
        each.reduce(Interval::hull).unwrap_or(Interval::ANY)
    }

    /// The value that `pick` finds on every edge, through a phi if they differ.
    pub fn join(
        &mut self,
        arrivals: &[Arrival],
        phis: &mut FxHashMap<Vec<Value>, Value>,
        pick: impl Fn(&Knowledge) -> Option<Value>,
    ) -> Option<Value> {
        let first = pick(&arrivals[0].known)?;
        if arrivals[1..]
            .iter()
            .all(|arrival| pick(&arrival.known) == Some(first))
        {
            return Some(first);
        }
        let values = arrivals
            .iter()
            .map(|arrival| pick(&arrival.known))
            .collect::<Option<Vec<_>>>()?;
        Some(
            *phis.entry(values).or_insert_with_key(|values| {
                self.phi(arrivals, values, self.hull(arrivals, values))
            }),
        )
    }

    pub fn set_dominator(&mut self, arrivals: &[Arrival]) {
        let common = arrivals
            .iter()
            .map(|arrival| arrival.from)
            .reduce(|mut a, mut b| {
                for _ in 0..2 * REUSE_DISTANCE {
                    let later = match self.graph.position(a).cmp(&self.graph.position(b)) {
                        std::cmp::Ordering::Equal => return a,
                        std::cmp::Ordering::Greater => &mut a,
                        std::cmp::Ordering::Less => &mut b,
                    };
                    *later = self.dominators[later.index()];
                }
                Body::ENTRY
            });
        self.dominators[self.block.index()] = common.unwrap_or(Body::ENTRY);
    }

    /// The bounds that hold on every edge.
    pub fn common_bounds(&self, arrivals: &[Arrival]) -> Vec<(Value, Interval)> {
        let everywhere = |&(value, first): &(Value, Interval)| {
            let mut others = arrivals[1..]
                .iter()
                .map(|arrival| arrival.known.bound(value));
            Some((
                value,
                others.try_fold(first, |hull, other| Some(hull.hull(other?)))?,
            ))
        };
        arrivals[0]
            .known
            .bounds
            .iter()
            .filter_map(everywhere)
            .collect()
    }

    /// Starts a block that only earlier ones lead to.
    fn merge(&mut self, mut arrivals: Vec<Arrival>) {
        self.set_dominator(&arrivals);
        if let [only] = &mut arrivals[..] {
            self.known = mem::take(&mut only.known);
            return;
        }
        let (first, mut phis) = (&arrivals[0].known, FxHashMap::default());
        let variables = (0..first.variables.len())
            .map(|variable| self.join(&arrivals, &mut phis, |known| known.variables[variable]))
            .collect();
        let mut facts = Vec::new();
        for &Fact { mut place, .. } in &first.facts {
            if let Some(value) = self.join(&arrivals, &mut phis, |known| known.recall(place)) {
                // A proof about an index may rest on a branch that only the first edge took.
                place.proved = place.proved.filter(|_| place.index.is_none());
                facts.push(Fact { place, value });
            }
        }
        self.known = Knowledge {
            variables,
            facts,
            bounds: self.common_bounds(&arrivals),
        };
    }
}
