//! Finds the range of each index, and the checks that have been passed, in one walk down the
//! dominator tree.
//!
//! In SSA a value never changes, so whatever is known of it at the end of a block still holds in
//! every block that this one dominates. Each block therefore starts with its parent's knowledge,
//! and what it adds is undone when the walk leaves it. Loops need no iteration: a claim at the
//! start of a block is assumed within it and verified on every edge into it, which is induction.
//!
//! The tree is only a hint. Each edge is checked to fit it.

use super::range::Range;
use super::regions::Regions;
use super::rejection::Rejection;
use crate::ir::{
    Anchor, BlockId, Body, CheckId, Claim, Exit, Graph, Op, Test, Value, immediate_dominators,
};
use std::mem;

/// How many operations back a range is worked out afresh: a select, and two that feed it.
const DEPTH: u32 = 3;

/// One of a block's edges.
#[derive(Clone, Copy, PartialEq, Eq)]
struct EdgeId {
    from: BlockId,
    position: usize,
}

/// A block's place in the dominator tree.
#[derive(Clone, Default)]
struct Node {
    parent: Option<BlockId>,
    first_child: Option<BlockId>,
    next_sibling: Option<BlockId>,
    /// The edge from the parent, if it is the only way in.
    only_entrance: Option<EdgeId>,
    /// Whether the walk is at this block or below it.
    is_open: bool,
}

enum Visit {
    Enter(BlockId),
    /// With the length that the undo log had on entering.
    Leave(BlockId, usize),
}

/// What a value's range was before it changed.
struct Undo {
    value: Value,
    range: Option<Range>,
}

struct Walk<'a> {
    body: &'a Body,
    regions: &'a Regions<'a>,
    tree: Vec<Node>,
    /// `None` for a value whose definition does not dominate this point.
    ranges: Vec<Option<Range>>,
    log: Vec<Undo>,
    /// Whether what is known contradicts itself, so that no execution gets here.
    is_impossible: bool,
}

pub(super) fn check_accesses(body: &Body, regions: &Regions<'_>) -> Result<(), Rejection> {
    check_single_definitions(body)?;
    let everywhere = |op: &Op| match *op {
        Op::Const(constant) => Some(Range::only(constant)),
        Op::Frame(_) => Some(Range::WORD),
        _ => None,
    };
    let mut walk = Walk {
        body,
        regions,
        tree: dominator_tree(body),
        ranges: body.ops.iter().map(everywhere).collect(),
        log: Vec::new(),
        is_impossible: false,
    };
    let mut visits = vec![Visit::Enter(Body::ENTRY)];
    while let Some(visit) = visits.pop() {
        match visit {
            Visit::Enter(block) => {
                visits.extend(walk.tree[block.index()].next_sibling.map(Visit::Enter));
                visits.push(Visit::Leave(block, walk.log.len()));
                walk.tree[block.index()].is_open = true;
                walk.block(block)?;
                if !walk.is_impossible {
                    visits.extend(walk.tree[block.index()].first_child.map(Visit::Enter));
                }
            }
            Visit::Leave(block, mark) => {
                walk.tree[block.index()].is_open = false;
                walk.undo(mark);
            }
        }
    }
    Ok(())
}

fn check_single_definitions(body: &Body) -> Result<(), Rejection> {
    let mut is_defined = vec![false; body.ops.len()];
    for block in &body.blocks {
        for value in block.phis.iter().chain(&block.ops) {
            if mem::replace(&mut is_defined[value.index()], true) {
                return Err(Rejection::Malformed);
            }
        }
    }
    Ok(())
}

fn dominator_tree(body: &Body) -> Vec<Node> {
    let graph = Graph::of(body);
    let parents = immediate_dominators(body, &graph);
    let mut tree = vec![Node::default(); body.blocks.len()];
    for &block in &graph.order[1..] {
        let Some(parent) = parents[block.index()] else {
            continue;
        };
        let next_sibling = tree[parent.index()].first_child.replace(block);
        let node = &mut tree[block.index()];
        node.parent = Some(parent);
        node.next_sibling = next_sibling;
        if graph.predecessors(block).len() == 1 && matches!(body[parent].exit, Exit::Branch(_)) {
            let position = usize::from(body[parent].edges[0].to != block);
            node.only_entrance = Some(EdgeId {
                from: parent,
                position,
            });
        }
    }
    tree
}

/// The claims at the start of a block, which the edges into it must bear out.
fn opening_claims(body: &Body, block: BlockId) -> impl Iterator<Item = Claim> {
    // No edge leads to the entry, so nothing may be assumed there.
    let ops = body[block].ops.iter().filter(move |_| block != Body::ENTRY);
    ops.map_while(|&value| match body[value] {
        Op::Claim(claim) => Some(claim),
        _ => None,
    })
}

fn claimed(claim: Claim) -> Range {
    Range::new(claim.low.into(), claim.high.into())
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) -> Result<(), Rejection> {
        let body = self.body;
        if let Some(edge) = self.tree[block.index()].only_entrance {
            self.take(edge);
        }
        for &phi in &body[block].phis {
            if body[phi] != Op::Phi {
                return Err(Rejection::Malformed);
            }
            self.set(phi, Range::WORD);
        }
        // From here on the opening claims are known, and so they pass when they come up below.
        for claim in opening_claims(body, block) {
            self.narrow(claim.value, claimed(claim));
        }
        for &value in &body[block].ops {
            if self.is_impossible {
                return Ok(());
            }
            self.op(value)?;
        }
        if self.is_impossible {
            return Ok(());
        }
        for position in 0..body[block].edges.len() {
            let mark = self.log.len();
            self.edge(EdgeId {
                from: block,
                position,
            })?;
            self.undo(mark);
        }
        Ok(())
    }

    fn op(&mut self, value: Value) -> Result<(), Rejection> {
        let op = &self.body[value];
        for &place in op.places().filter(|place| place.proved.is_some()) {
            if let Anchor::Checked(CheckId(check)) = place.anchor
                && self.ranges[check.index()].is_none()
            {
                return Err(Rejection::Pointer(check));
            }
            let index = place
                .index
                .map_or(Range::only(0), |index| self.known(index));
            self.regions.admit(place, index)?;
        }
        match *op {
            Op::Claim(claim) => {
                self.verify(claim, claim.value)?;
                self.narrow(claim.value, claimed(claim));
            }
            Op::Check(..) => {
                self.regions.after_check(value)?;
                self.set(value, Range::WORD);
            }
            // A guard that holds does not return.
            Op::Guard(test, ..) => self.suppose(test, false, 0),
            _ => {
                let depth = if matches!(op, Op::Select(..)) {
                    DEPTH
                } else {
                    1
                };
                let range = self.result(value, depth);
                self.set(value, range);
            }
        }
        Ok(())
    }

    /// Checks that an edge fits the tree, and bears out the claims of the block that it leads to.
    fn edge(&mut self, id: EdgeId) -> Result<(), Rejection> {
        let body = self.body;
        let edge = &body[id.from].edges[id.position];
        let phis = &body[edge.to].phis;
        let target = &self.tree[edge.to.index()];
        let passed_parent = target
            .parent
            .is_some_and(|parent| self.tree[parent.index()].is_open);
        let is_entrance = target.only_entrance.is_none_or(|only| only == id);
        if !passed_parent || !is_entrance || edge.arguments.len() != phis.len() {
            return Err(Rejection::Malformed);
        }
        self.take(id);
        for claim in opening_claims(body, edge.to) {
            match phis.iter().position(|&phi| phi == claim.value) {
                // The phi is not narrowed: another argument may be its old value.
                Some(at) => self.verify(claim, edge.arguments[at])?,
                None => {
                    self.verify(claim, claim.value)?;
                    self.narrow(claim.value, claimed(claim));
                }
            }
        }
        Ok(())
    }

    /// Checks that `value` lies in the claim's range.
    fn verify(&mut self, claim: Claim, value: Value) -> Result<(), Rejection> {
        let range = claimed(claim);
        if self.is_impossible
            || range.contains(self.known(value))
            || range.contains(self.derive(value, 1))
        {
            Ok(())
        } else {
            Err(Rejection::Claim(claim))
        }
    }

    /// Learns what taking an edge tells.
    fn take(&mut self, edge: EdgeId) {
        if let Exit::Branch(test) = self.body[edge.from].exit {
            self.suppose(test, edge.position == 0, 0);
        }
    }

    /// Learns what the outcome of a test tells.
    fn suppose(&mut self, Test(opcode, a, b): Test, outcome: bool, depth: u32) {
        let (left, right) = (self.derive(a, depth), self.derive(b, depth));
        let [left, right] = Range::compared(opcode, outcome, left, right);
        self.narrow(a, left);
        self.narrow(b, right);
    }

    /// A value's range, worked out again from what is now known `depth` operations back.
    fn derive(&mut self, value: Value, depth: u32) -> Range {
        match self.ranges[value.index()] {
            Some(known) if depth > 0 => known.intersection(self.result(value, depth)),
            Some(known) => known,
            None => Range::WORD,
        }
    }

    /// The range of an operation's result, from those of its operands.
    fn result(&mut self, value: Value, depth: u32) -> Range {
        match self.body[value] {
            Op::Const(constant) => Range::only(constant),
            Op::Load(place) => Range::of_load(place.bytes),
            Op::Unary(opcode, a) => Range::of_unary(opcode, self.derive(a, depth - 1)),
            Op::Binary(opcode, a, b) => {
                let (a, b) = (self.derive(a, depth - 1), self.derive(b, depth - 1));
                Range::of_binary(opcode, a, b)
            }
            Op::Select(test, yes, no) => {
                let if_true = self.chosen(test, true, yes, depth - 1);
                let if_false = self.chosen(test, false, no, depth - 1);
                if_true.union(if_false)
            }
            _ => Range::WORD,
        }
    }

    /// The range that one arm of a select has when it is the one chosen.
    fn chosen(&mut self, test: Test, outcome: bool, arm: Value, depth: u32) -> Range {
        if self.is_impossible {
            return Range::EMPTY;
        }
        let mark = self.log.len();
        self.suppose(test, outcome, depth);
        let range = if self.is_impossible {
            Range::EMPTY
        } else {
            self.derive(arm, depth)
        };
        self.undo(mark);
        range
    }

    fn known(&self, value: Value) -> Range {
        self.ranges[value.index()].unwrap_or(Range::WORD)
    }

    /// Nothing is learnt of a value that is not in scope, as it may yet be defined again.
    fn narrow(&mut self, value: Value, range: Range) {
        if let Some(known) = self.ranges[value.index()]
            && !range.contains(known)
        {
            self.set(value, known.intersection(range));
        }
    }

    fn set(&mut self, value: Value, range: Range) {
        let before = self.ranges[value.index()].replace(range);
        self.log.push(Undo {
            value,
            range: before,
        });
        self.is_impossible |= range.is_empty();
    }

    /// Goes back to when the log had this length. Marks are only taken at possible points.
    fn undo(&mut self, mark: usize) {
        for Undo { value, range } in self.log.drain(mark..).rev() {
            self.ranges[value.index()] = range;
        }
        self.is_impossible = false;
    }
}
