//! A service's way back into the module.

use crate::{Caller, exports::ExportCall};
use qvm_core::{Address, CallError, Memory};

/// A module together with its service `T`. Methods that may call the module again get this in
/// place of `&mut self`, as the traps of that call need the service too.
pub trait Guest<T: ?Sized> {
    /// The service.
    fn service(&mut self) -> &mut T;

    /// Guest memory.
    fn memory(&self) -> Memory<'_>;

    /// Copies bytes into guest memory, or faults and writes nothing. A guest that a test has made
    /// up need not support this.
    fn write(&mut self, _address: Address, _bytes: &[u8]) -> Result<(), CallError> {
        Err(CallError::host("this guest's memory cannot be written"))
    }

    /// Calls `vmMain`.
    fn call(&mut self, call: ExportCall) -> Result<i32, CallError>;
}

/// A trap's caller, and the function that finds a service in its state.
pub(crate) struct Reentry<'a, 'c, S, F>(pub &'a mut Caller<'c, S>, pub F);

impl<S, T: ?Sized, F: Fn(&mut S) -> &mut T> Guest<T> for Reentry<'_, '_, S, F> {
    fn service(&mut self) -> &mut T {
        self.1(self.0.state)
    }

    fn memory(&self) -> Memory<'_> {
        self.0.memory()
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), CallError> {
        Ok(self.0.memory_mut().write(address, bytes)?)
    }

    fn call(&mut self, call: ExportCall) -> Result<i32, CallError> {
        self.0.call(call.command(), call.arguments())
    }
}
