//! Where a module's code is kept between runs.

use std::io;

/// A place for the code of one program, under one [fingerprint](super::Code::fingerprint).
///
/// What it gives back is run as it is. So it must give back only what it was given, whole.
pub trait Shelf: Send + Sync {
    /// What was last put there, if anything.
    fn take(&self) -> Option<Vec<u8>>;

    /// Replaces what is there. The bytes have the code of this many functions.
    fn put(&self, bytes: &[u8], functions: u32) -> io::Result<()>;
}
