//! Which calls are worth inlining.

use qvm_core::{Function, FunctionIndex, Meaning, Program};

/// The most inlined calls active at once. Function entry checks that this much depth is left.
pub(crate) const MAX_INLINE_DEPTH: u32 = 4;
/// The most stack that inlined calls use at once.
pub(crate) const MAX_INLINE_STACK: u32 = 2048;

/// A callee this small costs about as much as calling it.
const TINY: usize = 40;
/// Larger callees are inlined only where the call is likely to repeat.
const SMALL: usize = 120;

/// A function may grow by one callee and a multiple of its length, but a long one only doubles.
const GROWTH_FACTOR: usize = 6;
const MAX_GROWTH: usize = 1000;

pub(super) struct Inliner {
    budget: usize,
}

impl Inliner {
    pub fn new(root: &Function) -> Self {
        let length = root.range().len();
        Self {
            budget: (SMALL + GROWTH_FACTOR * length).min(MAX_GROWTH + length),
        }
    }

    pub fn never() -> Self {
        Self { budget: 0 }
    }

    /// `repeats` says whether the call is in a loop, or in a function that calls itself.
    pub fn admit(&mut self, callee: &Function, repeats: bool, depth: u32, stack: u32) -> bool {
        let length = callee.range().len();
        // A tiny function that lets an address escape is nearly always a `printf` wrapper.
        let pays = if repeats {
            length <= SMALL
        } else {
            length <= TINY && !callee.escapes
        };
        let admitted = pays
            && length <= self.budget
            && depth < MAX_INLINE_DEPTH
            && stack + callee.frame <= MAX_INLINE_STACK
            && !callee.has_open_jump;
        if admitted {
            self.budget -= length;
        }
        admitted
    }

    /// Adds the calls that stay, in a function and in whatever is inlined into it.
    fn follow(
        &mut self,
        program: &Program,
        function: &Function,
        (repeats, depth, stack): (bool, u32, u32),
        calls: &mut Vec<FunctionIndex>,
    ) {
        for (node, here) in program.nodes()[function.range()]
            .iter()
            .zip(repeating(program, function))
        {
            let Meaning::Call { callee: index, .. } = node.meaning else {
                continue;
            };
            let (callee, repeats) = (program.function(index), repeats || here);
            if self.admit(callee, repeats, depth, stack) {
                self.follow(
                    program,
                    callee,
                    (repeats, depth + 1, stack + callee.frame),
                    calls,
                );
            } else {
                calls.push(index);
            }
        }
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

/// The functions that a function's optimised code will call, in order, without building it.
pub(crate) fn remaining_calls(program: &Program, root: FunctionIndex) -> Vec<FunctionIndex> {
    let (root, mut calls) = (program.function(root), Vec::new());
    Inliner::new(root).follow(program, root, (false, 0, 0), &mut calls);
    calls
}
