//! Calls from a host that has a floating-point mode of its own. The guest runs in the default
//! mode, and whatever it asks of the host runs in the host's.

use super::{Arguments, Host, Machine, Step, TrapCall};
use crate::sys::FloatMode;
use crate::{CallError, Fault, TrapNumber};
use std::ops::ControlFlow;

/// What [`Machine::call`] must do instead, unless the thread's [`FloatMode`] is the default.
#[cold]
pub fn call_in_default_mode(
    machine: &mut dyn Machine,
    host: &mut dyn Host,
    arguments: &Arguments,
) -> Result<i32, CallError> {
    let mode = FloatMode::DEFAULT.install();
    machine.call(&mut InOwnMode { host, mode }, arguments)
}

/// It has no table of traps, so that every one comes through it. Dropping it ends the default mode.
struct InOwnMode<'a> {
    host: &'a mut dyn Host,
    /// As the host last left it.
    mode: FloatMode,
}

impl InOwnMode<'_> {
    fn visit<T>(&mut self, work: impl FnOnce(&mut dyn Host) -> T) -> T {
        self.mode.install();
        let result = work(self.host);
        self.mode = FloatMode::DEFAULT.install();
        result
    }
}

impl Drop for InOwnMode<'_> {
    fn drop(&mut self) {
        self.mode.install();
    }
}

impl Host for InOwnMode<'_> {
    fn trap(&mut self, machine: &mut dyn Machine, call: TrapCall) -> Result<i32, CallError> {
        self.visit(|host| host.trap(machine, call))
    }

    fn arity(&self, number: TrapNumber) -> usize {
        self.host.arity(number)
    }

    fn builtin(
        &mut self,
        machine: &dyn Machine,
        number: TrapNumber,
        arguments: &[i32],
        result: Result<i32, &Fault>,
    ) {
        self.visit(|host| host.builtin(machine, number, arguments, result));
    }

    fn sample(&mut self, machine: &dyn Machine) {
        self.visit(|host| host.sample(machine));
    }

    fn step(&mut self, step: Step<'_>) -> ControlFlow<()> {
        self.visit(|host| host.step(step))
    }

    fn step_failed(&mut self, step: Step<'_>, error: &CallError) {
        self.visit(|host| host.step_failed(step, error));
    }
}
