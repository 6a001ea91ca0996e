//! Where paths meet: keeps what is known on all of them, through phis where they differ.
//!
//! ```text
//! b1: set 0, 1; jump b3            b1: jump b3(1)
//! b2: set 0, 5; jump b3            b2: jump b3(5)
//! b3: v0 = get 0                   b3(v0): claim v0 in 1..=5
//! ```

use super::interval::Interval;
use super::knowledge::{Bound, Fact, Knowledge};
use super::pass::{Pass, REUSE_DISTANCE};
use crate::ir::{BlockId, Body, Op, Value};
use rustc_hash::FxHashMap;
use std::{cmp::Ordering, mem};

/// An edge whose source is done, with what is known along it.
pub(super) struct Arrival {
    pub from: BlockId,
    pub edge: usize,
    pub known: Knowledge,
}

/// The phis of one block, by their value on each edge.
type Phis = FxHashMap<Vec<Value>, Value>;

impl Pass<'_> {
    /// Starts a block that only earlier ones lead to.
    pub fn merge(&mut self, mut arrivals: Vec<Arrival>) {
        self.set_dominator(&arrivals);
        if let [only] = &mut arrivals[..] {
            self.known = mem::take(&mut only.known);
            return;
        }
        let first = &arrivals[0].known;
        let mut phis = Phis::default();
        let variables = (0..first.variables.len())
            .map(|variable| self.join(&arrivals, &mut phis, |known| known.variables[variable]))
            .collect();
        let mut facts = Vec::new();
        for &Fact { mut place, .. } in &first.facts {
            if let Some(value) = self.join(&arrivals, &mut phis, |known| known.recall(place)) {
                // A proof about an index may rest on a branch that only the first edge took.
                if place.index.is_some() {
                    place.proved = None;
                }
                facts.push(Fact { place, value });
            }
        }
        let bounds = self.common_bounds(&arrivals);
        self.known = Knowledge {
            variables,
            facts,
            bounds,
        };
    }

    /// The value that `pick` finds on every edge, through a phi if they differ.
    fn join(
        &mut self,
        arrivals: &[Arrival],
        phis: &mut Phis,
        pick: impl Fn(&Knowledge) -> Option<Value>,
    ) -> Option<Value> {
        let first = pick(&arrivals[0].known)?;
        let picked = |arrival: &Arrival| pick(&arrival.known);
        if arrivals[1..]
            .iter()
            .all(|other| picked(other) == Some(first))
        {
            return Some(first);
        }
        let values: Vec<Value> = arrivals.iter().map(picked).collect::<Option<_>>()?;
        let phi = phis.entry(values).or_insert_with_key(|values| {
            let interval = self.hull(arrivals, values);
            self.phi(arrivals, values, interval)
        });
        Some(*phi)
    }

    /// A phi of the current block, given its value on each edge so far.
    pub fn phi(&mut self, arrivals: &[Arrival], values: &[Value], interval: Interval) -> Value {
        let phi = self.make(Op::Phi, interval);
        self.out[self.block].phis.push(phi);
        for (arrival, &value) in arrivals.iter().zip(values) {
            self.pass_along(arrival, value);
        }
        self.claim(phi, interval);
        phi
    }

    /// Gives an edge its argument for the next phi.
    pub fn pass_along(&mut self, arrival: &Arrival, value: Value) {
        let edge = &mut self.out[arrival.from].edges[arrival.edge];
        edge.arguments.push(value);
    }

    /// The least interval that holds each value, as it is on its own edge.
    pub fn hull(&self, arrivals: &[Arrival], values: &[Value]) -> Interval {
        let pairs = arrivals.iter().zip(values);
        let intervals = pairs.map(|(arrival, &value)| self.interval_in(&arrival.known, value));
        intervals.reduce(Interval::hull).unwrap_or(Interval::ANY)
    }

    /// The bounds that hold on every edge.
    pub fn common_bounds(&mut self, arrivals: &[Arrival]) -> Vec<Bound> {
        // The branch before a loop may come to lead straight to its header, and then no block that
        // dominates the loop knows its outcome.
        let is_header = self.graph.is_loop_header(self.block);
        let mut bounds = Vec::new();
        'values: for &first in &arrivals[0].known.bounds {
            let mut interval = first.interval;
            // A bound that came from one place along every edge needs no new claim.
            let mut is_inherited = !is_header;
            for arrival in &arrivals[1..] {
                let Some(&other) = arrival.known.bound(first.value) else {
                    continue 'values;
                };
                interval = interval.hull(other.interval);
                is_inherited &= other == first;
            }
            bounds.push(if is_inherited {
                first
            } else {
                self.claimed_bound(first.value, interval)
            });
        }
        bounds
    }

    pub fn set_dominator(&mut self, arrivals: &[Arrival]) {
        let sources = arrivals.iter().map(|arrival| arrival.from);
        let common = sources.reduce(|a, b| self.common_dominator(a, b));
        self.dominators[self.block.index()] = common.unwrap_or(Body::ENTRY);
    }

    /// The entry, if no nearer one is found soon.
    fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        for _ in 0..2 * REUSE_DISTANCE {
            let later = match self.graph.position(a).cmp(&self.graph.position(b)) {
                Ordering::Equal => return a,
                Ordering::Greater => &mut a,
                Ordering::Less => &mut b,
            };
            *later = self.dominators[later.index()];
        }
        Body::ENTRY
    }
}
