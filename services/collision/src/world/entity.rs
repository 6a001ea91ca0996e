//! What the world needs to know about the game's entities.

use crate::{Bounds, Contents, EntityId, ModelIndex, Placement};

/// What an entity collides as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityShape {
    /// Its bounds, never turned and filled with [`Contents::BODY`] whatever its own contents.
    Box,
    /// Flagged `SVF_CAPSULE`. It can be linked, but a query that reaches it is an error.
    Capsule,
    /// A model of the map: `r.bmodel` is set, and this is `s.modelindex`.
    Inline(ModelIndex),
}

/// The fields of a game's entity that collision reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entity {
    /// `s.number`: what a trace that hits it reports.
    pub number: EntityId,
    /// From `r.bmodel`, `s.modelindex` and `r.svFlags`.
    pub shape: EntityShape,
    /// `r.mins` and `r.maxs`: its extent relative to its origin.
    pub bounds: Bounds,
    /// `r.contents`: a trace ignores it unless the mask selects some of these.
    pub contents: Contents,
    /// `r.currentOrigin` and `r.currentAngles`.
    pub placement: Placement,
    /// `r.ownerNum`.
    pub owner: EntityId,
}

/// Reads entities as they are now. A game changes them between links, and queries see that.
///
/// Both methods return `None` if there is no such entity, which queries then ignore.
pub trait Entities {
    /// The entity in slot `id`. A trace also asks for the entity that it passes through, whose
    /// number is whatever the game gave.
    fn entity(&self, id: EntityId) -> Option<Entity>;

    /// `r.absmin` and `r.absmax` of a linked entity: the [`Link::abs_bounds`](crate::Link) of its
    /// last link, unless the game has changed them since.
    fn abs_bounds(&self, id: EntityId) -> Option<Bounds>;
}
