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

    pub fn remember(&mut self, place: Place, value: Value) {
        if self.facts.len() == MAX_FACTS {
            self.facts.remove(0);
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
