//! Functions that would cost too much to compile. `scaling` measures what they do cost.

#![cfg(feature = "jit")]

use crate::support::{assemble, instance};
use qvm_runtime::{Backend, Compilation, Config, FrameModel, InstructionIndex, Listing, Module};

fn unverified() -> Config {
    // Cranelift's own checks have no budget.
    Config::new().verify_code(false)
}

/// Each call is of what the last returned. It takes one instruction, and much machine code.
fn chain_of_calls() -> Vec<u8> {
    let calls = "CALL|".repeat(40_000);
    assemble(&format!(
        "ENTER 8|CONST f|{calls}LEAVE 8|f: ENTER 8|CONST f|LEAVE 8"
    ))
}

fn block_copies(count: usize) -> Vec<u8> {
    let copy = |at: usize| format!("CONST {}|LOAD4|CONST 8|LOAD4|BLOCK_COPY 224|", at % 250 * 4);
    let copies = String::from_iter((0..count).map(copy));
    assemble(&format!("ENTER 8|{copies}CONST 7|LEAVE 8"))
}

/// Loops with two ways in, whose dominators take a round each to find.
fn ladder() -> Vec<u8> {
    const RUNGS: usize = 10_000;
    let rung = |at: usize| format!("l{at}: CONST 4|LOAD4|PUSH|NE l{}|", at - 1);
    let rungs = String::from_iter((1..=RUNGS).map(rung));
    assemble(&format!(
        "ENTER 8|CONST 8|LOAD4|PUSH|NE l{RUNGS}|l0:|{rungs}CONST 7|LEAVE 8"
    ))
}

fn listing(file: &[u8], config: &Config) -> String {
    let module = Module::with_config(file, config).unwrap();
    module.listing(InstructionIndex(0), Listing::Ir).unwrap()
}

#[test]
fn a_function_that_is_over_budget_is_interpreted_in_every_mode() {
    let file = chain_of_calls();
    let expected = instance(&file, &unverified().backend(Backend::Interp)).call(0, &[]);
    let modes = Compilation::ALL
        .iter()
        .map(|&mode| unverified().compilation(mode));
    for config in modes.chain([unverified().random_tiers(0)]) {
        let mut instance = instance(&file, &config);
        for _ in 0..3 {
            assert_eq!(instance.call(0, &[]).ok(), expected.as_ref().ok().copied());
        }
        assert_eq!(instance.module().compile_all(), Ok(2));
        assert_eq!(instance.module().compiled_functions(), 1);
        assert!(instance.call(0, &[]).is_ok());
    }
}

#[test]
fn the_budget_counts_what_is_emitted_and_what_grows_faster() {
    for (file, &frames) in [block_copies(26_000), ladder()].iter().zip(FrameModel::ALL) {
        let config = unverified()
            .compilation(Compilation::Lazy)
            .frame_model(frames);
        assert!(listing(file, &config).contains("left to the interpreter"));
        assert_eq!(instance(file, &config).call(0, &[]).unwrap(), 7);
    }
}

#[test]
fn many_values_that_live_across_many_blocks_are_not_kept_in_registers() {
    let store = |at| format!("CONST {}|LOCAL 16|LOAD4|CONST {at}|BXOR|STORE4|", 4 * at);
    let leave = |at| {
        format!(
            "CONST {}|LOAD4|PUSH|NE l{at}|PUSH|LEAVE 8|l{at}:|",
            8000 + 4 * at
        )
    };
    let stores = String::from_iter((0..230).map(store));
    let is_frugal = |blocks| {
        let returns = String::from_iter((0..blocks).map(leave));
        let file = assemble(&format!("ENTER 8|{stores}{returns}{stores}PUSH|LEAVE 8"));
        listing(&file, &unverified().frame_model(FrameModel::Private)).contains(" = get ")
    };
    assert!(!is_frugal(100));
    assert!(is_frugal(4000));
}

#[test]
fn a_function_that_is_too_costly_to_optimise_gets_frugal_code() {
    let is_inline = |count| listing(&block_copies(count), &unverified()).contains("move [");
    assert!(is_inline(10));
    assert!(!is_inline(4000));
    let mut instance = instance(
        &block_copies(4000),
        &unverified().compilation(Compilation::Lazy),
    );
    assert_eq!(instance.call(0, &[]).unwrap(), 7);
    assert_eq!(instance.module().compiled_functions(), 1);
}
