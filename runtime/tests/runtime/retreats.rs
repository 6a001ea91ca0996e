//! Code that was compiled for one behaviour, and then meets another.

#![cfg(feature = "jit")]

use crate::support::{assemble, instance, into_fault, lazy, trace, traps};
use qvm_runtime::{Backend, Config, FrameModel, Instance, InstructionIndex, Limits, Listing};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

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
/// faults, fuel and memory must be the reference machine's. Gives how often `others` retreated.
#[track_caller]
fn retreats_of(file: &[u8], config: &Config, usual: &[i32], others: &[i32]) -> u64 {
    let count = Arc::new(AtomicU64::new(0));
    let counted = config.clone().count_retreats(Arc::clone(&count));
    let mut compiled = profiled(file, &counted, usual);
    let mut reference = profiled(file, &config.clone().backend(Backend::Reference), usual);
    let mut compare = |commands: &[i32]| {
        for &command in commands {
            let [found, expected] = [&mut compiled, &mut reference].map(|instance| {
                let result = instance.call(command, &[]).map_err(into_fault);
                (result, instance.fuel(), instance.memory_hash())
            });
            assert_eq!(found, expected, "command {command} with {config:?}");
        }
    };
    compare(others);
    let retreats = count.load(Ordering::Relaxed);
    compare(usual);
    retreats
}

/// Each frame model, with and without fuel.
fn variants() -> impl Iterator<Item = Config> {
    let under = |&model| [false, true].map(|fuel| tiered().frame_model(model).fuel(fuel));
    FrameModel::ALL.iter().flat_map(under)
}

/// The `others` must make code that was compiled for the `usual` commands retreat, and no result
/// may show it.
#[track_caller]
fn surprise(source: &str, usual: &[i32], others: &[i32]) {
    let file = assemble(&format!("{source}|{ROOM}"));
    for config in variants() {
        let retreats = retreats_of(&file, &config, usual, others);
        assert!(retreats > 0, "nothing retreated with {config:?}");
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
fn a_call_through_a_pointer_goes_elsewhere_without_a_retreat() {
    let source = "ENTER 12|CONST 9|ARG 8|LOCAL 20|LOAD4|CALL|LEAVE 12
        ENTER 8|LOCAL 16|LOAD4|LEAVE 8|ENTER 8|LOCAL 16|LOAD4|NEGI|LEAVE 8";
    let [function, other_function, trap, unbound_trap] = [7, 11, -3, -50];
    let others = [function, other_function, trap, unbound_trap, function + 1];
    let file = assemble(&format!("{source}|{ROOM}"));
    for config in variants() {
        for usual in [function, trap] {
            assert_eq!(retreats_of(&file, &config, &[usual; 5], &others), 0);
        }
    }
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

/// A function whose IR may keep many variables for the interpreter at each of its statements.
struct Shape {
    locals: i32,
    /// Makes the statement with this number.
    statement: fn(usize) -> String,
}

impl Shape {
    /// The `save` operations in its IR, once it has run.
    fn saves(&self, repeats: usize) -> usize {
        let statements = String::from_iter((0..repeats).map(self.statement));
        let source = format!("{}|{ROOM}", among_locals(self.locals, &statements));
        // Only private locals are variables.
        let config = Config::new().frame_model(FrameModel::Private);
        let mut instance = instance(&assemble(&source), &config);
        instance.call(0, &[]).unwrap();
        let listing = instance.module().listing(InstructionIndex(0), Listing::Ir);
        let listing = listing.unwrap();
        assert!(listing.starts_with("b0:"), "it has no code: {listing}");
        let is_save = |line: &&str| line.trim_start().starts_with("save ");
        listing.lines().filter(is_save).count()
    }
}

fn switch(at: usize) -> String {
    format!(
        "LOCAL 8|LOAD4|CONST 1|GTU case{at}|LOCAL 8|LOAD4|CONST 4|MULI|CONST table{at}|ADD|LOAD4|JUMP
        case{at}:|.data|table{at}: .word case{at}, case{at}|.code|"
    )
}

#[test]
fn retreats_take_a_bounded_amount_of_code() {
    const FEW: usize = 8;
    /// The builder stops at this many, and compiles frugally.
    const MAX_SAVES: usize = 1 << 16;
    let left_out = Shape {
        locals: 250,
        statement: |at| {
            format!(
                "CONST {}|LOAD4|PUSH|EQ next{at}|CONST rare|JUMP|next{at}:|",
                4 * at
            )
        },
    };
    let checked = Shape {
        locals: 24,
        statement: |_| {
            "CONST 64|CONST 64|LOAD4|LOAD4|CONST 64|LOAD4|CONST 4|ADD|LOAD4|ADD|STORE4|".into()
        },
    };
    let switches = Shape {
        locals: 250,
        statement: switch,
    };
    for shape in [left_out, checked, switches] {
        let locals = shape.locals as usize;
        let few = shape.saves(FEW);
        assert!(few >= FEW * locals, "{few} saves of {locals} locals");
        // Unchecked, this many statements would save a quarter more than is allowed.
        let many = shape.saves(MAX_SAVES * 5 / 4 / locals);
        assert!(many <= MAX_SAVES, "{many} saves of {locals} locals");
    }
}
