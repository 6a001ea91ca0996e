//! What the first pass finds out about a loop, for later passes to assume.
//!
//! The first pass supposes that every word of memory known before the loop stays as it is or
//! travels round it in a phi, which may be wrong, and notes what comes back on each back edge. Its
//! code is thrown away.
//!
//! ```text
//! b1(v0): v1 = load [64; 4]
//!         v2 = ADD v1, v0
//!         store [64; 4], v2                    an offer: [64; 4] is known, and changes
//!         v3 = ADD v0, 1
//!         branch LTI v3, 10 ? b1(v3), b2       what returns to v0 is at most 9
//! ```

use super::interval::Interval;
use super::knowledge::{Fact, Knowledge, recall};
use super::pass::Pass;
use crate::ir::{Anchor, Body, Op, Place, Variable};
use rustc_hash::FxHashSet;

/// What a loop's phi stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Carrier {
    Variable(Variable),
    /// A word at a fixed offset from an anchor, which is safe to load anywhere.
    Word(Place),
}

/// What a loop plainly changes.
#[derive(Default)]
pub(super) struct Effects {
    /// For each variable, whether it sets it.
    pub variables: Vec<bool>,
    /// The frame offsets that it stores to by name.
    pub frame_words: FxHashSet<i32>,
    pub calls: bool,
}

impl Effects {
    fn is_likely_to_keep(&self, word: Place) -> bool {
        word.anchor == Anchor::Frame && !self.calls && !self.frame_words.contains(&word.offset)
    }
}

/// A word that every back edge so far knows.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub place: Place,
    /// Whether some back edge has another value than the header had.
    pub changes: bool,
}

/// The bounds of what comes back to a carrier.
#[derive(Clone, Copy)]
pub(super) struct Returning {
    pub carrier: Carrier,
    pub interval: Interval,
}

#[derive(Default)]
pub(super) struct Findings {
    /// The words as they were supposed to be at the header.
    at_header: Vec<Fact>,
    /// `None` until a back edge has been seen.
    offers: Option<Vec<Offer>>,
    /// The hull over all back edges.
    returning: Vec<Returning>,
}

/// The known words that could travel round a loop. A `char` or `short` in the frame counts as one.
fn words(known: &Knowledge) -> impl Iterator<Item = &Fact> {
    let is_word = |place: Place| {
        let is_whole = place.bytes == 4 || place.anchor == Anchor::Frame;
        place.is_fixed() && is_whole
    };
    known.facts.iter().filter(move |fact| is_word(fact.place))
}

impl Findings {
    /// Gives each word known before the loop a new value, unless it is likely to keep its own.
    pub fn suppose_words(
        &mut self,
        pass: &mut Pass<'_>,
        before: &Knowledge,
        effects: &Effects,
    ) -> Vec<Fact> {
        self.at_header = words(before).copied().collect();
        for fact in &mut self.at_header {
            if !effects.is_likely_to_keep(fact.place) {
                fact.value = pass.make(Op::Phi, Interval::ANY);
            }
        }
        self.at_header.clone()
    }

    /// Notes what is known on a back edge, and what it gives the loop's `variables`.
    pub fn note_back_edge(
        &mut self,
        pass: &Pass<'_>,
        known: &Knowledge,
        variables: Vec<Returning>,
    ) {
        self.narrow_offers(&pass.out, known);
        let mut returning = variables;
        returning.extend(words(known).map(|fact| Returning {
            carrier: Carrier::Word(fact.place),
            interval: pass.interval_in(known, fact.value),
        }));
        self.widen_returning(returning);
    }

    /// Keeps the words that this back edge knows too.
    fn narrow_offers(&mut self, body: &Body, known: &Knowledge) {
        let unchanged = |fact: &Fact| Offer {
            place: fact.place,
            changes: false,
        };
        let earlier = self.offers.take();
        let earlier = earlier.unwrap_or_else(|| words(known).map(unchanged).collect());
        let mut kept = Vec::new();
        for Offer { place, changes } in earlier {
            let Some(now) = known.recall(place) else {
                continue;
            };
            let is_kept = recall(&self.at_header, place) == Some(now);
            // Nothing is saved by carrying a word that the loop has to load again.
            if !is_kept && body[now] == Op::Load(place) {
                continue;
            }
            let changes = changes || !is_kept;
            kept.push(Offer { place, changes });
        }
        self.offers = Some(kept);
    }

    fn widen_returning(&mut self, latest: Vec<Returning>) {
        if self.returning.is_empty() {
            self.returning = latest;
            return;
        }
        // Back edges nearly always list their carriers in the same order.
        for (at, so_far) in self.returning.iter_mut().enumerate() {
            so_far.interval = match latest.get(at) {
                Some(same) if same.carrier == so_far.carrier => so_far.interval.hull(same.interval),
                _ => Interval::ANY,
            };
        }
    }

    /// The words that are worth keeping in registers.
    pub fn offers(&self) -> Vec<Offer> {
        self.offers.clone().unwrap_or_default()
    }

    /// A guess at a carrier's bounds on every trip, given those with which it enters the loop.
    pub fn guess(&self, carrier: Carrier, entering: Interval) -> Interval {
        let mut all = self.returning.iter();
        let Some(&Returning { interval, .. }) = all.find(|found| found.carrier == carrier) else {
            return Interval::ANY;
        };
        // A counter is tested on one side only. Hope that it moves away from the other.
        let tested = match (interval.low, interval.high) {
            (i32::MIN, i32::MAX) => Interval::ANY,
            (i32::MIN, high) => Interval::only(high),
            (low, i32::MAX) => Interval::only(low),
            _ => interval,
        };
        entering.hull(tested)
    }
}
