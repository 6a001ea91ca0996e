//! What a table of cvars refuses.

/// A cvar that is past a limit. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name or a value is too long.
    #[error("the {part} of a cvar has {length} bytes; the limit is {limit}")]
    TooLong {
        /// `name` or `value`.
        part: &'static str,
        /// Its bytes.
        length: usize,
        /// The most that it may have.
        limit: usize,
    },
    /// The table is full.
    #[error("over the limit of {0} cvars")]
    TooMany(usize),
}
