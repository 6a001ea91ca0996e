//! Copies blocks where that lets a test be decided: jump threading, loop inversion and unrolling.
//!
//! This runs before SSA, while a block can simply be copied.

use super::arithmetic::holds;
use crate::ir::{BlockId, Body, Callee, Exit, Graph, Op, Place, Test, Value, Variable};
use qvm_core::Opcode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most operations that are copied to thread a jump or to invert a loop.
const MAX_COPIED: usize = 40;
/// The most blocks that a jump is threaded through at once.
const MAX_PATH: usize = 4;
/// How far back from a jump to look for constants.
const LOOK_BACK: usize = 32;
/// Loops over the parts of a vector or the corners of a quad are unrolled, if they are this short.
const MAX_TRIPS: i32 = 4;
const MAX_UNROLLED: usize = 1200;

/// Copies a short test into the block that jumps to it, where that decides the test or moves it
/// to the bottom of its loop. Returns whether it did.
pub(super) fn thread_tests(body: &mut Body) -> bool {
    let graph = Graph::of(body);
    let mut budget = graph.loop_budget();
    let mut changed = false;
    for &block in &graph.order {
        // A decided test can lead straight to another that is decided.
        for _ in 0..3 {
            let Some(path) = path_to_test(body, &graph, block) else {
                break;
            };
            let Some(taken) = decide(body, block, &path) else {
                break;
            };
            path.into_iter()
                .for_each(|next| copy_into(body, block, next));
            body[block].exit = Exit::Jump;
            body[block].edges.remove(usize::from(taken));
            changed = true;
        }
        if let Some(header) = jumps_to(body, &graph, block)
            && matches!(body[header].exit, Exit::Branch(_))
            && body[header].ops.len() <= MAX_COPIED
            && can_copy(body, header)
            && graph.is_loop_header(header)
            && leaves_loop(body, &graph, header, &mut budget)
        {
            copy_into(body, block, header);
            changed = true;
        }
    }
    changed
}

fn jumps_to(body: &Body, graph: &Graph, block: BlockId) -> Option<BlockId> {
    let next = body[block]
        .edges
        .first()
        .filter(|_| body[block].exit == Exit::Jump)?
        .to;
    (!graph.is_back_edge(block, next)).then_some(next)
}

/// The short blocks that run straight after `block`, up to one that branches.
fn path_to_test(
    body: &Body,
    graph: &Graph,
    block: BlockId,
) -> Option<SmallVec<[BlockId; MAX_PATH]>> {
    let (mut path, mut length, mut at) = (SmallVec::new(), 0, block);
    while path.len() < MAX_PATH {
        at = jumps_to(body, graph, at)?;
        length += body[at].ops.len();
        if length > MAX_COPIED || !can_copy(body, at) || graph.is_loop_header(at) {
            return None;
        }
        path.push(at);
        if matches!(body[at].exit, Exit::Branch(_)) {
            return Some(path);
        }
    }
    None
}

/// A call's site names its callee, so two copies could not each learn their own.
fn can_copy(body: &Body, block: BlockId) -> bool {
    !body[block]
        .ops
        .iter()
        .any(|&value| matches!(body[value], Op::Call(Callee::Indirect(_), ..)))
}

/// Whether a loop's header is a test for leaving it, with the loop's work in other blocks.
fn leaves_loop(body: &Body, graph: &Graph, header: BlockId, budget: &mut usize) -> bool {
    let Some(blocks) = graph.natural_loop(header, budget) else {
        return false;
    };
    let inside = body[header]
        .edges
        .iter()
        .filter(|edge| blocks.binary_search(&edge.to).is_ok());
    let only_checkpoints = |block: BlockId| {
        body[block]
            .ops
            .iter()
            .all(|&value| matches!(body[value], Op::Charge(..) | Op::Poll(_)))
    };
    inside.count() == 1
        && blocks
            .iter()
            .any(|&block| block != header && !only_checkpoints(block))
}

fn copy_into(body: &mut Body, block: BlockId, from: BlockId) {
    let mut copies = FxHashMap::default();
    let original = body[from].clone();
    for value in original.ops {
        let mut op = body[value];
        op.map_operands(|operand| copies[&operand]);
        copies.insert(value, body.append(block, op));
    }
    body[block].exit = original.exit;
    body[block].exit.map_operands(|operand| copies[&operand]);
    body[block].edges = original.edges;
}

/// Puts copies of a short counted loop's body before it. Once their tests are decided the loop
/// itself is dead, and if they cannot be, it is still right. Returns whether it did any.
pub(super) fn unroll(body: &mut Body) -> bool {
    let graph = Graph::of(body);
    let (mut budget, mut growth) = (graph.loop_budget(), body.ops.len() + MAX_UNROLLED);
    let mut changed = false;
    for &header in graph
        .order
        .iter()
        .filter(|&&block| graph.is_loop_header(block))
    {
        let mut entries = graph
            .predecessors(header)
            .iter()
            .filter(|&&from| !graph.is_back_edge(from, header));
        let (Some(&entry), None) = (entries.next(), entries.next()) else {
            continue;
        };
        let Some(blocks) = graph.natural_loop(header, &mut budget) else {
            continue;
        };
        let plain = |&block: &BlockId| {
            (block == header || !graph.is_loop_header(block))
                && matches!(body[block].exit, Exit::Jump | Exit::Branch(_))
                && !body[block].ops.iter().any(|&value| body[value].is_call())
        };
        let length: usize = blocks.iter().map(|&block| body[block].ops.len()).sum();
        if length > MAX_UNROLLED || !blocks.iter().all(plain) {
            continue;
        }
        let Some(trips) = count_trips(body, entry, &blocks) else {
            continue;
        };
        if trips * length <= growth.min(MAX_UNROLLED) {
            growth -= trips * length;
            let first = (0..trips).fold(header, |next, _| copy_loop(body, header, &blocks, next));
            body[entry]
                .edges
                .iter_mut()
                .filter(|edge| edge.to == header)
                .for_each(|edge| edge.to = first);
            changed = true;
        }
    }
    changed
}

/// A guess at how often a loop runs: from a counter that is constant at entry, up to a constant.
fn count_trips(body: &Body, entry: BlockId, blocks: &[BlockId]) -> Option<usize> {
    let known = Constants::after(body, entry);
    let trips = |&block: &BlockId| {
        let Exit::Branch(Test(Opcode::LtI, counter, limit)) = body[block].exit else {
            return None;
        };
        blocks
            .binary_search(&body[block].edges[1].to)
            .is_err()
            .then_some(())?;
        body.constant(limit)?
            .checked_sub(known.read(body, body[counter])?)
    };
    blocks
        .iter()
        .filter_map(trips)
        .find(|trips| (1..=MAX_TRIPS).contains(trips))
        .map(|trips| trips as usize)
}

/// Copies one trip of a loop, whose back edges go to `next`. Returns the copy's first block.
fn copy_loop(body: &mut Body, header: BlockId, blocks: &[BlockId], next: BlockId) -> BlockId {
    let copies = Vec::from_iter(blocks.iter().map(|_| body.new_block()));
    let copy_of = |block: BlockId| blocks.binary_search(&block).map_or(block, |at| copies[at]);
    for (&block, &copy) in blocks.iter().zip(&copies) {
        copy_into(body, copy, block);
        // The copies run once each, so they need not poll.
        let mut ops = std::mem::take(&mut body[copy].ops);
        ops.retain(|&value| !matches!(body[value], Op::Poll(_)));
        body[copy].ops = ops;
        for edge in &mut body[copy].edges {
            edge.to = if edge.to == header {
                next
            } else {
                copy_of(edge.to)
            };
        }
    }
    copy_of(header)
}

/// Constants, followed through variables and through the frame words just stored.
#[derive(Default)]
struct Constants {
    values: SmallVec<[(Value, i32); 16]>,
    variables: SmallVec<[(Variable, i32); 8]>,
    words: SmallVec<[(i32, i32); 8]>,
}

fn look_up<K: PartialEq>(pairs: &[(K, i32)], key: K) -> Option<i32> {
    pairs.iter().find(|pair| pair.0 == key).map(|pair| pair.1)
}

fn frame_word(body: &Body, place: Place) -> Option<i32> {
    match body[place.index?] {
        Op::Frame(offset) if place.bytes == 4 => Some(offset),
        _ => None,
    }
}

impl Constants {
    fn after(body: &Body, block: BlockId) -> Self {
        let (mut known, ops) = (Self::default(), &body[block].ops);
        known.run(body, &ops[ops.len().saturating_sub(LOOK_BACK)..]);
        known
    }

    fn read(&self, body: &Body, op: Op) -> Option<i32> {
        match op {
            Op::Const(constant) => Some(constant),
            Op::Get(variable) => look_up(&self.variables, variable),
            Op::Load(place) => look_up(&self.words, frame_word(body, place)?),
            _ => None,
        }
    }

    fn run(&mut self, body: &Body, ops: &[Value]) {
        for &value in ops {
            match body[value] {
                Op::Set(variable, from) => {
                    self.variables.retain(|known| known.0 != variable);
                    self.variables
                        .extend(look_up(&self.values, from).map(|constant| (variable, constant)));
                }
                Op::Store(place, from) if let Some(offset) = frame_word(body, place) => {
                    // Offsets are masked, so distant ones may be the same word.
                    self.words
                        .retain(|known| (4..=4096).contains(&known.0.abs_diff(offset)));
                    self.words
                        .extend(look_up(&self.values, from).map(|constant| (offset, constant)));
                }
                Op::Forget(_) | Op::Assume(..) | Op::Charge(..) | Op::Guard(..) => {}
                op if op.is_removable() => self
                    .values
                    .extend(self.read(body, op).map(|constant| (value, constant))),
                _ => self.words.clear(),
            }
        }
    }
}

/// Whether the last of `path` takes its branch when they run straight after `block`, if certain.
fn decide(body: &Body, block: BlockId, path: &[BlockId]) -> Option<bool> {
    let Exit::Branch(Test(opcode, a, b)) = body[*path.last()?].exit else {
        return None;
    };
    let mut known = Constants::after(body, block);
    path.iter()
        .for_each(|&next| known.run(body, &body[next].ops));
    holds(
        opcode,
        look_up(&known.values, a)?,
        look_up(&known.values, b)?,
    )
}
