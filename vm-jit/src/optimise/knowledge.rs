//! What the optimiser knows at one point of a function.

use super::interval::Interval;
use crate::ir::{Place, Value};

/// The most words of memory, and the most bounds, remembered at once.
const MAX_FACTS: usize = 40;
const MAX_BOUNDS: usize = 12;

/// A place, and a value whose low bytes it holds.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub place: Place,
    pub value: Value,
}

#[derive(Clone, Default)]
pub(super) struct Knowledge {
    /// Each variable's value. One that has none cannot be read before it is set.
    pub variables: Vec<Option<Value>>,
    pub facts: Vec<Fact>,
    /// Bounds that the branches taken so far put on values.
    pub bounds: Vec<(Value, Interval)>,
}

/// Whether two places are the same bytes, however much is proved of either.
pub(super) fn same_place(a: Place, b: Place) -> bool {
    (a.offset, a.index, a.anchor, a.bytes) == (b.offset, b.index, b.anchor, b.bytes)
}

impl Knowledge {
    pub fn recall(&self, place: Place) -> Option<Value> {
        self.facts
            .iter()
            .find(|fact| same_place(fact.place, place))
            .map(|fact| fact.value)
    }

    pub fn remember(&mut self, place: Place, value: Value) {
        if self.facts.len() == MAX_FACTS {
            self.facts.remove(0);
        }
        self.facts.push(Fact { place, value });
    }

    pub fn bound(&self, value: Value) -> Option<Interval> {
        self.bounds
            .iter()
            .find(|bound| bound.0 == value)
            .map(|bound| bound.1)
    }

    pub fn set_bound(&mut self, value: Value, interval: Interval) {
        self.bounds.retain(|bound| bound.0 != value);
        if self.bounds.len() == MAX_BOUNDS {
            self.bounds.remove(0);
        }
        self.bounds.push((value, interval));
    }
}
