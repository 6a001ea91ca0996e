//! The recording of a crash has the crash, though the engine's shutdown call follows it.

use crate::guest::{DIVIDE_BY_ZERO, module, trap};
use crate::mock::{ENGINE, call, start};
use qvm_runtime::{Config, RecordedFault, Replay};

const SHUTDOWN: i32 = 1;
const THINK: i32 = 7;
const FRAME: i32 = 8;

/// Records a level whose second call runs `frame`. In any trap of that, the engine gives `nested`.
fn recorded_fault(frame: &str, nested: i32, timeout: &str) -> RecordedFault {
    let game = module(&[(FRAME, frame), (THINK, DIVIDE_BY_ZERO)]);
    let cvars = [("qvm_record", "tape"), ("qvm_timeout", timeout)];
    start(Some(game), &cvars, move |_| call(nested));
    call(0);
    call(FRAME);
    let recording = ENGINE.with_borrow(|engine| engine.recording.clone());
    let replay = Replay::open(&recording[..], &Config::new()).unwrap();
    let report = replay.run().unwrap();
    assert!(!report.cut_short);
    let [fault] = report.faults.try_into().unwrap();
    fault
}

#[test]
fn each_way_to_end_a_level_is_a_fault_of_its_recording() {
    let any_trap = trap(211, &["0", "buffer"]);
    let spin = "again: CONST again\nJUMP\nCONST 0";
    for (frame, nested, timeout, cause, frames) in [
        (DIVIDE_BY_ZERO, THINK, "0", "division by zero", 1),
        (&any_trap, THINK, "0", "division by zero", 2),
        (&any_trap, SHUTDOWN, "0", "the engine ended the game", 1),
        (&trap(1, &["hello"]), THINK, "0", "hello", 1),
        (spin, THINK, "0.2", "interrupted", 1),
    ] {
        let RecordedFault { call, fault, .. } = recorded_fault(frame, nested, timeout);
        assert!(fault.to_string().contains(cause), "{fault}");
        assert_eq!((call, fault.backtrace().frames().len()), (2, frames));
    }
}
