//! The recording of a crash has the crash, though the engine's shutdown call follows it.

use crate::guest::{DIVIDE_BY_ZERO, module, trap};
use crate::mock::{ENGINE, call, printed, start};
use qvm_runtime::{Config, RecordedFault, Replay, ReplayReport};

const SHUTDOWN: i32 = 1;
const THINK: i32 = 7;
const FRAME: i32 = 8;
const CONSOLE: i32 = 9;

/// Records a level whose second call runs `frame`. In any trap of that, the engine gives `nested`.
fn recorded_fault(setting: &str, frame: &str, nested: i32, timeout: &str) -> RecordedFault {
    let game = module(&[(FRAME, frame), (THINK, DIVIDE_BY_ZERO)]);
    let cvars = [(setting, "tape"), ("qvm_timeout", timeout)];
    start(Some(game), &cvars, move |_| call(nested));
    call(0);
    call(FRAME);
    let [fault] = replayed().faults.try_into().unwrap();
    fault
}

fn replayed() -> ReplayReport {
    let recording = ENGINE.with_borrow(|engine| engine.recording.clone());
    let replay = Replay::open(&recording[..], &Config::new()).unwrap();
    let report = replay.run().unwrap();
    assert!(!report.cut_short);
    report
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
        for setting in ["qvm_record", "qvm_flightRecorder"] {
            let RecordedFault { call, fault, .. } = recorded_fault(setting, frame, nested, timeout);
            assert!(fault.to_string().contains(cause), "{setting}: {fault}");
            assert_eq!((call, fault.backtrace().frames().len()), (2, frames));
        }
    }
}

#[test]
fn the_flight_recorder_writes_only_when_it_is_asked_to() {
    let game = || Some(module(&[(FRAME, "CONST 5")]));
    start(game(), &[("qvm_flightRecorder", "tape")], |_| 0);
    for _ in 0..3 {
        call(FRAME);
    }
    assert!(printed().contains("qvm_timeout 30"));
    assert!(ENGINE.with_borrow(|engine| engine.recording.is_empty()));
    ENGINE.with_borrow_mut(|engine| engine.command = "qvm Save");
    assert_eq!(call(CONSOLE), 1);
    assert!(printed().contains("the last minutes are in tape-1.rec"));
    assert_eq!(replayed().calls, 3);
    assert_eq!(call(FRAME), 5);

    start(game(), &[], |_| 0);
    ENGINE.with_borrow_mut(|engine| engine.command = "qvm save");
    assert_eq!(call(CONSOLE), 1);
    assert!(printed().contains("nothing to save: put +set qvm_flightRecorder"));
}
