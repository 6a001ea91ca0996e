//! An instance between its calls, as a service's guest.

use crate::Instance;
use qvm_core::{Address, CallError, Memory};
use qvm_syscalls::{Catalog, Guest, exports::ExportCall};

struct Idle<'i, S> {
    instance: &'i mut Instance<S>,
    catalog: Catalog,
}

impl<S> Instance<S> {
    /// The instance as a trap's service gets it, so that the code which drops a client or runs a
    /// command serves between calls too. Commands have the numbers of the `catalog`'s dialect. One
    /// that the dialect lacks is not given, and returns 0.
    #[inline]
    pub fn as_guest(&mut self, catalog: Catalog) -> impl Guest<S> {
        Idle {
            instance: self,
            catalog,
        }
    }
}

impl<S> Guest<S> for Idle<'_, S> {
    fn service(&mut self) -> &mut S {
        self.instance.state_mut()
    }

    fn memory(&self) -> Memory<'_> {
        self.instance.memory()
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), CallError> {
        Ok(self.instance.memory_mut().write(address, bytes)?)
    }

    #[inline]
    fn call(&mut self, call: ExportCall) -> Result<i32, CallError> {
        let Some(call) = self.catalog.call(call) else {
            return Ok(0);
        };
        self.instance.call(call.command(), call.arguments())
    }
}
