//! Passes on what the game prints, and notes the kills in it.

use bstr::{BStr, ByteSlice};
use qvm_runtime::CallError;
use qvm_syscalls::abi::ClientNumber;
use qvm_syscalls::services::{self, Served};
use std::io;

/// More kills than this between two frames are not a game's.
const MAX_OBITUARIES: usize = 1024;

pub(crate) type Sink = Box<dyn FnMut(&[u8]) -> io::Result<()> + Send>;

/// A death. Games number their events differently, but all log `Kill: KILLER VICTIM CAUSE:`,
/// or the same with `Die:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Obituary {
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

pub(crate) struct Console {
    sink: Sink,
    pub obituaries: Vec<Obituary>,
}

impl Console {
    pub fn new(sink: Sink) -> Self {
        Self {
            sink,
            obituaries: Vec::new(),
        }
    }
}

impl services::Console for Console {
    fn print(&mut self, text: &BStr) -> Served {
        if self.obituaries.len() < MAX_OBITUARIES {
            self.obituaries.extend(Obituary::parse(text));
        }
        (self.sink)(text).map_err(CallError::host)
    }
}
