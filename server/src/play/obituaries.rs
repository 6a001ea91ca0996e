//! Notes the kills in what a game prints.

use bstr::ByteSlice;
use qvm_syscalls::abi::ClientNumber;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// More kills than this between two frames are not a game's.
const MAX_OBITUARIES: usize = 1024;

/// A death. Games number their events differently, but all log `Kill: KILLER VICTIM CAUSE:`,
/// or the same with `Die:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Obituary {
    /// No client's number if the map did it.
    pub killer: ClientNumber,
    pub victim: ClientNumber,
}

impl Obituary {
    fn parse(line: &[u8]) -> Option<Self> {
        let timestamp = |c: char| c.is_ascii_digit() || " :.".contains(c);
        let entry = line.trim_start_with(timestamp);
        let details = entry
            .strip_prefix(b"Kill:")
            .or_else(|| entry.strip_prefix(b"Die:"))?;
        let mut fields = details.fields_with(|c| c == ' ');
        let mut number = || fields.next()?.to_str().ok()?.parse().ok().map(ClientNumber);
        Some(Self {
            killer: number()?,
            victim: number()?,
        })
    }
}

/// The deaths that have yet to be counted. The game's console holds a copy, to add to.
#[derive(Clone, Debug, Default)]
pub(super) struct Obituaries(Arc<Mutex<Vec<Obituary>>>);

impl Obituaries {
    pub fn note(&self, printed: &[u8]) {
        if let Some(obituary) = Obituary::parse(printed) {
            let mut list = self.list();
            list.push(obituary);
            list.truncate(MAX_OBITUARIES);
        }
    }

    pub fn take(&self) -> Vec<Obituary> {
        std::mem::take(&mut self.list())
    }

    fn list(&self) -> MutexGuard<'_, Vec<Obituary>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
