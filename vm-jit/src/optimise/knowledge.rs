//! What the optimiser knows at one point of a function.
//!
//! ```text
//! set 0, v0                        variable 0 is v0
//! store [sp+8; 4], v1              a fact: [sp+8; 4] holds v1
//! branch LTU v0, 10 ? b1, b2       a bound, in b1: v0 is in 0..=9
//! ```

use super::interval::Interval;
use crate::ir::{BlockId, Place, Value};

/// The most words of memory, and the most bounds, remembered at once.
const MAX_FACTS: usize = 40;
const MAX_BOUNDS: usize = 12;

/// So many of the latest facts are never the ones forgotten.
const RECENT_FACTS: usize = 8;

/// A place, and a value whose low bytes it holds.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub place: Place,
    pub value: Value,
}

/// A narrower interval than a value has everywhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Bound {
    pub value: Value,
    pub interval: Interval,
    /// The block in which it was learnt, or on an edge from which.
    pub origin: BlockId,
}

#[derive(Clone, Default)]
pub(super) struct Knowledge {
    /// Each variable's value. One that has none cannot be read before it is set.
    pub variables: Vec<Option<Value>>,
    pub facts: Vec<Fact>,
    /// Bounds that the branches taken so far put on values.
    pub bounds: Vec<Bound>,
}

/// The value that one of the facts gives for a place.
pub(super) fn recall(facts: &[Fact], place: Place) -> Option<Value> {
    let fact = facts.iter().find(|fact| fact.place.is_same(place))?;
    Some(fact.value)
}

impl Knowledge {
    pub fn recall(&self, place: Place) -> Option<Value> {
        recall(&self.facts, place)
    }

    /// A fact about a wider place that has all of this one's bytes.
    pub fn around(&self, part: Place) -> Option<Fact> {
        let has_part = |&&Fact { place: whole, .. }: &&Fact| {
            let distance = i64::from(part.offset) - i64::from(whole.offset);
            let fits = (0..=i64::from(whole.bytes) - i64::from(part.bytes)).contains(&distance);
            // A mask could take a later byte round to the start of memory.
            let cannot_wrap = distance == 0 || whole.proved.is_some();
            whole.anchor == part.anchor && whole.index == part.index && fits && cannot_wrap
        };
        self.facts.iter().find(has_part).copied()
    }

    /// To make room, it forgets an old fact: one that `is_spent`, if there is any.
    pub fn remember(&mut self, place: Place, value: Value, is_spent: impl Fn(Place) -> bool) {
        if self.facts.len() == MAX_FACTS {
            let old = &self.facts[..MAX_FACTS - RECENT_FACTS];
            let spent = old.iter().position(|fact| is_spent(fact.place));
            self.facts.remove(spent.unwrap_or(0));
        }
        self.facts.push(Fact { place, value });
    }

    pub fn bound(&self, value: Value) -> Option<&Bound> {
        self.bounds.iter().find(|bound| bound.value == value)
    }

    pub fn set_bound(&mut self, bound: Bound) {
        self.bounds.retain(|other| other.value != bound.value);
        if self.bounds.len() == MAX_BOUNDS {
            self.bounds.remove(0);
        }
        self.bounds.push(bound);
    }
}
