//! The print trap.

use crate::services::{Console, Served};
use bstr::BStr;
use qvm_core::CallError;
use std::{fmt, io};
use sync_wrapper::SyncWrapper;

type Print = Box<dyn FnMut(&[u8]) -> io::Result<()> + Send>;

/// A function as a [`Console`]. It is `Sync`, whether or not the function is.
pub struct ConsoleSink(SyncWrapper<Print>);

impl ConsoleSink {
    /// `print` gets the text as it is, which may hold any bytes. Its error ends the module's call.
    pub fn new(print: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static) -> Self {
        Self(SyncWrapper::new(Box::new(print)))
    }
}

impl Console for ConsoleSink {
    fn print(&mut self, text: &BStr) -> Served {
        self.0.get_mut()(text).map_err(CallError::host)
    }
}

impl fmt::Debug for ConsoleSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ConsoleSink")
    }
}
