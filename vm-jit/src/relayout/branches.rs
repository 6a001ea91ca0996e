//! Of a branch and the jump after it, makes the branch the one that goes back, so that a loop takes
//! one a trip. If the branch only skips the jump, one is enough.
//!
//! ```text
//! jge done                         jl top
//! jmp top                          jmp done
//! ```

use super::piece::{Kind, Piece};
use std::mem;

pub(super) fn swap_with_jumps(pieces: &mut [Piece]) {
    for at in 1..pieces.len() {
        if let [branch, jump] = &mut pieces[at - 1..=at]
            && let Kind::Branch(condition) = branch.kind
            && jump.kind == Kind::Jump
            && !jump.is_target
            && let Some(taken) = branch.destination()
            && let Some(otherwise) = jump.destination()
        {
            let only_skips_jump = taken == at + 1;
            let leaves_loop = otherwise < at && taken > at;
            if only_skips_jump || leaves_loop {
                // The lowest bit of a condition code negates it.
                branch.kind = Kind::Branch(condition ^ 1);
                mem::swap(&mut branch.target, &mut jump.target);
            }
            if only_skips_jump {
                jump.kind = Kind::Removed;
            }
        }
    }
}
