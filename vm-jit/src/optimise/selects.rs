//! Turns a branch that only chooses between cheap values into a conditional move.
//!
//! ```text
//! b0: branch LTI v0, 0 ? b1, b2(v0)     b0: v1 = NEGI v0
//! b1: v1 = NEGI v0                          v2 = select LTI v0, 0 ? v1, v0
//!     jump b2(v1)                           jump b2(v2)
//! ```
//!
//! A branch that has often gone each way is *contested*. The CPU is likely to mispredict it, so it
//! is worth doing more of both arms: loads and float arithmetic too.

use crate::ir::{BlockId, Body, Edge, Exit, Graph, Op, Place, Test, Types, Value};
use qvm_core::Opcode;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// How much may take the place of a branch.
#[derive(Clone, Copy)]
struct Allowance {
    /// In both arms together.
    ops: usize,
    selects: usize,
}

/// The checker looks no further back from a select than this.
const USUAL: Allowance = Allowance { ops: 2, selects: 2 };
/// For a contested branch, if the checker has no claim to verify where its arms meet.
const GENEROUS: Allowance = Allowance { ops: 6, selects: 4 };

/// The chances of a contested branch.
const CONTESTED: RangeInclusive<f32> = 0.15..=0.85;

/// The values of an arm that have been copied, each with its copy.
type Copies = SmallVec<[[Value; 2]; GENEROUS.ops]>;

/// A store to a fixed place, which is how lcc ends each arm of `?:`.
#[derive(Clone, Copy)]
struct FinalStore {
    place: Place,
    value: Value,
}

/// One way out of a branch.
struct Arm<'a> {
    /// Cheap operations, which can be done before the branch.
    ops: &'a [Value],
    store: Option<FinalStore>,
    /// The edge by which it goes on.
    onward: &'a Edge,
}

/// How to do without a branch.
struct Plan {
    test: Test,
    hoisted: Vec<Value>,
    /// The edges by which the two arms went on, to the same block.
    yes: Edge,
    no: Edge,
    /// The positions of the arguments in which those edges differ.
    differing: Vec<usize>,
    /// The place that both arms stored to, and the position of the argument that they stored.
    store: Option<(Place, usize)>,
}

/// Returns whether it changed anything.
pub(super) fn convert(body: &mut Body) -> bool {
    let graph = Graph::of(body);
    let types = Types::of(body, &graph);
    let claiming = blocks_with_claims(body);
    let mut changed = false;
    // Inner branches come first, so that each can become part of an outer one's arm.
    for &block in graph.order.iter().rev() {
        if let Some(plan) = Plan::of(body, &graph, &types, &claiming, block) {
            plan.apply(body, block);
            changed = true;
        }
    }
    changed
}

fn is_cheap(op: Op) -> bool {
    use Opcode::{Add, BAnd, BOr, BXor, CvFI, CvIF, Lsh, NegF, RshI, RshU, Sub};
    match op {
        Op::Unary(opcode, _) => !matches!(opcode, NegF | CvIF | CvFI),
        Op::Binary(opcode, ..) => {
            matches!(opcode, Add | Sub | BAnd | BOr | BXor | Lsh | RshI | RshU)
        }
        Op::Select(..) => true,
        _ => false,
    }
}

/// Whether an operation is harmless when its arm is not chosen, and quicker than a misprediction.
fn is_affordable(op: Op) -> bool {
    use Opcode::{AddF, MulF, MulI, SubF};
    match op {
        Op::Unary(..) | Op::Binary(AddF | SubF | MulF | MulI, ..) => true,
        // A proof about an index may rest on the branch.
        Op::Load(place) => place.index.is_none() || place.proved.is_none(),
        _ => is_cheap(op),
    }
}

/// For each block, whether it has a claim. Many branches may meet in one long block.
fn blocks_with_claims(body: &Body) -> Vec<bool> {
    let is_claim = |&value: &Value| matches!(body[value], Op::Claim(_));
    let blocks = body.blocks.iter();
    blocks.map(|block| block.ops.iter().any(is_claim)).collect()
}

impl<'a> Arm<'a> {
    /// The two ways out of a block's branch.
    fn both(body: &'a Body, graph: &Graph, block: BlockId, is_contested: bool) -> [Self; 2] {
        let may_speculate = if is_contested {
            is_affordable
        } else {
            is_cheap
        };
        let [first, second] = [0, 1].map(|position| &body[block].edges[position]);
        [first, second].map(|edge| {
            // The values of a block that every path passes may be used after the arms meet.
            let may_dominate = first.to == second.to || graph.is_back_edge(block, edge.to);
            if may_dominate {
                Self::bare(edge)
            } else {
                Self::along(body, edge, may_speculate)
            }
        })
    }

    /// The block that an edge leads to, if it has only such operations, and else the bare edge.
    fn along(body: &'a Body, edge: &'a Edge, may_speculate: fn(Op) -> bool) -> Self {
        let block = &body[edge.to];
        let mut ops = &block.ops[..];
        let mut store = None;
        if let [rest @ .., last] = ops
            && let Op::Store(place, value) = body[*last]
            && place.index.is_none()
        {
            ops = rest;
            store = Some(FinalStore { place, value });
        }
        let is_short = ops.len() <= GENEROUS.ops && ops.iter().all(|&op| may_speculate(body[op]));
        if is_short && block.phis.is_empty() && block.exit == Exit::Jump {
            Self {
                ops,
                store,
                onward: &block.edges[0],
            }
        } else {
            Self::bare(edge)
        }
    }

    fn bare(edge: &'a Edge) -> Self {
        Self {
            ops: &[],
            store: None,
            onward: edge,
        }
    }
}

impl Plan {
    fn of(
        body: &Body,
        graph: &Graph,
        types: &Types,
        claiming: &[bool],
        block: BlockId,
    ) -> Option<Self> {
        let Exit::Branch(test) = body[block].exit else {
            return None;
        };
        let chance = body[block].edges[0].chance;
        let is_contested = chance.is_some_and(|chance| CONTESTED.contains(&chance));
        let [yes, no] = Arm::both(body, graph, block, is_contested);
        let join = yes.onward.to;
        if no.onward.to != join {
            return None;
        }
        let allowance = if is_contested && !claiming[join.index()] {
            GENEROUS
        } else {
            USUAL
        };
        if yes.ops.len() + no.ops.len() > allowance.ops {
            return None;
        }

        let choice = |at: usize| [yes.onward.arguments[at], no.onward.arguments[at]];
        let mut differing = Vec::new();
        for (at, &phi) in body[join].phis.iter().enumerate() {
            let [if_true, if_false] = choice(at);
            if if_true == if_false {
                continue;
            }
            // x86-64 has no conditional move of floats, only a minimum, a maximum and a blend.
            let may_blend = is_contested && test.is_float();
            if types.is_float(phi) && !may_blend && !test.picks_extremum(if_true, if_false) {
                return None;
            }
            differing.push(at);
        }
        if differing.len() > allowance.selects {
            return None;
        }

        let store = match (yes.store, no.store) {
            (None, None) => None,
            (Some(first), Some(second)) if first.place == second.place => {
                // The stored value must be one of those chosen, so that it needs no select of its
                // own.
                let is_stored = |&&at: &&usize| choice(at) == [first.value, second.value];
                Some((first.place, *differing.iter().find(is_stored)?))
            }
            _ => return None,
        };
        Some(Self {
            test,
            hoisted: [yes.ops, no.ops].concat(),
            yes: yes.onward.clone(),
            no: no.onward.clone(),
            differing,
            store,
        })
    }

    fn apply(self, body: &mut Body, block: BlockId) {
        // Other blocks may still lead to an arm, so it keeps its own operations.
        let mut copies = Copies::new();
        for value in self.hoisted {
            let mut op = body[value];
            op.map_operands(|operand| copy_of(&copies, operand));
            copies.push([value, body.append(block, op)]);
        }
        let mut edge = self.yes;
        edge.chance = None;
        for argument in &mut edge.arguments {
            *argument = copy_of(&copies, *argument);
        }
        for at in self.differing {
            let otherwise = copy_of(&copies, self.no.arguments[at]);
            let select = Op::Select(self.test, edge.arguments[at], otherwise);
            edge.arguments[at] = body.append(block, select);
        }
        if let Some((place, at)) = self.store {
            body.append(block, Op::Store(place, edge.arguments[at]));
        }
        body[block].exit = Exit::Jump;
        body[block].edges = [edge].into_iter().collect();
    }
}

fn copy_of(copies: &Copies, value: Value) -> Value {
    let found = copies.iter().find(|[original, _]| *original == value);
    found.map_or(value, |&[_, copy]| copy)
}
