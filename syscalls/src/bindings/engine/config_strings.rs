//! The strings that a server keeps the same on all its clients.

use crate::Description;
use crate::abi::GameState;
use crate::services::{Served, refused};
use bstr::BStr;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a whole gamestate can hold.
const MAX_BYTES: usize = 16000;

/// A level's config strings. Clones share them until one changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigStrings {
    /// Those that are not empty.
    values: Arc<BTreeMap<usize, Arc<[u8]>>>,
    count: usize,
}

impl ConfigStrings {
    /// As many empty strings as the dialect's gamestate has room for.
    pub fn new(dialect: Description) -> Self {
        let offsets = dialect.layout_of::<GameState>().field("stringOffsets");
        Self {
            values: Arc::default(),
            count: offsets.map_or(0, |offsets| offsets.count()),
        }
    }

    /// How many there are, with the empty ones.
    pub fn count(&self) -> usize {
        self.count
    }

    /// One string. Those past the last are empty.
    pub fn get(&self, index: usize) -> &BStr {
        self.values.get(&index).map(BStr::new).unwrap_or_default()
    }

    /// Those that are not empty, in order, with their numbers.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &BStr)> {
        let values = self.values.iter();
        values.map(|(index, value)| (*index, BStr::new(value)))
    }

    /// The numbers of those that differ from an earlier clone's.
    pub fn changes_since(&self, earlier: &Self) -> impl Iterator<Item = usize> {
        let is_shared = Arc::ptr_eq(&self.values, &earlier.values);
        let candidates = if is_shared { 0..0 } else { 0..self.count };
        candidates.filter(move |&index| self.get(index) != earlier.get(index))
    }

    /// Changes one, unless there is no such string or the value has over 16,000 bytes.
    pub fn set(&mut self, index: usize, value: Arc<[u8]>) -> Served {
        if index >= self.count {
            return Err(no_such_string(index));
        }
        if value.len() > MAX_BYTES {
            let length = value.len();
            return Err(refused(format!(
                "a config string has {length} bytes; the limit is {MAX_BYTES}"
            )));
        }
        let values = Arc::make_mut(&mut self.values);
        if value.is_empty() {
            values.remove(&index);
        } else {
            values.insert(index, value);
        }
        Ok(())
    }

    /// Empties them all.
    pub fn clear(&mut self) {
        self.values = Arc::default();
    }

    /// Packs them into the arrays of a zeroed `gameState_t`, and returns the bytes that they use.
    pub fn pack(&self, offsets: &mut [i32], data: &mut [u8]) -> Served<i32> {
        // Every empty string is the NUL at offset 0.
        let mut used = 1;
        let limit = data.len();
        for (index, value) in self.iter() {
            let Some(offset) = offsets.get_mut(index) else {
                break;
            };
            let end = used + value.len();
            if end >= limit {
                return Err(refused(format!(
                    "the config strings are over {limit} bytes in all"
                )));
            }
            data[used..end].copy_from_slice(value);
            *offset = used as i32;
            used = end + 1;
        }
        Ok(used as i32)
    }

    /// A number from a module, if there is such a string.
    pub(super) fn index(&self, number: i32) -> Served<usize> {
        let index = usize::try_from(number).ok();
        let found = index.filter(|&index| index < self.count);
        found.ok_or_else(|| no_such_string(number))
    }
}

fn no_such_string(number: impl std::fmt::Display) -> qvm_core::CallError {
    refused(format!("there is no config string {number}"))
}
