//! Takes the stores to a frame word out of a loop in which nothing else can see it. Its value is
//! stored on each way out instead: on an edge, or as a check, guard, poll or charge fails.
//!
//! ```text
//! b1(v1): assume [sp+8; 4] is v1               b1(v1): flush [sp+8; 4], v1
//!         v2 = check v0 for 0..4 …                     v2 = check v0 for 0..4 below the stack …
//!         v3 = ADD v1, 1                               v3 = ADD v1, 1
//!         store [sp+8; 4], v3                          branch LTI v3, 9 ? b1(v3), b3
//!         branch LTI v3, 9 ? b1(v3), b2        b3:     store [sp+8; 4], v3; jump b2
//! ```
//!
//! A word is sunk only if its value is at hand at every way out, so this makes no new phis.

use crate::ir::{
    Anchor, BlockId, Body, CheckId, Edge, Exit, Graph, Op, Place, Pointer, Reliance, Value, Zone,
};
use qvm_core::Program;
use rustc_hash::FxHashMap;
use std::mem;

/// Bounds the work for each loop.
const MAX_WORDS: usize = 16;

/// An innermost loop.
struct Loop {
    /// In the order in which they run, from its header.
    blocks: Vec<BlockId>,
}

/// A store that is made on one way out of a loop.
struct Flush {
    way_out: WayOut,
    word: Place,
    value: Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum WayOut {
    /// The cold block of an operation that has one.
    Op(Value),
    Edge {
        from: BlockId,
        position: usize,
    },
}

/// An edge within a loop, and a word's value along it.
struct Arrival<'a> {
    edge: &'a Edge,
    value: Option<Value>,
}

pub(super) fn sink_stores(program: &Program, body: &mut Body) {
    let graph = Graph::of(body);
    let mut budget = graph.loop_budget();
    for header in graph.loop_headers() {
        if let Some(found) = Loop::at(&graph, header, &mut budget) {
            found.sink(program, body);
        }
    }
}

impl Loop {
    fn at(graph: &Graph, header: BlockId, budget: &mut usize) -> Option<Self> {
        let mut blocks = graph.natural_loop(header, budget)?;
        blocks.sort_unstable_by_key(|&block| graph.position(block));
        let is_innermost = !blocks[1..].iter().any(|&block| graph.is_loop_header(block));
        is_innermost.then_some(Self { blocks })
    }

    fn values<'a>(&'a self, body: &'a Body) -> impl Iterator<Item = Value> {
        self.blocks
            .iter()
            .flat_map(|&block| &body[block].ops)
            .copied()
    }

    fn sink(&self, program: &Program, body: &mut Body) {
        let is_closed = self
            .values(body)
            .all(|value| spares_frame(program, body, body[value]));
        let only_branches =
            |&block: &BlockId| matches!(body[block].exit, Exit::Jump | Exit::Branch(_));
        if !is_closed || !self.blocks.iter().all(only_branches) {
            return;
        }
        let mut sunk = Vec::new();
        let mut flushes = Vec::new();
        let hidden_end = self.hidden_end(body);
        for word in self.stored_words(body) {
            if word.offset + word.bytes as i32 <= hidden_end
                && let Some(needed) = self.flushes(body, word)
            {
                sunk.push(word);
                flushes.extend(needed);
            }
        }
        if !sunk.is_empty() {
            self.rely_on_zones(body);
            self.move_stores(body, &sunk, flushes);
        }
    }

    /// The frame offset up to which the zones of its checks keep every pointer out.
    fn hidden_end(&self, body: &Body) -> i32 {
        let end_of = |check| match body[check] {
            Op::Check(
                _,
                Pointer {
                    zone: Zone::OutsideFrame { end },
                    ..
                },
                _,
            ) => Some(end),
            _ => None,
        };
        self.checks(body)
            .filter_map(end_of)
            .min()
            .unwrap_or(i32::MAX)
    }

    /// The check of each access that has one.
    fn checks<'a>(&'a self, body: &'a Body) -> impl Iterator<Item = CheckId> {
        let places = self.values(body).flat_map(|value| body[value].places());
        places.filter_map(|place| place.anchor.check())
    }

    fn stored_words(&self, body: &Body) -> Vec<Place> {
        let mut words = Vec::new();
        for value in self.values(body) {
            if let Op::Store(place, _) = body[value]
                && place.is_frame_slot()
                && words.len() < MAX_WORDS
                && !words.contains(&place)
            {
                words.push(place);
            }
        }
        words
    }

    /// What must be stored on each way out. `None` if the word cannot be sunk.
    fn flushes(&self, body: &Body, word: Place) -> Option<Vec<Flush>> {
        let mut flushes = Vec::new();
        let mut arrivals =
            FxHashMap::from_iter(self.blocks.iter().map(|&block| (block, Vec::new())));
        for &block in &self.blocks {
            let mut held = merged(body, block, &arrivals[&block]);
            for &value in &body[block].ops {
                match body[value] {
                    Op::Store(place, stored) | Op::Assume(place, stored) if place == word => {
                        held = Some(stored)
                    }
                    Op::Check(..) | Op::Guard(..) | Op::Charge(..) | Op::Poll(_) => {
                        let way_out = WayOut::Op(value);
                        let value = held?;
                        flushes.push(Flush {
                            way_out,
                            word,
                            value,
                        });
                    }
                    op if op.places().any(|&place| overlaps(place, word)) => return None,
                    _ => {}
                }
            }
            for (position, edge) in body[block].edges.iter().enumerate() {
                if let Some(into) = arrivals.get_mut(&edge.to) {
                    into.push(Arrival { edge, value: held });
                    continue;
                }
                let way_out = WayOut::Edge {
                    from: block,
                    position,
                };
                let value = held?;
                flushes.push(Flush {
                    way_out,
                    word,
                    value,
                });
            }
        }
        Some(flushes)
    }

    fn rely_on_zones(&self, body: &mut Body) {
        for check in Vec::from_iter(self.checks(body)) {
            if let Op::Check(_, pointer, _) = &mut body[check] {
                pointer.reliance = Reliance::InZone;
            }
        }
    }

    fn move_stores(&self, body: &mut Body, sunk: &[Place], flushes: Vec<Flush>) {
        let mut by_way_out = FxHashMap::<WayOut, Vec<Flush>>::default();
        for flush in flushes {
            by_way_out.entry(flush.way_out).or_default().push(flush);
        }
        for &block in &self.blocks {
            for value in mem::take(&mut body[block].ops) {
                for flush in by_way_out.remove(&WayOut::Op(value)).unwrap_or_default() {
                    body.append(block, Op::Flush(flush.word, flush.value));
                }
                if !matches!(body[value], Op::Store(place, _) if sunk.contains(&place)) {
                    body[block].ops.push(value);
                }
            }
            for position in 0..body[block].edges.len() {
                if let Some(flushes) = by_way_out.remove(&WayOut::Edge {
                    from: block,
                    position,
                }) {
                    let between = body.split_edge(block, position);
                    for flush in flushes {
                        body.append(between, Op::Store(flush.word, flush.value));
                    }
                }
            }
        }
    }
}

/// Whether an operation can see the frame only through places that are anchored there, or as it
/// fails.
fn spares_frame(program: &Program, body: &Body, op: Op) -> bool {
    let misses_frame = |&place: &Place| match (place.anchor, place.span()) {
        (_, None) => false,
        (Anchor::Frame, _) => true,
        (Anchor::Zero, Some(span)) => span.end <= program.stack_floor().0.into(),
        (Anchor::Checked(check), _) => {
            matches!(body[check], Op::Check(_, pointer, _) if matches!(pointer.zone, Zone::Globals | Zone::OutsideFrame { .. }))
        }
    };
    !op.is_call() && op.places().all(misses_frame)
}

fn overlaps(place: Place, word: Place) -> bool {
    place.proved.is_none() || place.anchor == Anchor::Frame && !place.is_beside(word)
}

/// A word's value where edges meet: the one that all have, or a phi that has each one's.
fn merged(body: &Body, block: BlockId, arrivals: &[Arrival<'_>]) -> Option<Value> {
    let first = arrivals.first()?.value?;
    if arrivals.iter().all(|arrival| arrival.value == Some(first)) {
        return Some(first);
    }
    let has_each = |&at: &usize| {
        let mut each = arrivals.iter();
        each.all(|arrival| arrival.value == Some(arrival.edge.arguments[at]))
    };
    let phis = &body[block].phis;
    (0..phis.len()).find(has_each).map(|at| phis[at])
}
