//! Code that was compiled for one behaviour, and then meets another.

#![cfg(feature = "jit")]

use crate::support::{assemble, instance, into_fault, lazy, trace, traps};
use qvm_runtime::{Backend, Config, FrameModel, Instance, InstructionIndex, Limits, Listing};

/// Memory is this large in all these programs.
const MEMORY: i32 = 0x2_0000;
const ROOM: &str = ".bss|.zero 70000";

/// An instance of a module that has been compiled from a profile of these commands.
fn profiled(file: &[u8], config: &Config, commands: &[i32]) -> Instance<Vec<u8>> {
    let mut first = instance(file, config);
    for &command in commands {
        first.call(command, &[]).unwrap();
    }
    let module = first.module();
    if module.backend() == Backend::Jit {
        module.compile_all().unwrap();
    }
    // The first would go on interpreting for a while.
    Instance::new(module, &traps(), Vec::new()).unwrap()
}

/// Compiles a program from a profile of `usual` commands, and then gives it `others`. Results,
/// faults, fuel and memory must be the reference machine's.
#[track_caller]
fn surprise(source: &str, usual: &[i32], others: &[i32]) {
    let file = assemble(&format!("{source}|{ROOM}"));
    for &model in FrameModel::ALL {
        for fuel in [false, true] {
            let outcomes = |config: Config| {
                let mut instance = profiled(&file, &config.frame_model(model).fuel(fuel), usual);
                let mut outcomes = Vec::new();
                for &command in others.iter().chain(usual) {
                    let result = instance.call(command, &[]).map_err(into_fault);
                    outcomes.push((result, instance.fuel(), instance.memory_hash()));
                }
                outcomes
            };
            assert_eq!(
                outcomes(tiered()),
                outcomes(lazy(Backend::Reference)),
                "{model}"
            );
        }
    }
}

fn tiered() -> Config {
    Config::new().verify_code(true)
}

/// Each address near either end of memory, which takes in the outermost frames.
fn edges() -> Vec<i32> {
    Vec::from_iter((-24..24).chain(MEMORY - 140..MEMORY + 8))
}

#[test]
fn a_pointer_leaves_the_globals() {
    let source = "ENTER 20|CONST 4|LOCAL 8|STORE4|LOCAL 12|CONST 5|STORE4
        LOCAL 16|LOCAL 28|LOAD4|CONST 1|BXOR|STORE4
        LOCAL 16|LOAD4|CONST 8|ADD|CONST -1|STORE4|LOCAL 16|LOAD4|CONST 4|SUB|CONST 77|STORE1
        LOCAL 12|LOAD4|LEAVE 20";
    surprise(source, &[64], &edges());
}

#[test]
fn a_pointer_reads_a_sum_that_its_loop_had_not_stored() {
    let source = "ENTER 24|CONST 4|LOCAL 8|STORE4|LOCAL 12|CONST 0|STORE4|LOCAL 16|CONST 64|STORE4
        top: LOCAL 8|LOCAL 8|LOAD4|LOCAL 16|LOAD4|LOAD4|ADD|CONST 3|ADD|STORE4
        LOCAL 16|LOCAL 32|LOAD4|STORE4|LOCAL 12|LOCAL 12|LOAD4|CONST 1|ADD|STORE4
        LOCAL 12|LOAD4|CONST 6|LTI top|LOCAL 8|LOAD4|LEAVE 24";
    surprise(source, &[64], &edges());
}

#[test]
fn a_short_buffer_runs_past_the_end_of_memory() {
    const POINTER: &str = "LOCAL 28|LOAD4";
    for length in [1, 2, 3, 4, 8, 20] {
        for statement in [
            format!("{POINTER}|CONST 64|BLOCK_COPY {length}"),
            format!("CONST 64|{POINTER}|BLOCK_COPY {length}"),
            format!("LOCAL 8|{POINTER}|BLOCK_COPY {length}"),
            format!(
                "{POINTER}|ARG 8|CONST 1|ARG 12|CONST {length}|ARG 16|CONST trap(100)|CALL|POP"
            ),
        ] {
            let source = format!("ENTER 20|{statement}|PUSH|LEAVE 20");
            surprise(&source, &[128], &Vec::from_iter(MEMORY - 22..MEMORY + 2));
        }
    }
}

#[test]
fn an_index_leaves_its_array() {
    let source = "ENTER 32|LOCAL 28|CONST 5|STORE4|LOCAL 8|CONST 6|STORE4
        LOCAL 40|LOAD4|LOCAL 12|ADD|CONST 1|STORE2|LOCAL 28|LOAD4|LOCAL 8|LOAD4|MULI|LEAVE 32";
    surprise(source, &[0, 8], &Vec::from_iter(-8..24));
}

/// `vmMain(x)` adds 1000 to what two nested calls give, and the inner one divides by `x` if that is
/// even.
fn nested() -> String {
    let long = "CONST 64|CONST 64|LOAD4|CONST 1|ADD|STORE4|".repeat(20);
    format!(
        "ENTER 12|CONST 1000|LOCAL 20|LOAD4|ARG 8|CONST outer|CALL|ADD|LEAVE 12
        outer: ENTER 12|LOCAL 20|LOAD4|LOCAL 20|LOAD4|ARG 8|CONST inner|CALL|SUB|LEAVE 12
        inner: ENTER 8|LOCAL 16|LOAD4|CONST 1|BAND|CONST 0|EQ even|CONST 7|LEAVE 8
        even: {long}CONST 100|LOCAL 16|LOAD4|DIVI|LEAVE 8"
    )
}

#[test]
fn an_inlined_call_takes_a_way_that_was_left_out() {
    surprise(&nested(), &[1, 3], &[2, 0, 50]);
}

#[test]
fn a_fault_after_a_retreat_names_the_inlined_calls() {
    let mut instance = profiled(&assemble(&nested()), &tiered(), &[1]);
    let fault = into_fault(instance.call(0, &[]).unwrap_err());
    assert_eq!(trace(&fault), [151, 16, 6]);
}

#[test]
fn inlined_calls_still_count_towards_the_depth_after_a_retreat() {
    let source = nested().replace("even:", "even: CONST deeper|CALL|POP|");
    let file = assemble(&format!(
        "{source}|deeper: ENTER 8|CONST deeper|CALL|LEAVE 8"
    ));
    let mut limits = Limits::default();
    limits.call_depth = 12;
    let fault_under = |config: Config| {
        let mut instance = profiled(&file, &config.limits(limits).fuel(true), &[1]);
        let fault = into_fault(instance.call(0, &[]).unwrap_err());
        (fault, instance.fuel())
    };
    assert_eq!(fault_under(tiered()), fault_under(lazy(Backend::Reference)));
}

#[test]
fn a_call_through_a_pointer_goes_elsewhere() {
    let source = "ENTER 12|CONST 9|ARG 8|LOCAL 20|LOAD4|CALL|LEAVE 12
        ENTER 8|LOCAL 16|LOAD4|LEAVE 8|ENTER 8|LOCAL 16|LOAD4|NEGI|LEAVE 8";
    let [function, other_function, trap, unbound_trap] = [7, 11, -3, -50];
    let others = [function, other_function, trap, unbound_trap, function + 1];
    surprise(source, &[function; 5], &others);
    surprise(source, &[trap; 5], &others);
}

#[test]
fn code_that_keeps_retreating_is_compiled_again_without_its_guess() {
    let source = "ENTER 8|LOCAL 16|LOAD4|LOAD4|LOCAL 16|LOAD4|CONST 4|ADD|LOAD4|ADD|LEAVE 8";
    let mut instance = instance(&assemble(source), &lazy(Backend::Jit));
    let mut accesses_after = |calls, pointer| {
        for _ in 0..calls {
            assert_eq!(instance.call(pointer, &[]).unwrap(), 0);
        }
        let accesses = instance.module().accesses();
        [accesses.proved, accesses.masked]
    };
    const OUTSIDE_MEMORY: i32 = 0x4000_0040;
    assert_eq!(accesses_after(1000, 64), [2, 0]);
    assert_eq!(accesses_after(3, OUTSIDE_MEMORY), [2, 0]);
    assert_eq!(accesses_after(1000, OUTSIDE_MEMORY), [2, 2]);
}

/// A function that keeps `locals` of them live across `statements`.
fn among_locals(locals: i32, statements: &str) -> String {
    let frame = 8 + 4 * locals;
    let mut sum = String::from("PUSH");
    for offset in (8..frame).step_by(4) {
        sum += &format!("|LOCAL {offset}|LOAD4|ADD");
    }
    format!("ENTER {frame}|{statements}|{sum}|LEAVE {frame}|rare: {sum}|LEAVE {frame}")
}

#[test]
fn retreats_take_a_bounded_amount_of_code() {
    const REPEATS: usize = 4000;
    let left_out = "CONST 64|LOAD4|PUSH|NE rare|".repeat(REPEATS);
    let checked = "CONST 64|LOAD4|CONST 64|LOAD4|LOAD4|STORE4|".repeat(REPEATS);
    let switch = |at| {
        format!(
            "LOCAL 8|LOAD4|CONST 1|GTU case{at}|LOCAL 8|LOAD4|CONST 4|MULI|CONST table{at}|ADD|LOAD4|JUMP
            case{at}:|.data|table{at}: .word case{at}, case{at}|.code|"
        )
    };
    let switches = String::from_iter((0..REPEATS).map(switch));
    for (locals, statements) in [(250, left_out), (24, checked), (250, switches)] {
        let source = format!("{}|{ROOM}", among_locals(locals, &statements));
        let mut instance = instance(&assemble(&source), &Config::new());
        instance.call(0, &[]).unwrap();
        let listing = instance.module().listing(InstructionIndex(0), Listing::Ir);
        let saves = listing.unwrap().matches("save").count();
        assert!(saves < 10 * REPEATS, "{saves}");
    }
}
