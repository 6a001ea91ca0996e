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
//!
//! With flat frames an assignment is a store. So the arms may store to fixed places, if both store to
//! the same ones, and each place then gets the chosen value.

use crate::ir::{BlockId, Body, Edge, Exit, Graph, Op, Place, Test, Types, Value};
use qvm_core::Opcode;
use rustc_hash::FxHashMap;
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

/// The most stores in an arm.
const MAX_STORES: usize = 4;

/// A store to a fixed place, such as that with which lcc ends each arm of `?:`.
#[derive(Clone, Copy)]
struct Store {
    place: Place,
    value: Value,
}

/// One way out of a branch.
struct Arm<'a> {
    /// Cheap operations, which can be done before the branch.
    ops: SmallVec<[Value; GENEROUS.ops]>,
    /// No two share a byte, and no load comes after any.
    stores: SmallVec<[Store; MAX_STORES]>,
    /// The edge by which it goes on.
    onward: &'a Edge,
}

/// A place, and what each arm stores there.
#[derive(Clone, Copy)]
struct ChosenStore {
    place: Place,
    values: [Value; 2],
}

/// How to do without a branch.
struct Plan {
    test: Test,
    hoisted: Vec<Value>,
    /// The edges by which the two arms went on, to the same block.
    yes: Edge,
    no: Edge,
    stores: Vec<ChosenStore>,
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
        let is_short = block.ops.len() <= GENEROUS.ops + MAX_STORES;
        if !is_short || !block.phis.is_empty() || block.exit != Exit::Jump {
            return Self::bare(edge);
        }
        let mut arm = Self::bare(&block.edges[0]);
        for &value in &block.ops {
            match body[value] {
                Op::Store(place, value) if arm.can_store(place) => {
                    arm.stores.push(Store { place, value });
                }
                Op::Load(_) if !arm.stores.is_empty() => return Self::bare(edge),
                op if may_speculate(op) => arm.ops.push(value),
                _ => return Self::bare(edge),
            }
        }
        arm
    }

    fn bare(edge: &'a Edge) -> Self {
        Self {
            ops: SmallVec::new(),
            stores: SmallVec::new(),
            onward: edge,
        }
    }

    fn can_store(&self, place: Place) -> bool {
        let is_apart = self.stores.iter().all(|it| it.place.is_beside(place));
        place.index.is_none() && is_apart && self.stores.len() < MAX_STORES
    }
}

impl ChosenStore {
    /// The stores of two arms, if both store to the same places.
    fn pair(yes: &Arm<'_>, no: &Arm<'_>) -> Option<Vec<Self>> {
        if yes.stores.len() != no.stores.len() {
            return None;
        }
        let with_other = |&Store { place, value }: &Store| {
            let other = no.stores.iter().find(|other| other.place == place)?;
            let values = [value, other.value];
            Some(Self { place, values })
        };
        yes.stores.iter().map(with_other).collect()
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

        // x86-64 has no conditional move of floats, only a minimum, a maximum and a blend.
        let may_blend = is_contested && test.is_float();
        let mut choices = Vec::new();
        for (at, &phi) in body[join].phis.iter().enumerate() {
            let choice @ [if_true, if_false] = [yes.onward.arguments[at], no.onward.arguments[at]];
            if if_true == if_false {
                continue;
            }
            if types.is_float(phi) && !may_blend && !test.picks_extremum(if_true, if_false) {
                return None;
            }
            choices.push(choice);
            if choices.len() > allowance.selects {
                return None;
            }
        }

        let stores = ChosenStore::pair(&yes, &no)?;
        for &ChosenStore { values, .. } in &stores {
            if values[0] == values[1] || choices.contains(&values) {
                continue;
            }
            if !may_blend && values.iter().any(|&value| types.seems_float(body, value)) {
                return None;
            }
            choices.push(values);
        }
        (choices.len() <= allowance.selects).then(|| Self {
            test,
            hoisted: [yes.ops, no.ops].concat(),
            yes: yes.onward.clone(),
            no: no.onward.clone(),
            stores,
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
        let mut selects = FxHashMap::default();
        let mut choose = |body: &mut Body, choice: [Value; 2]| {
            let [yes, no] = choice.map(|value| copy_of(&copies, value));
            if yes == no {
                return yes;
            }
            let select = || body.append(block, Op::Select(self.test, yes, no));
            *selects.entry(choice).or_insert_with(select)
        };
        let mut edge = self.yes;
        edge.chance = None;
        for (argument, &otherwise) in edge.arguments.iter_mut().zip(&self.no.arguments) {
            *argument = choose(body, [*argument, otherwise]);
        }
        for ChosenStore { place, values } in self.stores {
            let chosen = choose(body, values);
            body.append(block, Op::Store(place, chosen));
        }
        body[block].exit = Exit::Jump;
        body[block].edges = [edge].into_iter().collect();
    }
}

fn copy_of(copies: &Copies, value: Value) -> Value {
    let found = copies.iter().find(|[original, _]| *original == value);
    found.map_or(value, |&[_, copy]| copy)
}
