//! Fuel, timeouts and interruption stop every kind of endless work.

use crate::support::{assemble, configs, instance, into_fault, lazy};
use qvm_runtime::{Backend, FaultKind, InstanceError};
use std::time::Duration;

/// With and without traps (ec-/Quake3e 370), by a computed jump, and by recursion alone.
const ENDLESS: [&str; 5] = [
    "ENTER 8 | a: CONST a | JUMP",
    "ENTER 8 | a: CONST trap(2) | CALL | PUSH | EQ a | PUSH | LEAVE 8",
    "ENTER 8 | a: CONST a | UNDEF | JUMP",
    "ENTER 8 | a: CONST 0 | CONST 64 | BLOCK_COPY 4096 | CONST a | JUMP",
    "f: ENTER 12 | LOCAL 20 | LOAD4 | CONST 99 | EQ done | LOCAL 20 | LOAD4 | CONST 1 | ADD | ARG 8
     CONST f | CALL | CONST f | CALL | ADD | LEAVE 12 | done: PUSH | LEAVE 12",
];

#[test]
fn fuel_runs_out_at_the_same_instruction() {
    for source in ENDLESS {
        let stop = |config: qvm_runtime::Config| {
            let mut instance = instance(&assemble(source), &config.fuel(true));
            instance.set_fuel(1000).unwrap();
            let fault = into_fault(instance.call(0, &[]).unwrap_err());
            assert_eq!(
                (fault.kind(), instance.fuel()),
                (&FaultKind::OutOfFuel, Some(0))
            );
            fault
        };
        let faults = Vec::from_iter(configs().map(stop));
        assert!(
            faults[0].instruction().is_some() && faults.iter().all(|fault| *fault == faults[0])
        );
    }
}

#[test]
fn fuel_is_charged_for_entries_backward_branches_and_bulk() {
    // One entry, three calls, two branches back, and 200 bytes.
    let source = "ENTER 12 | LOCAL 8 | PUSH | STORE4 | a: LOCAL 8 | LOCAL 8 | LOAD4 | CONST f | CALL | ADD | STORE4
        LOCAL 8 | LOAD4 | CONST 3 | LTI a | CONST 0 | CONST 512 | BLOCK_COPY 200 | PUSH | LEAVE 12
        f: ENTER 8 | CONST 1 | LEAVE 8";
    for config in configs() {
        let mut instance = instance(&assemble(source), &config.fuel(true));
        instance.set_fuel(100).unwrap();
        instance.call(0, &[]).unwrap();
        assert_eq!(instance.fuel(), Some(100 - 1 - 3 - 2 - 3));
    }
}

#[test]
fn a_timeout_stops_a_call_and_leaves_the_instance_usable() {
    for source in ENDLESS {
        for config in configs() {
            let mut instance = instance(&assemble(source), &config.interruptible(true));
            instance
                .set_timeout(Some(Duration::from_millis(10)))
                .unwrap();
            let fault = into_fault(instance.call(0, &[]).unwrap_err());
            assert_eq!(fault.kind(), &FaultKind::Interrupted);
            assert!(fault.instruction().is_some());
            if source == ENDLESS[4] {
                instance.set_timeout(None).unwrap();
                assert_eq!(instance.call(97, &[]).unwrap(), 0);
            }
        }
    }
}

#[test]
fn another_thread_can_interrupt() {
    for config in configs() {
        let mut instance = instance(&assemble(ENDLESS[0]), &config.interruptible(true));
        let handle = instance.interrupt_handle().unwrap();
        let runner = std::thread::spawn(move || into_fault(instance.call(0, &[]).unwrap_err()));
        handle.interrupt();
        assert_eq!(runner.join().unwrap().kind(), &FaultKind::Interrupted);
        // The instance is gone, and the handle is harmless.
        handle.interrupt();
    }
}

#[test]
fn a_limit_that_would_not_work_is_refused() {
    let mut instance = instance(&assemble(ENDLESS[0]), &lazy(Backend::Jit));
    assert!(matches!(
        instance.set_fuel(1),
        Err(InstanceError::NotMetered)
    ));
    assert!(matches!(
        instance.set_timeout(Some(Duration::ZERO)),
        Err(InstanceError::NotInterruptible)
    ));
}
