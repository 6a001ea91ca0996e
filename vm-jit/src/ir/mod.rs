//! The JIT's own IR.
//!
//! It has two forms. As built, values stay within their block and everything else goes through
//! variables, so blocks can be copied freely. The optimiser turns that into SSA. Values are
//! untyped words: which ones live in float registers is decided last.
//!
//! ```text
//! as built                          in SSA
//! b1: v0 = get 0                    b1(v0): v1 = ADD v0, 1
//!     v1 = ADD v0, 1                        branch LTI v1, 9 ? b1(v1), b2
//!     set 0, v1
//!     branch LTI v1, 9 ? b1, b2
//! ```

mod block;
mod body;
mod copying;
mod display;
mod dominators;
mod frames;
mod graph;
mod guess;
mod ids;
mod op;
mod passing;
mod place;
mod site;
mod types;

pub(crate) use block::{Block, Edge, Exit};
pub(crate) use body::{Body, Effort, Tier};
pub(crate) use copying::copy_into;
pub(crate) use dominators::immediate_dominators;
pub(crate) use frames::{
    MAX_INLINE_DEPTH, MAX_INLINE_STACK, outside_frame, register_arguments, variable_count,
};
pub(crate) use graph::Graph;
pub(crate) use guess::{Checkpoint, Guess, Pointer, Reliance, Zone};
pub(crate) use ids::{BlockId, CheckId, CheckpointId, SiteId, Value, Variable};
pub(crate) use op::{Callee, Claim, Consequence, Op, Test};
pub(crate) use passing::{Passing, Passings};
pub(crate) use place::{Anchor, Place, low_bytes};
pub(crate) use site::Site;
pub(crate) use types::Types;
