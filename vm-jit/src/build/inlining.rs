//! Which calls are worth inlining.

use super::plan::Plan;
use crate::ir::{Effort, MAX_INLINE_DEPTH, MAX_INLINE_STACK};
use qvm_core::{Function, InstructionIndex, Meaning, Program};

/// A callee this small takes no longer to compile than a call of it.
const TRIVIAL: usize = 16;
/// One this small takes about as long to run.
const TINY: usize = 40;
/// Without a profile, larger callees are inlined only where the call is likely to repeat.
const SMALL: usize = 120;
/// With one, a call that is made as often as a typical instruction runs pays for this many.
const LENGTH_FOR_A_CALL: f32 = 70.0;
/// A leaf calls nothing, so inlining it also lets the caller keep all that it knows of memory.
const LENGTH_FOR_A_LEAF: f32 = 280.0;
/// The call itself is a small part of the time of a callee that makes more branches and calls than
/// this.
const MAX_TRANSFERS: f32 = 24.0;
const LARGE: usize = 320;
/// A callee with more instructions than this is not looked at, however few of them have run.
const HUGE: usize = 4 * LARGE;

/// A function may grow by one callee and a multiple of its length, but a long one only doubles.
const GROWTH_FACTOR: usize = 6;
const MAX_GROWTH: usize = 1000;

/// Beyond that, it may grow by a smaller multiple for tiny leaves that it keeps calling, as code that
/// was written for a compiler that inlines does.
const RESERVE_FACTOR: usize = 3;
const MAX_RESERVE: usize = 3000;
/// How often such a leaf is called, for each run of a typical instruction.
const CALLS_FOR_THE_RESERVE: f32 = 0.5;

/// How often a call is made, for each run of a typical instruction of the function being compiled.
#[derive(Clone, Copy)]
pub(super) enum Frequency {
    Seen(f32),
    /// All that is known is whether it is in a loop, or in a function that calls itself.
    Unseen {
        repeats: bool,
    },
}

impl Frequency {
    const UNREPEATED: Self = Self::Unseen { repeats: false };

    /// That of the compiled function's own calls.
    pub fn of_entries(plan: &Plan<'_>) -> Self {
        match plan.profile {
            Some(profile) => Self::Seen(profile.entries() as f32 / plan.typical_runs()),
            None => Self::UNREPEATED,
        }
    }

    /// That of a call in a function that is itself called this often.
    pub fn of_call(self, caller: &Plan<'_>, call: InstructionIndex, repeats: bool) -> Self {
        match (self, caller.profile) {
            (Self::Seen(outer), Some(profile)) => {
                let calls = profile.favourite(call).lead as f32;
                Self::Seen(outer * calls / profile.entries().max(1) as f32)
            }
            _ => self.within(repeats),
        }
    }

    fn within(self, repeats: bool) -> Self {
        let outer_repeats = match self {
            Self::Seen(calls) => calls > 1.0,
            Self::Unseen { repeats } => repeats,
        };
        Self::Unseen {
            repeats: repeats || outer_repeats,
        }
    }

    /// The longest that a callee may be.
    fn allowance(self, callee: &Plan<'_>, effort: Effort) -> usize {
        // A tiny function that lets an address escape is nearly always a `printf` wrapper.
        let tiny = if callee.function.escapes { 0 } else { TINY };
        let rate = if callee.is_known_leaf && effort == Effort::Full {
            LENGTH_FOR_A_LEAF
        } else {
            LENGTH_FOR_A_CALL
        };
        let earned = |calls: f32| (calls * rate) as usize;
        match (self, effort) {
            (Self::Seen(calls), Effort::Full) => earned(calls).saturating_add(tiny).min(LARGE),
            (Self::Seen(calls), Effort::Modest) => earned(calls).max(TRIVIAL).min(tiny),
            (Self::Unseen { repeats: true }, _) => SMALL,
            (Self::Unseen { repeats: false }, _) => tiny,
        }
    }
}

/// The inlined calls that are active at a call.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    pub depth: u32,
    /// The bytes of their frames.
    pub stack: u32,
}

/// Whether a function could be inlined, however often it is called.
pub(super) fn is_candidate(callee: &Function, nesting: Nesting) -> bool {
    callee.range().len() <= HUGE
        && !callee.has_open_jump
        && nesting.depth < MAX_INLINE_DEPTH
        && nesting.stack + callee.frame <= MAX_INLINE_STACK
}

pub(super) struct Inliner {
    budget: usize,
    reserve: usize,
    effort: Effort,
}

impl Inliner {
    /// For a function of which this many instructions are compiled.
    pub fn new(length: usize, effort: Effort) -> Self {
        Self {
            budget: (SMALL + GROWTH_FACTOR * length).min(MAX_GROWTH + length),
            reserve: (RESERVE_FACTOR * length).min(MAX_RESERVE),
            effort,
        }
    }

    /// Whether to inline a candidate.
    pub fn admit(&mut self, plan: &Plan<'_>, frequency: Frequency) -> bool {
        let is_brief = plan.transfers_for_a_call() <= MAX_TRANSFERS;
        let allowance = frequency.allowance(plan, self.effort);
        if !is_brief || plan.length > allowance {
            return false;
        }
        let funds = if plan.length > self.budget && self.may_use_reserve(plan, frequency) {
            &mut self.reserve
        } else {
            &mut self.budget
        };
        let Some(left) = funds.checked_sub(plan.length) else {
            return false;
        };
        *funds = left;
        true
    }

    fn may_use_reserve(&self, callee: &Plan<'_>, frequency: Frequency) -> bool {
        let is_frequent = matches!(frequency, Frequency::Seen(CALLS_FOR_THE_RESERVE..));
        let is_tiny_leaf = callee.is_known_leaf && callee.length <= TINY;
        self.effort == Effort::Full && is_frequent && is_tiny_leaf
    }
}

/// For each instruction of a function, whether it is likely to run many times for each call from
/// outside: between a backward branch and its target, or anywhere in a recursive function.
pub(super) fn repeating(program: &Program, function: &Function) -> Vec<bool> {
    let nodes = &program.nodes()[function.range()];
    let mut repeats = vec![false; nodes.len()];
    let mut loop_start = usize::MAX;
    for (at, node) in nodes.iter().enumerate().rev() {
        let target = match node.meaning {
            Meaning::Goto(target) => Some(target.index()),
            Meaning::Call { callee, .. } if program.function(callee).entry == function.entry => {
                return vec![true; nodes.len()];
            }
            _ => node.opcode.is_branch().then_some(node.operand as usize),
        };
        loop_start =
            loop_start.min(target.map_or(usize::MAX, |target| target - function.entry.index()));
        repeats[at] = loop_start <= at;
    }
    repeats
}
