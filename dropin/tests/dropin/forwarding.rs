use crate::guest::{module, trap};
use crate::mock::{self, Words, call, error, start, text, write};

/// Runs code with direct traps, and then in lockstep, which fails if the drop-in misses a write of
/// the engine's. Both must end alike.
fn run(code: &str, handler: impl Fn(Words) -> isize + Copy + 'static) -> isize {
    let run_with = |setting| {
        start(Some(module(&[(2, code), (9, code)])), &[setting], handler);
        let result = call(9);
        (
            result,
            mock::ENGINE.with_borrow(|engine| engine.errors.clone()),
        )
    };
    let direct = run_with(("qvm_compilation", "lazy"));
    let in_lockstep = run_with(("qvm_backend", "lockstep"));
    assert_eq!(direct, in_lockstep);
    in_lockstep.0
}

fn assert_no_error() {
    mock::ENGINE.with_borrow(|engine| assert_eq!(engine.errors, [""; 0]));
}

#[test]
fn pointers_are_translated_and_null_only_where_allowed() {
    let code = trap(24, &["buffer", "0", "0", "hello", "0", "-1", "-5"]);
    let result = run(&format!("{code}POP\nCONST buffer\nLOAD4"), |words| {
        write(words[1], &77i32.to_le_bytes());
        assert!(words[2] != 0 && words[3] == 0 && text(words[4]) == "hello");
        assert_eq!(words[6..], [1023, -5]);
        0
    });
    assert_eq!(result, 77);
    assert_eq!(
        run(&trap(206, &["0"]), |words| 5 + text(words[1]).len()
            as isize),
        5
    );
    assert_no_error();
}

#[test]
fn bad_calls_fault_and_never_reach_the_engine() {
    for (number, arguments, cause) in [
        (
            9,
            &["0", "buffer", "99999999"][..],
            "does not fit in guest memory",
        ),
        (9, &["0", "buffer", "-1"], "does not fit in guest memory"),
        (30, &["-8"], "does not fit in guest memory"),
        (999, &[], "unbound trap 999"),
        (600, &["hello", "buffer"], "urt dialect"),
        (700, &["buffer", "8", "hello"], "extension of Quake3e"),
        (406, &["8"], "8 is not a client"),
        (524, &["1", "hello", "-1"], "-1 is not a client"),
        (10, &["hello", "0", "1"], "needs no handle"),
        (10, &["hello", "buffer", "4"], "4 is not a mode"),
        (14, &["3", "hello"], "3 is not a time"),
        (
            15,
            &["buffer", "1025", "516", "buffer", "468"],
            "at most 1024 entities",
        ),
        (15, &["buffer", "1", "4", "buffer", "468"], "a stride of 4"),
        (
            15,
            &["buffer", "1", "5160", "buffer", "468"],
            "does not fit in guest memory",
        ),
        (202, &["maxclients", "one"], "must be at least 8"),
    ] {
        run(&trap(number, arguments), |_| unreachable!());
        assert!(error().contains(cause), "{}", error());
    }
}

#[test]
fn calls_that_careful_engines_ignore_are_answered_without_the_engine() {
    for (number, arguments, result) in [
        (11, &["buffer", "-1", "0"][..], 0),
        (12, &["buffer", "4", "70"], 0),
        (45, &["-3", "0", "0"], -1),
        (39, &["0", "129", "buffer"], 0),
        (40, &["9"], 0),
        (207, &["1024", "0"], 0),
        (209, &["8", "0"], -1),
        (211, &["-1", "buffer"], 0),
    ] {
        assert_eq!(run(&trap(number, arguments), |_| unreachable!()), result);
        assert_no_error();
    }
}

#[test]
fn a_chat_that_would_overrun_the_engine_is_dropped() {
    for (length, result) in [("127", 1), ("128", 0)] {
        let fill = trap(100, &["buffer", "65", length]);
        let chat = trap(
            513,
            &[
                "1", "hello", "0", "buffer", "buffer", "0", "0", "0", "0", "0", "0",
            ],
        );
        assert_eq!(run(&format!("{fill}POP\n{chat}"), |_| 1), result);
    }
}

#[test]
fn the_engine_cannot_overrun_a_buffer_that_has_no_size() {
    for (code, position, kept) in [
        (trap(521, &["buffer", "0"]), 1, 255),
        (trap(581, &["1", "buffer", "zero"]), 2, 127),
        (trap(511, &["1", "buffer"]), 2, 268),
        (trap(9, &["0", "buffer", "0"]), 2, 0),
    ] {
        run(&format!("{code}POP\nCONST buffer"), move |words| {
            write(words[position], &[b'x'; 2000]);
            0
        });
        assert_eq!(text(call(2)), "x".repeat(kept));
        assert_no_error();
    }
}

#[test]
fn a_refused_client_gets_a_host_string() {
    run("CONST hello", |_| 0);
    assert_eq!(text(call(2)), "hello");
    run("CONST 0", |_| 0);
    assert_eq!(call(2), 0);
}

#[test]
fn a_command_gets_only_its_own_arguments() {
    start(
        Some(module(&[(8, "LOCAL 84\nLOAD4\nLOCAL 88\nLOAD4\nADD")])),
        &[],
        |_| 0,
    );
    assert_eq!(qvm_dropin::vm_main(8, 50, 0x1234, 0), 50);
}
