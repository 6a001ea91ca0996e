//! Why a map or a request is refused.

use crate::{Area, EntityId, Lump, ModelIndex};

/// Why a file is not a usable map.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// The file ends inside the header. Holds its length.
    #[error("header: {0} bytes are too few for a BSP header")]
    TooShort(usize),
    /// The file has neither the version of a Quake 3 map nor its magic, `IBSP`.
    #[error("header: not a Quake 3 map, as it does not start with \"IBSP\"")]
    NotBsp,
    /// The file is a map of another game.
    #[error("header: BSP version {0}, but only version 46 is supported")]
    Version(i32),
    /// A lump is damaged.
    #[error("{lump} lump{}: {cause}", record.map(|n| format!(", record {n}")).unwrap_or_default())]
    Damaged {
        /// The lump that holds the damage.
        lump: Lump,
        /// The record, counted from 0, unless the whole lump is at fault.
        record: Option<usize>,
        /// What is wrong.
        cause: Damage,
    },
}

/// What is wrong with a lump or one of its records.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// The header places the lump outside the file.
    #[error("{length} bytes at offset {offset} are outside the file")]
    OutsideFile {
        /// Where the header says it starts.
        offset: i32,
        /// How long the header says it is.
        length: i32,
    },
    /// The lump ends inside a record. Holds the size of a record.
    #[error("its length is not a multiple of {0} bytes")]
    PartialRecord(usize),
    /// A lump that every map needs has no records.
    #[error("it is empty")]
    Empty,
    /// A record refers to records that do not exist.
    #[error(
        "it refers to {count} record(s) from {first} in the {target} lump, which has {available}"
    )]
    BadReference {
        /// The lump referred to.
        target: Lump,
        /// The first record referred to.
        first: i32,
        /// How many records are referred to.
        count: i32,
        /// How many records the target has.
        available: usize,
    },
    /// A coordinate of a patch is NaN or infinite, and leaves a facet with no direction.
    #[error("a coordinate is not a finite number")]
    NotFinite,
    /// The node is its own ancestor, or has two parents.
    #[error("the node is reached twice, so the nodes are not a tree")]
    NotATree,
    /// A leaf's cluster or area is below −1.
    #[error("{0} is neither a cluster or area number nor -1")]
    NegativeNumber(i32),
    /// The visibility rows are not all there.
    #[error("it does not hold the rows that it declares")]
    MissingRows,
    /// A patch's control grid has an impossible size.
    #[error(
        "a patch of {width} by {height} points: each must be odd and from 3 to 129, with at most 1024 in all"
    )]
    PatchSize {
        /// Points in a row.
        width: i32,
        /// Rows.
        height: i32,
    },
    /// A stated limit is exceeded.
    #[error("it exceeds the limit of {limit} {what}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
}

impl Damage {
    pub(crate) fn check_limit(count: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if count > limit {
            Err(Self::Limit { what, limit })
        } else {
            Ok(())
        }
    }

    pub(crate) fn in_lump(self, lump: Lump) -> MapError {
        MapError::Damaged {
            lump,
            record: None,
            cause: self,
        }
    }

    pub(crate) fn in_record(self, lump: Lump, record: usize) -> MapError {
        MapError::Damaged {
            lump,
            record: Some(record),
            cause: self,
        }
    }
}

/// A request at which the engines end the game with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    /// The number is not that of an entity slot.
    #[error("entity number {} is not from 0 to 1023", .0.0)]
    NoSuchEntity(EntityId),
    /// An entity uses an inline model that the map lacks.
    #[error("the map has no inline model {}", .0.0)]
    NoSuchModel(ModelIndex),
    /// The map has fewer areas.
    #[error("the map has no area {}", .0.0)]
    NoSuchArea(Area),
    /// A query reached an entity that is flagged as a capsule.
    #[error("entity {} is flagged as a capsule, which the engines cannot collide with", .0.0)]
    CapsuleEntity(EntityId),
    /// A portal was closed more often than it was opened.
    #[error("the portal between areas {} and {} is closed more often than opened", .0.0, .1.0)]
    PortalNotOpen(Area, Area),
}
