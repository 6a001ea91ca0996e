//! The mask checker, which has the last word on whether an access may go without its mask.
//!
//! It sees every function after the optimiser, and believes nothing that the optimiser says. An
//! unmasked access is `anchor + index + offset`. It is accepted only if
//!
//! 1. the function's entry, or a check on every way there, makes sure of a region of memory around
//!    that anchor (`regions`), and
//! 2. the index has a range (`walk`, `range`) that keeps every byte within that region.
//!
//! Ranges come from the operations themselves, from the branches and guards on the way, and from
//! the optimiser's [claims](crate::ir::Claim), each of which is verified:
//!
//! ```text
//! b0:     jump b1(0)                       0 is in 0..=99
//! b1(v0): claim v0 in 0..=99               so it is enough to check both edges
//!         v1 = LSH v0, 2                   0..=396
//!         v2 = load [v1+4; 4]              bytes 4 to 403: accepted
//!         v3 = ADD v0, 1                   1..=100
//!         branch LTI v3, 100 ? b1(v3), b2  on the edge to b1, v3 is in 1..=99
//! ```
//!
//! `traps` does the same for the pointers that a direct trap is given.
//!
//! Nothing here may use the optimiser's code: a fault that both shared would pass.

mod range;
mod regions;
mod rejection;
#[cfg(test)]
mod tests;
mod traps;
mod walk;

use crate::ir::{Anchor, Body, Op};
use qvm_core::{Function, Program, rules};
use range::Range;
use regions::Regions;
pub(crate) use rejection::Rejection;

/// The least that an inline move or fill touches.
const VECTOR_BYTES: u32 = 16;

/// A body that the checker has accepted. The compiler makes code of nothing else.
pub(crate) struct Checked(Body);

impl Checked {
    pub fn body(&self) -> &Body {
        &self.0
    }

    #[cfg(test)]
    pub fn into_body(self) -> Body {
        self.0
    }
}

/// Accepts a body only if none of its accesses can leave guest memory.
pub(crate) fn check(
    program: &Program,
    function: &Function,
    body: Body,
) -> Result<Checked, Rejection> {
    let regions = Regions::after_entry(program, function, &body)?;
    let mut needs_walk = false;
    for op in body.placed_ops() {
        check_width(op)?;
        for &place in op.places().filter(|place| place.proved.is_some()) {
            match (place.anchor, place.index) {
                (Anchor::Zero | Anchor::Frame, None) => regions.admit(place, Range::only(0))?,
                _ => needs_walk = true,
            }
        }
    }
    for &value in body.blocks.iter().flat_map(|block| &block.ops) {
        traps::check_trap(program, &body, &regions, value)?;
    }
    if needs_walk {
        walk::check_accesses(&body, &regions)?;
    }
    Ok(Checked(body))
}

/// Makes sure that an operation's code touches just the bytes that its places name. A mask confines
/// only the first byte, so the others must fit in the padding after memory.
fn check_width(op: &Op) -> Result<(), Rejection> {
    const { assert!(rules::PADDING_BYTES >= size_of::<u32>() - 1) };
    let is_sound = match op {
        Op::Load(place) | Op::Store(place, _) => matches!(place.bytes, 1 | 2 | 4),
        // Its code is elsewhere, so nothing that is known here may be needed.
        Op::Flush(place, _) => {
            matches!(place.bytes, 1 | 2 | 4)
                && place.index.is_none()
                && place.anchor == Anchor::Frame
        }
        Op::Move(to, from) if to.bytes != from.bytes => false,
        _ => op
            .places()
            .all(|place| place.proved.is_some() && place.bytes >= VECTOR_BYTES),
    };
    if is_sound {
        Ok(())
    } else {
        Err(Rejection::Width)
    }
}
