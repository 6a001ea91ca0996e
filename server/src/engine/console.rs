//! Passes on what is printed.

use bstr::BStr;
use qvm_syscalls::bindings::ConsoleSink;
use qvm_syscalls::services::{self, Served};

const MAX_COPY_BYTES: usize = 32 << 10;

#[derive(Debug)]
pub(crate) struct Console {
    sink: ConsoleSink,
    /// The start of what has been printed, while someone wants that.
    pub copy: Option<Vec<u8>>,
}

impl Console {
    pub fn new(sink: ConsoleSink) -> Self {
        Self { sink, copy: None }
    }
}

impl services::Console for Console {
    fn print(&mut self, text: &BStr) -> Served {
        if let Some(copy) = &mut self.copy {
            copy.extend(text.iter().take(MAX_COPY_BYTES - copy.len()));
        }
        self.sink.print(text)
    }
}
