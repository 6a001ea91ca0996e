//! What holds at a loop's header, before its body has been seen.
//!
//! The forward pass runs once knowing little, and `scouting` notes what each back edge offers. It
//! then runs again assuming that: words of memory travel round the loop in phis, and counters have
//! bounds. A word that a back edge lacks after all is loaded there. A bound that a back edge breaks
//! is dropped, and the pass runs once more.
//!
//! ```text
//! b0: set 0, 0                          b0: v0 = load [64; 4]
//!     jump b1                               jump b1(0, v0)
//! b1: v0 = get 0                        b1(v1, v2):
//!     v1 = load [mask 64; 4]                claim v1 in 0..=9
//!     v2 = load [mask v0+0; 1]              v3 = load [v1+0; 1]
//!     v3 = ADD v1, v2                       v4 = ADD v2, v3
//!     store [mask 64; 4], v3                store [64; 4], v4
//!     v4 = ADD v0, 1                        v5 = ADD v1, 1
//!     set 0, v4                             branch LTI v5, 10 ? b1(v5, v4), b2
//!     branch LTI v4, 10 ? b1, b2
//! ```

use super::constants::Slot;
use super::interval::Interval;
use super::knowledge::{Fact, Knowledge};
use super::merge::Arrival;
use super::pass::Pass;
use super::scouting::{Carrier, Effects, Findings, Offer, Returning};
use crate::ir::{BlockId, Body, Graph, Op, Place, Value, Variable};
use rustc_hash::FxHashMap;

/// How much a pass assumes of loops.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stance {
    /// Nothing is known yet.
    Scouting,
    /// What scouting found is assumed, less whatever has been refuted since.
    Hopeful,
    /// Nothing that could be refuted is assumed, so this pass is the last.
    Cautious,
}

/// A phi of a loop's header.
struct Carried {
    carrier: Carrier,
    phi: Value,
    /// The bounds of the values that enter the loop.
    entering: Interval,
    /// The bounds that every back edge must keep to.
    assumed: Interval,
}

#[derive(Default)]
struct Loop {
    /// `None` if it is tangled: it has several ways in.
    effects: Option<Effects>,
    findings: Findings,
    /// This pass's phis, in order.
    carried: Vec<Carried>,
    /// Words that this pass supposes to stay as they are.
    fixed: Vec<Fact>,
    /// Carriers whose bounds, or whose staying as they are, proved wrong.
    refuted: Vec<Carrier>,
}

/// What the passes so far have learnt of every loop of a function.
pub(super) struct Loops {
    by_header: FxHashMap<BlockId, Loop>,
    finished_passes: u32,
    /// Whether any loop has proved reachable.
    any_entered: bool,
    /// Whether this pass has assumed something false.
    any_refuted: bool,
}

/// The work that is left for finding loops, which keeps it linear.
struct Budget {
    blocks: usize,
    ops: usize,
}

/// What a loop plainly changes. `None` if it is tangled, or if the budget runs out.
fn effects_of(body: &Body, graph: &Graph, header: BlockId, budget: &mut Budget) -> Option<Effects> {
    let mut effects = Effects {
        variables: vec![false; body.variables as usize],
        ..Effects::default()
    };
    for block in graph.natural_loop(header, &mut budget.blocks)? {
        budget.ops = budget.ops.checked_sub(body[block].ops.len())?;
        for &value in &body[block].ops {
            match body[value] {
                Op::Set(variable, _) => effects.variables[variable.index()] = true,
                Op::Store(place, _) => {
                    let offset = Slot::at(body, place).map(|slot| slot.offset);
                    effects.frame_words.extend(offset);
                }
                op => effects.calls |= op.is_call(),
            }
        }
    }
    Some(effects)
}

impl Loops {
    pub fn find(body: &Body, graph: &Graph) -> Self {
        let mut budget = Budget {
            blocks: graph.loop_budget(),
            ops: 16 * body.ops.len(),
        };
        let mut by_header = FxHashMap::default();
        for header in graph.loop_headers() {
            let effects = effects_of(body, graph, header, &mut budget);
            by_header.insert(
                header,
                Loop {
                    effects,
                    ..Loop::default()
                },
            );
        }
        Self {
            by_header,
            finished_passes: 0,
            any_entered: false,
            any_refuted: false,
        }
    }

    pub fn any_tangled(&self) -> bool {
        self.by_header.values().any(Loop::is_tangled)
    }

    /// Whether any loop without calls stores to a frame word by name.
    pub fn any_stores_to_frame(&self) -> bool {
        let mut all = self.by_header.values().flat_map(|found| &found.effects);
        all.any(|effects| !effects.calls && !effects.frame_words.is_empty())
    }

    fn stance(&self) -> Stance {
        match self.finished_passes {
            0 => Stance::Scouting,
            1 | 2 => Stance::Hopeful,
            _ => Stance::Cautious,
        }
    }

    /// Call after each pass. Returns whether its result stands.
    pub fn settle(&mut self) -> bool {
        let held = self.stance() != Stance::Scouting && !self.any_refuted;
        self.finished_passes += 1;
        self.any_refuted = false;
        held || !self.any_entered
    }

    fn at(&mut self, header: BlockId) -> &mut Loop {
        let found = self.by_header.get_mut(&header);
        found.expect("every header has a loop")
    }

    /// Starts a loop's header, given the edges from before the loop.
    pub fn enter(&mut self, pass: &mut Pass<'_>, arrivals: &[Arrival]) {
        let stance = self.stance();
        self.any_entered = true;
        pass.scouting = stance == Stance::Scouting;
        pass.known = self.at(pass.block).enter(pass, arrivals, stance);
    }

    /// Gives the header's phis their values along a back edge, and checks what was assumed.
    pub fn close(&mut self, pass: &mut Pass<'_>, header: BlockId, arrival: &Arrival) {
        let stance = self.stance();
        let closed = self.at(header);
        let refuted_before = closed.refuted.len();
        let returning = closed.close_phis(pass, arrival);
        closed.check_fixed_words(&arrival.known);
        if stance == Stance::Scouting {
            closed
                .findings
                .note_back_edge(pass, &arrival.known, returning);
        }
        self.any_refuted |= closed.refuted.len() > refuted_before;
    }
}

impl Loop {
    fn is_tangled(&self) -> bool {
        self.effects.is_none()
    }

    /// Whether this pass may assume something of a carrier that a back edge could refute.
    fn may_hope(&self, carrier: Carrier, stance: Stance) -> bool {
        stance == Stance::Hopeful && !self.is_tangled() && !self.refuted.contains(&carrier)
    }

    /// Returns what is known at the start of every trip.
    fn enter(&mut self, pass: &mut Pass<'_>, arrivals: &[Arrival], stance: Stance) -> Knowledge {
        self.carried.clear();
        self.fixed.clear();
        let before = &arrivals[0].known;
        let variables = (0..before.variables.len() as u32)
            .map(|index| self.enter_variable(pass, arrivals, Variable(index), stance))
            .collect();
        let Some(effects) = &self.effects else {
            // The header may not dominate the loop, so nothing from before it can be used.
            pass.forget_expressions();
            return Knowledge {
                variables,
                ..Knowledge::default()
            };
        };
        pass.set_dominator(arrivals);
        let bounds = pass.common_bounds(arrivals);
        let facts = if stance == Stance::Scouting {
            self.findings.suppose_words(pass, before, effects)
        } else {
            let offers = self.findings.offers().into_iter();
            offers
                .filter_map(|offer| self.enter_word(pass, arrivals, offer, stance))
                .collect()
        };
        self.state_carried_words(pass);
        Knowledge {
            variables,
            facts,
            bounds,
        }
    }

    /// Tells `sinking` which phis stand for words of memory.
    fn state_carried_words(&self, pass: &mut Pass<'_>) {
        for carried in &self.carried {
            if let Carrier::Word(place) = carried.carrier {
                pass.append(Op::Assume(place, carried.phi), Interval::ANY);
            }
        }
    }

    /// A variable's value at the header, if it has one on every way in.
    fn enter_variable(
        &mut self,
        pass: &mut Pass<'_>,
        arrivals: &[Arrival],
        variable: Variable,
        stance: Stance,
    ) -> Option<Value> {
        let value_on = |arrival: &Arrival| arrival.known.variables[variable.index()];
        let values: Vec<Value> = arrivals.iter().map(value_on).collect::<Option<_>>()?;
        let changes = self
            .effects
            .as_ref()
            .is_none_or(|effects| effects.variables[variable.index()]);
        if !changes && all_same(&values) {
            return Some(values[0]);
        }
        Some(self.carry(pass, arrivals, Carrier::Variable(variable), &values, stance))
    }

    /// A word's value at the header, if it is to stay in a register.
    fn enter_word(
        &mut self,
        pass: &mut Pass<'_>,
        arrivals: &[Arrival],
        Offer { place, changes }: Offer,
        stance: Stance,
    ) -> Option<Fact> {
        let carrier = Carrier::Word(place);
        if !changes && !self.may_hope(carrier, stance) {
            return None;
        }
        pass.reach(place)?;
        let values = Vec::from_iter(arrivals.iter().map(|arrival| word_on(pass, arrival, place)));
        if !changes && all_same(&values) {
            let fact = Fact {
                place,
                value: values[0],
            };
            self.fixed.push(fact);
            return Some(fact);
        }
        let value = self.carry(pass, arrivals, carrier, &values, stance);
        Some(Fact { place, value })
    }

    /// Makes a phi, with bounds if there is hope that they hold.
    fn carry(
        &mut self,
        pass: &mut Pass<'_>,
        arrivals: &[Arrival],
        carrier: Carrier,
        values: &[Value],
        stance: Stance,
    ) -> Value {
        let entering = pass.hull(arrivals, values);
        let assumed = if entering != Interval::ANY && self.may_hope(carrier, stance) {
            self.findings.guess(carrier, entering)
        } else {
            Interval::ANY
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

    /// Gives each phi its argument on a back edge, and returns the bounds of those arguments.
    fn close_phis(&mut self, pass: &mut Pass<'_>, arrival: &Arrival) -> Vec<Returning> {
        let mut returning = Vec::new();
        for &Carried {
            carrier,
            phi,
            entering,
            assumed,
        } in &self.carried
        {
            let value = match carrier {
                // A variable that has died on the way round is not read at the header either.
                Carrier::Variable(variable) => {
                    arrival.known.variables[variable.index()].unwrap_or(phi)
                }
                Carrier::Word(place) => word_on(pass, arrival, place),
            };
            pass.pass_along(arrival, value);
            let interval = pass.interval_in(&arrival.known, value);
            if !assumed.contains(interval) {
                self.refuted.push(carrier);
            }
            let interval = if value == phi { entering } else { interval };
            returning.push(Returning { carrier, interval });
        }
        returning
    }

    fn check_fixed_words(&mut self, known: &Knowledge) {
        for fact in &self.fixed {
            if known.recall(fact.place) != Some(fact.value) {
                self.refuted.push(Carrier::Word(fact.place));
            }
        }
    }
}

fn all_same(values: &[Value]) -> bool {
    values.iter().all(|&value| value == values[0])
}

/// A word's value along an edge, loaded at the end of the edge's source if it is not known.
fn word_on(pass: &mut Pass<'_>, arrival: &Arrival, place: Place) -> Value {
    arrival.known.recall(place).unwrap_or_else(|| {
        let value = pass.make(Op::Load(place), Interval::of_bytes(place.bytes));
        pass.out[arrival.from].ops.push(value);
        value
    })
}
