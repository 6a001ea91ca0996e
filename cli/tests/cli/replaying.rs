//! A recording of a crash replays as a crash, whatever calls follow it.

use crate::harness::{Folder, assert_holds, module};
use qvm_runtime::{CallError, Caller, Config, FaultKind, Instance, Module, TrapNumber, TrapTable};
use serde_json::{Value, json};
use std::fs::File;

const SHUTDOWN: i32 = 1;
const DIVIDE: i32 = 2;
const ABORT: i32 = 3;
const PASS_ON: i32 = 4;
const SWALLOW: i32 = 5;
const ENGINE_ERROR: i32 = 6;
const INTERRUPTED: i32 = 7;

/// `DIVIDE` faults at instruction 19. Any other command is passed to trap 0, at instruction 12.
const GAME: &str =
    "ENTER 12 | LOCAL 20 | LOAD4 | CONST 2 | NE other | CONST divide | CALL | LEAVE 12
    other: LOCAL 20 | LOAD4 | ARG 8 | CONST trap(0) | CALL | LEAVE 12
    divide: ENTER 8 | IGNORE | IGNORE | CONST 1 | CONST 0 | DIVI | LEAVE 8";

/// Does what an engine may do in a trap.
fn serve(caller: &mut Caller<()>, command: i32) -> Result<i32, CallError> {
    match command {
        ABORT => Err(FaultKind::Aborted("gave up".into()).into()),
        PASS_ON => caller.call(DIVIDE, &[]),
        SWALLOW => Ok(caller.call(DIVIDE, &[]).unwrap_or(0)),
        ENGINE_ERROR => {
            caller.call(SHUTDOWN, &[])?;
            Err(CallError::host("the engine ended the game"))
        }
        _ => Ok(0),
    }
}

/// A folder with `m.rec`, in which these commands come between a start and a shutdown.
fn recorded(commands: &[i32]) -> Folder {
    let mut table = TrapTable::new();
    table.bind(TrapNumber(0), "serve", serve);
    let config = Config::new().canonical_nans(true).interruptible(true);
    let module = Module::with_config(&module(GAME), &config).unwrap();
    let mut instance = Instance::new(&module, &table, ()).unwrap();
    let folder = Folder::new();
    let file = File::create(folder.path().join("m.rec")).unwrap();
    instance.record(file).unwrap();
    instance.call(0, &[]).unwrap();
    for &command in commands {
        if command == INTERRUPTED {
            instance.interrupt_handle().unwrap().interrupt();
        }
        assert_eq!(instance.call(command, &[]).is_ok(), command == SWALLOW);
    }
    instance.call(SHUTDOWN, &[]).unwrap();
    instance.finish_recording().unwrap();
    folder
}

fn replayed(folder: &Folder, options: &str) -> Value {
    let output = folder.exits(1, &format!("replay m.rec --json {options}"));
    serde_json::from_str(&output.out).unwrap()
}

fn each(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}

#[test]
fn a_fault_before_the_shutdown_call_is_the_replays_error() {
    for (command, kind, cause, backtrace) in [
        (
            DIVIDE,
            "division_by_zero",
            "call 2: division",
            json!([19, 6]),
        ),
        (ABORT, "bad_trap_call", "gave up", json!([12])),
        (PASS_ON, "division_by_zero", "nested", json!([19, 6, 12])),
        (SWALLOW, "division_by_zero", "nested", json!([19, 6, 12])),
        (ENGINE_ERROR, "bad_trap_call", "engine ended", json!([12])),
        (
            INTERRUPTED,
            "interrupted",
            "call 2: interrupted",
            json!([0]),
        ),
    ] {
        let folder = recorded(&[command]);
        let message = folder.fails("replay m.rec");
        assert_holds(&message, cause);
        assert_holds(&message, "in vmMain+");
        for backend in [
            "--compilation eager",
            "--backend interp",
            "--backend reference",
        ] {
            let result = replayed(&folder, backend);
            assert_eq!(result["error"]["kind"], kind);
            assert_eq!(
                each(&result["error"]["backtrace"], "instruction"),
                backtrace
            );
            assert_eq!(each(&result["faults"], "call"), json!([2]));
        }
    }
}

#[test]
fn several_faults_are_given_in_order() {
    let folder = recorded(&[ABORT, INTERRUPTED, PASS_ON]);
    let faults = &replayed(&folder, "")["faults"];
    assert_eq!(each(faults, "call"), json!([2, 3, 4]));
    assert_eq!(each(faults, "command"), json!([ABORT, null, DIVIDE]));
    assert_eq!(each(faults, "nested"), json!([false, false, true]));
    assert_holds(folder.fails("replay m.rec"), "then in call 3: interrupted");

    let result = replayed(&recorded(&[DIVIDE; 150]), "");
    assert_eq!(result["fault_count"], 150);
    assert_eq!(result["faults"].as_array().unwrap().len(), 100);
    assert_eq!(recorded(&[]).json("replay m.rec")["faults"], json!([]));
}

#[test]
fn the_debugger_stops_at_each_kind_of_fault() {
    for (command, cause) in [
        (DIVIDE, "division by zero"),
        (ABORT, "gave up"),
        (PASS_ON, "division by zero"),
        (SWALLOW, "division by zero"),
        (ENGINE_ERROR, "engine ended"),
        (INTERRUPTED, "interrupted"),
    ] {
        let launch = json!({"program": "m.rec"});
        let messages = crate::debugging::transcript(&recorded(&[command]), "debug", launch);
        let stop = &messages.last().unwrap()["body"];
        assert_eq!(stop["reason"], "exception");
        assert_holds(stop["text"].as_str().unwrap(), cause);
    }
}
