use crate::module;
use qvm_runtime::traps::{Dialect, ModuleKind};
use qvm_tools::Symbols;
use qvm_tools::inspect::{Analysis, Report};

fn analyse(source: &str) -> Analysis {
    Analysis::new(&module(source), Symbols::default()).unwrap()
}

fn commands(report: &Report) -> Vec<(i32, u32)> {
    report
        .commands
        .iter()
        .map(|command| (command.number, command.target.0))
        .collect()
}

/// A function that calls each trap with so many arguments.
fn calling(traps: &[(u32, u32)]) -> String {
    let call = |&(trap, arguments): &(u32, u32)| {
        let words = (0..arguments).map(|word| format!("PUSH | ARG {} | ", 8 + 4 * word));
        format!(
            "{}CONST trap({trap}) | CALL | POP | ",
            String::from_iter(words)
        )
    };
    format!(
        "ENTER 64 | {}PUSH | LEAVE 64",
        String::from_iter(traps.iter().map(call))
    )
}

#[test]
fn a_switch_gives_commands_without_its_holes() {
    let analysis = analyse(
        "ENTER 8 | LOCAL 16 | LOAD4 | CONST 0 | LTI other | LOCAL 16 | LOAD4 | CONST 2 | GTI other
         LOCAL 16 | LOAD4 | CONST 2 | LSH | CONST table | ADD | LOAD4 | JUMP
         two: CONST 2 | LEAVE 8 | zero: CONST init | CALL | LEAVE 8 | other: CONST -1 | LEAVE 8
         init: ENTER 8 | PUSH | LEAVE 8
         .data | .word 0 | table: .word zero, other, two",
    );
    let report = analysis.report();
    assert_eq!(commands(&report), [(0, 19), (2, 17)]);
    assert_eq!(report.command_range, Some([0, 2]));
    assert_eq!(report.commands[0].name, Some("GAME_INIT"));
    assert_eq!(report.commands[0].first_call.as_deref(), Some("fn_24"));
    assert_eq!((report.computed_jumps, report.switch_tables.len()), (1, 1));
    assert!(
        analysis
            .disassembly()
            .to_string()
            .contains("; 17  case 2\n")
    );
}

#[test]
fn comparisons_behind_a_wrapper_give_commands() {
    let report = analyse(
        "ENTER 12 | LOCAL 20 | LOAD4 | ARG 8 | CONST inner | CALL | LEAVE 12
         inner: ENTER 8 | CONST 4 | LOAD4 | PUSH | EQ ready | PUSH | LEAVE 8
         ready: LOCAL 16 | LOAD4 | CONST 1 | EQ one | LOCAL 16 | LOAD4 | CONST 0 | LTI other
         LOCAL 16 | LOAD4 | CONST 200 | EQ far | CONST other | JUMP
         one: PUSH | LEAVE 8 | far: PUSH | LEAVE 8 | other: PUSH | LEAVE 8",
    )
    .report();
    assert_eq!(commands(&report), [(1, 28), (200, 30)]);
}

#[test]
fn a_module_that_ignores_its_command_has_none() {
    assert_eq!(
        analyse("ENTER 8 | again: CONST again | JUMP")
            .report()
            .command_range,
        None
    );
}

#[test]
fn argument_counts_tell_the_kind_and_dialect() {
    let table = |traps: &[_]| {
        analyse(&calling(traps))
            .report()
            .table
            .map(|it| (it.kind, it.dialect))
    };
    assert_eq!(
        table(&[(0, 1), (24, 7), (36, 2)]),
        Some((ModuleKind::Qagame, Dialect::Q3))
    );
    assert_eq!(
        table(&[(24, 7), (600, 2), (601, 4)]),
        Some((ModuleKind::Qagame, Dialect::Urt))
    );
    assert_eq!(
        table(&[(25, 7), (26, 9), (46, 9)]),
        Some((ModuleKind::Cgame, Dialect::Q3))
    );
    assert_eq!(
        table(&[(27, 9), (88, 2), (90, 4)]),
        Some((ModuleKind::Ui, Dialect::Urt))
    );
    assert_eq!(table(&[(0, 5), (1, 6), (2, 7), (999, 1)]), None);
}

#[test]
fn unbound_traps_follow_the_chosen_table() {
    let mut analysis = analyse(&calling(&[(0, 1), (600, 2), (602, 0)]));
    let unbound =
        |analysis: &Analysis| Vec::from_iter(analysis.report().unbound_traps.iter().map(|it| it.0));
    assert_eq!(unbound(&analysis), [602]);
    analysis.choose_table(None, Some(Dialect::Q3.into()));
    assert_eq!(unbound(&analysis), [600, 602]);
}

#[test]
fn the_deepest_stack_is_found_through_recursion_and_shared_callees() {
    let stack = analyse(
        "ENTER 8 | CONST leaf | CALL | POP | CONST middle | CALL | POP | CONST leaf | CALL | LEAVE 8
         middle: ENTER 100 | CONST middle | CALL | POP | CONST leaf | CALL | LEAVE 100
         leaf: ENTER 1000 | PUSH | LEAVE 1000",
    )
    .report()
    .stack;
    assert_eq!(stack.bytes, 60 + 8 + 100 + 1000);
    assert_eq!(stack.path, ["vmMain", "fn_10", "fn_17"]);
    assert!(stack.has_recursion && !stack.has_indirect_calls);
}

#[test]
fn the_longest_call_chain_needs_no_host_stack() {
    let link = |n| format!("f{n}: ENTER 8 | CONST f{} | CALL | LEAVE 8 |", n + 1);
    let source = String::from_iter((0..65_535).map(link)) + "f65535: ENTER 8 | PUSH | LEAVE 8";
    assert_eq!(analyse(&source).report().stack.bytes, 60 + 8 * 65_536);
}

#[test]
fn strings_and_function_pointers_are_listed_with_their_references() {
    let analysis = analyse(
        r#"ENTER 12 | CONST hi | ARG 8 | CONST passed | ARG 8 | CONST slot | LOAD4 | CALL | LEAVE 12
           stored: ENTER 8 | PUSH | LEAVE 8 | passed: ENTER 8 | PUSH | LEAVE 8
           .data | .word 0 | slot: .word stored, hi | .string "word" | .zero 3
           .lit | hi: .string "a\x1b[2J\n" | .byte 1, 2, 3, 0"#,
    );
    let report = analysis.report();
    let taken = report.address_taken_candidates.iter();
    let taken = Vec::from_iter(taken.map(|it| (it.entry.0, it.instructions.len(), it.data.len())));
    assert_eq!(taken, [(9, 0, 1), (12, 1, 0)]);
    let [word, hi] = &report.strings[..] else {
        panic!("{:?}", report.strings)
    };
    assert_eq!(
        (&*word.text, word.candidate, &*hi.text, hi.candidate),
        ("word", true, "a\x1b[2J\n", false)
    );
    assert_eq!(
        (hi.candidate_references[0].0, hi.candidate_pointers[0].0),
        (1, 8)
    );
    assert!(
        analysis
            .disassembly()
            .to_string()
            .contains(r#"; 1  "a\x1b[2J\n""#)
    );
    let graph = analysis.call_graph().to_string();
    assert!(
        graph.contains("f0 -> indirect") && graph.contains("indirect -> f12"),
        "{graph}"
    );
}
