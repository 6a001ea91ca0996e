//! What holds at a loop's header, before its body has been seen.
//!
//! The forward pass runs once knowing little and notes what each back edge offers. It then runs
//! again assuming that: words of memory travel round the loop in phis, and counters have bounds. A
//! word that a back edge lacks after all is loaded there. A bound that a back edge breaks is
//! dropped, and the pass runs once more.

use super::forward::{Arrival, Pass};
use super::interval::Interval;
use super::knowledge::{Fact, Knowledge, same_place};
use crate::ir::{BlockId, Body, Graph, Op, Place, Value, Variable};
use rustc_hash::FxHashMap;

/// After this many passes no bound is assumed, so the next one is the last.
const MAX_HOPEFUL_PASSES: u32 = 3;

/// What a phi stands for.
#[derive(Clone, Copy, PartialEq)]
enum Carrier {
    Variable(Variable),
    /// A word at a fixed offset from an anchor, which is safe to load anywhere.
    Word(Place),
}

struct Carried {
    carrier: Carrier,
    phi: Value,
    /// The bounds of the values that enter the loop.
    entering: Interval,
    assumed: Interval,
}

/// A word that every back edge so far knows.
#[derive(Clone)]
struct Offer {
    place: Place,
    /// Whether some back edge has another value than the header had.
    changes: bool,
}

#[derive(Default)]
struct Loop {
    /// Which variables it sets. `None` if it is tangled: it has several ways in.
    assigned: Option<Vec<bool>>,
    carried: Vec<Carried>,
    at_header: Vec<Fact>,
    offers: Option<Vec<Offer>>,
    /// The hull of what the back edges gave each carrier in the first pass.
    returning: Vec<(Carrier, Interval)>,
    /// Words that were supposed to stay as they are.
    fixed: Vec<Fact>,
    /// Carriers whose bounds, or whose staying as they are, proved wrong.
    unbounded: Vec<Carrier>,
}

pub(super) struct Loops {
    by_header: FxHashMap<BlockId, Loop>,
    passes: u32,
    /// Whether any loop has proved reachable.
    entered: bool,
    refuted: bool,
}

impl Loops {
    pub fn find(body: &Body, graph: &Graph) -> Self {
        let mut budget = graph.loop_budget();
        let mut op_budget = 16 * body.ops.len();
        let mut assigned_in = |header| {
            let mut assigned = vec![false; body.variables as usize];
            for block in graph.natural_loop(header, &mut budget)? {
                op_budget = op_budget.checked_sub(body[block].ops.len())?;
                for &value in &body[block].ops {
                    if let Op::Set(variable, _) = body[value] {
                        assigned[variable.index()] = true;
                    }
                }
            }
            Some(assigned)
        };
        let headers = graph
            .order
            .iter()
            .copied()
            .filter(|&block| graph.is_loop_header(block));
        let by_header = headers.map(|header| {
            (
                header,
                Loop {
                    assigned: assigned_in(header),
                    ..Loop::default()
                },
            )
        });
        Self {
            by_header: by_header.collect(),
            passes: 0,
            entered: false,
            refuted: false,
        }
    }

    pub fn any_tangled(&self) -> bool {
        self.by_header
            .values()
            .any(|found| found.assigned.is_none())
    }

    /// Call after each pass. Returns whether its result stands.
    pub fn settle(&mut self) -> bool {
        self.passes += 1;
        let refuted = std::mem::take(&mut self.refuted);
        !self.entered || (self.passes > 1 && !refuted)
    }

    /// Starts a loop's header, given the edges from before the loop.
    pub fn enter(&mut self, pass: &mut Pass<'_>, arrivals: Vec<Arrival>) {
        let this = self
            .by_header
            .get_mut(&pass.block)
            .expect("every header has a loop");
        self.entered = true;
        pass.scouting = self.passes == 0;
        let hopeful = (1..MAX_HOPEFUL_PASSES).contains(&self.passes) && this.assigned.is_some();
        this.carried.clear();
        this.fixed.clear();
        let first = &arrivals[0].known;
        let mut known = Knowledge {
            variables: vec![None; first.variables.len()],
            ..Knowledge::default()
        };

        for (index, joined) in known.variables.iter_mut().enumerate() {
            let each = arrivals
                .iter()
                .map(|arrival| arrival.known.variables[index]);
            let Some(values) = each.collect::<Option<Vec<_>>>() else {
                continue;
            };
            let fixed = this
                .assigned
                .as_ref()
                .is_some_and(|assigned| !assigned[index]);
            *joined = Some(if fixed && values.iter().all(|&value| value == values[0]) {
                values[0]
            } else {
                this.carry(
                    pass,
                    &arrivals,
                    Carrier::Variable(Variable(index as u32)),
                    &values,
                    hopeful,
                )
            });
        }
        if this.assigned.is_none() {
            pass.forget_expressions();
            pass.known = known;
            return;
        }

        pass.set_dominator(&arrivals);
        known.bounds = pass.common_bounds(&arrivals);
        if self.passes == 0 {
            // The first pass only scouts, so it may wrongly suppose that every word is carried.
            for fact in first.facts.iter().filter(|fact| is_word(fact.place)) {
                known.facts.push(Fact {
                    value: pass.make(Op::Phi, Interval::ANY),
                    ..*fact
                });
            }
            this.at_header.clone_from(&known.facts);
        }
        for Offer { place, changes } in this
            .offers
            .clone()
            .into_iter()
            .flatten()
            .filter(|_| self.passes > 0)
        {
            let carrier = Carrier::Word(place);
            if !changes && (!hopeful || this.unbounded.contains(&carrier)) {
                continue;
            }
            let values =
                Vec::from_iter(arrivals.iter().map(|arrival| word_on(pass, arrival, place)));
            let value = if !changes && values.iter().all(|&value| value == values[0]) {
                this.fixed.push(Fact {
                    place,
                    value: values[0],
                });
                values[0]
            } else {
                this.carry(pass, &arrivals, carrier, &values, hopeful)
            };
            known.facts.push(Fact { place, value });
        }
        pass.known = known;
    }

    /// Gives the header's phis their values along a back edge.
    pub fn close(&mut self, pass: &mut Pass<'_>, header: BlockId, arrival: &Arrival) {
        let this = self
            .by_header
            .get_mut(&header)
            .expect("every header has a loop");
        let mut returning = Vec::new();
        for carried in &this.carried {
            let value = match carried.carrier {
                // A variable that has died on the way round is not read at the header either.
                Carrier::Variable(variable) => {
                    arrival.known.variables[variable.index()].unwrap_or(carried.phi)
                }
                Carrier::Word(place) => word_on(pass, arrival, place),
            };
            pass.out[arrival.from].edges[arrival.edge]
                .arguments
                .push(value);
            let interval = pass.interval_in(&arrival.known, value);
            if !carried.assumed.contains(interval) {
                this.unbounded.push(carried.carrier);
                self.refuted = true;
            }
            returning.push((
                carried.carrier,
                if value == carried.phi {
                    carried.entering
                } else {
                    interval
                },
            ));
        }
        for fact in this
            .fixed
            .iter()
            .filter(|fact| arrival.known.recall(fact.place) != Some(fact.value))
        {
            this.unbounded.push(Carrier::Word(fact.place));
            self.refuted = true;
        }
        if self.passes > 0 {
            return;
        }

        let words = arrival
            .known
            .facts
            .iter()
            .filter(|fact| is_word(fact.place));
        let offers = this.offers.get_or_insert_with(|| {
            words
                .clone()
                .map(|fact| Offer {
                    place: fact.place,
                    changes: false,
                })
                .collect()
        });
        offers.retain_mut(|offer| {
            let before = this
                .at_header
                .iter()
                .find(|fact| same_place(fact.place, offer.place));
            let now = arrival.known.recall(offer.place);
            let reloaded = now
                .is_some_and(|now| matches!(pass.out[now], Op::Load(from) if from == offer.place));
            offer.changes |= now != before.map(|fact| fact.value) && !reloaded;
            now.is_some() && !reloaded
        });
        returning.extend(words.map(|fact| {
            (
                Carrier::Word(fact.place),
                pass.interval_in(&arrival.known, fact.value),
            )
        }));
        if this.returning.is_empty() {
            this.returning = returning;
        } else {
            for (index, (carrier, hull)) in this.returning.iter_mut().enumerate() {
                let same = returning.get(index).filter(|found| found.0 == *carrier);
                *hull = same.map_or(Interval::ANY, |found| hull.hull(found.1));
            }
        }
    }
}

impl Loop {
    fn carry(
        &mut self,
        pass: &mut Pass<'_>,
        arrivals: &[Arrival],
        carrier: Carrier,
        values: &[Value],
        hopeful: bool,
    ) -> Value {
        let entering = pass.hull(arrivals, values);
        let hopeful = hopeful && entering != Interval::ANY && !self.unbounded.contains(&carrier);
        let returning = hopeful
            .then(|| self.returning.iter().find(|found| found.0 == carrier))
            .flatten();
        // A counter is tested on one side only. Hope that it moves away from the other.
        let assumed = match returning.map_or(Interval::ANY, |found| found.1) {
            Interval::ANY => Interval::ANY,
            Interval {
                low: i32::MIN,
                high,
            } => entering.hull(Interval::only(high)),
            Interval {
                low,
                high: i32::MAX,
            } => entering.hull(Interval::only(low)),
            bounded => entering.hull(bounded),
        };
        let phi = pass.phi(arrivals, values, assumed);
        self.carried.push(Carried {
            carrier,
            phi,
            entering,
            assumed,
        });
        phi
    }
}

fn is_word(place: Place) -> bool {
    place.index.is_none() && place.proved.is_some() && place.bytes == 4
}

/// A word's value along an edge, loaded at the end of the edge's source if it is not known.
fn word_on(pass: &mut Pass<'_>, arrival: &Arrival, place: Place) -> Value {
    pass.rely_on(place);
    arrival.known.recall(place).unwrap_or_else(|| {
        let value = pass.make(Op::Load(place), Interval::ANY);
        pass.out[arrival.from].ops.push(value);
        value
    })
}
