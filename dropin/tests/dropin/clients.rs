//! The drop-in as cgame and as ui, in the mock engine.

use crate::guest::{DIVIDE_BY_ZERO, module, trap};
use crate::mock::{self, Words, call, error, printed, start_as, write};
use qvm_runtime::traps::ModuleKind::{self, Cgame, Ui};
use std::{cell::RefCell, rc::Rc};

/// A command that both kinds have, with a result.
const COMMAND: i32 = 4;

/// Runs the calls in lockstep, and gives those that reached the engine.
fn forwarded(kind: ModuleKind, calls: &[(u32, &[&str])]) -> Vec<Words> {
    let calls = calls.iter().map(|(number, words)| trap(*number, words));
    let code = Vec::from_iter(calls).join("POP\n");
    let heard = Rc::new(RefCell::new(Vec::new()));
    let log = heard.clone();
    let cvars = [("qvm_backend", "lockstep"), ("qvm_dialect", "urt")];
    start_as(
        kind,
        Some(module(&[(COMMAND, &code)])),
        &cvars,
        move |words| {
            log.borrow_mut().push(words);
            0
        },
    );
    call(COMMAND);
    heard.take()
}

fn numbers(calls: &[Words]) -> Vec<isize> {
    calls.iter().map(|words| words[0]).collect()
}

#[test]
fn each_kind_loads_its_own_module_and_uses_its_own_numbers() {
    // One library serves one kind, and so does each thread here.
    for (kind, display_config) in [(Cgame, 49), (Ui, 43)] {
        let test = move || {
            let code = format!(
                "{}POP\nCONST buffer\nLOAD4",
                trap(display_config, &["buffer"])
            );
            start_as(kind, Some(module(&[(COMMAND, &code)])), &[], |words| {
                write(words[1], &(words[0] as i32).to_le_bytes());
                0
            });
            assert_eq!(call(COMMAND), display_config as isize);
            assert!(printed().starts_with(&format!("qvm: vm/{kind}.qvm ")));
        };
        std::thread::spawn(test).join().unwrap();
    }
}

#[test]
fn a_ui_that_faults_is_still_shut_down_by_its_own_command() {
    let goodbye = trap(1, &["bye"]);
    let ui = module(&[(COMMAND, DIVIDE_BY_ZERO), (2, &goodbye)]);
    start_as(Ui, Some(ui), &[], |_| 0);
    call(COMMAND);
    assert!(error().starts_with("qvm: division by zero"));
    assert!(printed().ends_with("bye\n"));
}

#[test]
fn one_library_refuses_to_be_a_second_kind() {
    start_as(Ui, Some(module(&[])), &[], |_| 0);
    call(COMMAND);
    start_as(Cgame, Some(module(&[])), &[], |_| 0);
    call(COMMAND);
    assert!(error().contains("for ui and cgame are links to one file"));
}

#[test]
fn a_buffer_that_does_not_fit_is_a_fault() {
    assert!(forwarded(Cgame, &[(52, &["1", "-8"])]).is_empty());
    assert!(error().contains("does not fit in guest memory"));
}

#[test]
fn sounds_of_no_entity_are_dropped() {
    for number in [31, 32, 33, 80, 81] {
        let with = |entity| [entity, "buffer", "buffer", "0"];
        let calls = [with("-1"), with("1024"), with("1023")];
        let heard = forwarded(Cgame, &calls.each_ref().map(|words| (number, &words[..])));
        assert_eq!(Vec::from_iter(heard.iter().map(|words| words[1])), [1023]);
    }
    mock::ENGINE.with_borrow(|engine| assert!(engine.errors.is_empty()));
}

#[test]
fn the_renderer_is_not_asked_about_a_world_before_it_has_one() {
    let light = (73, &["buffer"; 4][..]);
    let visible = (88, &["buffer"; 2][..]);
    let marks = (
        27,
        &["4", "buffer", "buffer", "9", "buffer", "1", "buffer"][..],
    );
    let no_room = (
        27,
        &["4", "buffer", "buffer", "9", "buffer", "0", "buffer"][..],
    );
    let load = (36, &["hello"][..]);
    let calls = [light, visible, marks, load, light, visible, marks, no_room];
    assert_eq!(numbers(&forwarded(Cgame, &calls)), [36, 73, 88, 27]);
}

#[test]
fn a_frame_before_a_models_first_is_its_first() {
    let tag = ["buffer", "1", "-9", "7", "0", "hello"];
    assert_eq!(forwarded(Cgame, &[(48, &tag)])[0][2..5], [1, 0, 7]);
}

#[test]
fn the_engine_is_never_given_a_list_of_arguments_to_format() {
    let format = ["buffer", "buffer", "hello", "buffer"];
    assert!(forwarded(Ui, &[(89, &format)]).is_empty());
    assert!(error().contains("host pointers"));
}
