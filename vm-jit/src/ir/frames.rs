//! How a guest function's frame and variables appear in the IR. Every stage counts on the same.

use super::guess::Zone;
use qvm_core::{Function, rules};

/// The most inlined calls active at once. Function entry checks that this much depth is left.
pub(crate) const MAX_INLINE_DEPTH: u32 = 4;
/// The most stack that inlined calls use at once.
pub(crate) const MAX_INLINE_STACK: u32 = 2048;

/// How many arguments a function takes in registers.
pub(crate) fn register_arguments(function: &Function) -> usize {
    usize::from(function.argument_words).min(rules::VALUE_ARGUMENTS)
}

/// Everything but a function's frame and parameters, and what is inlined in it. `stack` is its
/// stack pointer, counted from the compiled function's.
pub(crate) fn outside_frame(function: &Function, stack: i32) -> Zone {
    let parameters = rules::FIRST_ARGUMENT + 4 * u32::from(function.argument_words);
    let end = stack + (function.frame + parameters) as i32;
    Zone::OutsideFrame { end }
}

/// How many variables an activation has: its private slots, its operands and a spare.
pub(crate) fn variable_count(function: &Function) -> u32 {
    u32::from(function.private_slots) + u32::from(function.max_depth) + 1
}
