//! The kinds of number that a map and its entities deal in.

/// The number of a map's model: 0 for the fixed geometry, and `n` for the inline model `*n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModelIndex(pub i32);

/// A group of leaves that share one row of visibility data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cluster(pub u32);

/// A region that doors can seal off from the rest of the map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Area(pub u32);

/// An entity number. Games store any integer in such fields; only 0 to 1023 can be linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(pub i32);

impl EntityId {
    /// How many entity slots there are.
    pub const COUNT: usize = 1024;
    /// What a trace reports when it hits the map.
    pub const WORLD: Self = Self(1022);
    /// No entity. Entity 0 is a real one.
    pub const NONE: Self = Self(1023);

    pub(crate) fn slot(self) -> Option<usize> {
        usize::try_from(self.0)
            .ok()
            .filter(|&slot| slot < Self::COUNT)
    }
}
