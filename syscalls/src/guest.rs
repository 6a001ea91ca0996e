//! A service's way back into the module.

use crate::{Caller, Catalog, exports::ExportCall};
use qvm_core::{Address, CallError, Memory};

/// A module together with its service `T`. Methods that may call the module again get this in
/// place of `&mut self`, as the traps of that call need the service too.
pub trait Guest<T: ?Sized> {
    /// The service.
    fn service(&mut self) -> &mut T;

    /// Guest memory.
    fn memory(&self) -> Memory<'_>;

    /// Copies bytes into guest memory, or faults and writes nothing.
    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), CallError>;

    /// Calls `vmMain`, with the number that the module's dialect has for the command.
    fn call(&mut self, call: ExportCall) -> Result<i32, CallError>;
}

/// The [`Guest`] of a trap.
pub(crate) struct Reentry<'a, 'c, S, F> {
    caller: &'a mut Caller<'c, S>,
    /// Finds the service in the caller's state.
    service: &'a F,
    catalog: Catalog,
}

impl<'a, 'c, S, F> Reentry<'a, 'c, S, F> {
    #[inline(always)]
    pub fn new(caller: &'a mut Caller<'c, S>, service: &'a F, catalog: Catalog) -> Self {
        Self {
            caller,
            service,
            catalog,
        }
    }
}

impl<S, T: ?Sized, F: Fn(&mut S) -> &mut T> Guest<T> for Reentry<'_, '_, S, F> {
    fn service(&mut self) -> &mut T {
        (self.service)(self.caller.state)
    }

    fn memory(&self) -> Memory<'_> {
        self.caller.memory()
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), CallError> {
        Ok(self.caller.memory_mut().write(address, bytes)?)
    }

    fn call(&mut self, call: ExportCall) -> Result<i32, CallError> {
        let Some(call) = self.catalog.call(call) else {
            return Err(lacks_command(self.catalog, call));
        };
        self.caller.call(call.command(), call.arguments())
    }
}

#[cold]
fn lacks_command(catalog: Catalog, call: ExportCall) -> CallError {
    let (dialect, module, command) = (catalog.description(), catalog.module(), call.command());
    CallError::host(format!(
        "in {dialect}, {module} lacks the standard command {command}"
    ))
}
