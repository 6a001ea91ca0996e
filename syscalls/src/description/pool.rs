//! Keeps what a description is made of for the life of the process, once each.
//!
//! A [`Trap`](crate::Trap) holds `'static` names and arguments, whether it was declared in Rust or
//! read from a file. Reading the same file again takes no more memory.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::{LazyLock, Mutex, PoisonError};

pub(super) struct Pool<T: ?Sized + 'static>(LazyLock<Mutex<HashSet<&'static T>>>);

impl<T: ?Sized + Hash + Eq> Pool<T> {
    pub const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    /// A lasting value that equals this one.
    pub fn keep(&self, value: &T) -> &'static T
    where
        for<'a> Box<T>: From<&'a T>,
    {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&found) = kept.get(value) {
            return found;
        }
        let lasting: &'static T = Box::leak(value.into());
        kept.insert(lasting);
        lasting
    }
}

/// A lasting copy of a name or a sentence.
pub(super) fn keep(text: &str) -> &'static str {
    static TEXTS: Pool<str> = Pool::new();
    TEXTS.keep(text)
}
