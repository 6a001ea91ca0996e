//! Turns a branch that only chooses between cheap values into a conditional move.
//!
//! ```text
//! b0: branch LTI v0, 0 ? b1, b2(v0)     b0: v1 = NEGI v0
//! b1: v1 = NEGI v0                          v2 = select LTI v0, 0 ? v1, v0
//!     jump b2(v1)                           jump b2(v2)
//! ```

use crate::ir::{BlockId, Body, Edge, Exit, Graph, Op, Place, Test, Types, Value};
use qvm_core::Opcode;

/// The most operations that are done although their arm was not chosen. The checker looks no
/// further back from a select.
const MAX_SPECULATED: usize = 2;
const MAX_SELECTS: usize = 2;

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
    let mut changed = false;
    // Inner branches come first, so that each can become part of an outer one's arm.
    for &block in graph.order.iter().rev() {
        if let Some(plan) = Plan::of(body, &graph, &types, block) {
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

impl<'a> Arm<'a> {
    /// The block that an edge leads to, if that can be dissolved, and otherwise the bare edge.
    fn along(body: &'a Body, graph: &Graph, edge: &'a Edge) -> Self {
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
        let is_private = graph.predecessors(edge.to).len() == 1 && block.phis.is_empty();
        let is_short = ops.len() <= MAX_SPECULATED && ops.iter().all(|&op| is_cheap(body[op]));
        if is_private && is_short && block.exit == Exit::Jump {
            Self {
                ops,
                store,
                onward: &block.edges[0],
            }
        } else {
            Self {
                ops: &[],
                store: None,
                onward: edge,
            }
        }
    }
}

impl Plan {
    fn of(body: &Body, graph: &Graph, types: &Types, block: BlockId) -> Option<Self> {
        let Exit::Branch(test) = body[block].exit else {
            return None;
        };
        let yes = Arm::along(body, graph, &body[block].edges[0]);
        let no = Arm::along(body, graph, &body[block].edges[1]);
        if yes.onward.to != no.onward.to || yes.ops.len() + no.ops.len() > MAX_SPECULATED {
            return None;
        }

        let choice = |at: usize| [yes.onward.arguments[at], no.onward.arguments[at]];
        let mut differing = Vec::new();
        for (at, &phi) in body[yes.onward.to].phis.iter().enumerate() {
            let [if_true, if_false] = choice(at);
            if if_true == if_false {
                continue;
            }
            // x86-64 has no conditional move of floats, except as a minimum or maximum.
            if types.is_float(phi) && !test.picks_extremum(if_true, if_false) {
                return None;
            }
            differing.push(at);
        }
        if differing.len() > MAX_SELECTS {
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
        body[block].ops.extend(self.hoisted);
        let mut edge = self.yes;
        edge.chance = None;
        for at in self.differing {
            let select = Op::Select(self.test, edge.arguments[at], self.no.arguments[at]);
            edge.arguments[at] = body.append(block, select);
        }
        if let Some((place, at)) = self.store {
            body.append(block, Op::Store(place, edge.arguments[at]));
        }
        body[block].exit = Exit::Jump;
        body[block].edges = [edge].into_iter().collect();
    }
}
