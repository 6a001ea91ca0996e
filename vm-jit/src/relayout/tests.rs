//! What the final machine code looks like. The differential tests check what it does.

use crate::Options;
use crate::compiler::{Compiler, Form, Workspace};
use crate::ir::Tier;
use crate::runtime::Context;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, Register};
use qvm_core::{Config, FunctionIndex, Program, text};

/// A loop that adds up one word of each of 100 records, up to its return.
fn walk(stride: u32, config: &Config) -> Vec<Instruction> {
    let source = format!(
        "ENTER 16
        top: LOCAL 12|LOCAL 12|LOAD4|LOCAL 8|LOAD4|CONST {stride}|MULI|CONST 40|ADD|LOAD4|ADD|STORE4
        LOCAL 8|LOCAL 8|LOAD4|CONST 1|ADD|STORE4
        LOCAL 8|LOAD4|CONST 100|LTI top
        LOCAL 12|LOAD4|LEAVE 16"
    );
    let file = text::assemble(&source.replace('|', "\n")).unwrap().encode();
    let compiler = Compiler::new(
        Program::load(&file, config).unwrap().into(),
        &Options::default(),
    );
    let compiled = compiler.compile(
        &mut Workspace::default(),
        Form::of_call(FunctionIndex(0), Tier::Optimised),
    );
    let code = compiled.unwrap().code;
    let decoded = Decoder::new(64, &code, DecoderOptions::NONE).into_iter();
    decoded
        .take_while(|instruction| instruction.mnemonic() != Mnemonic::Ret)
        .collect()
}

fn only(code: &[Instruction], wanted: impl Fn(&Instruction) -> bool) -> Instruction {
    let found = Vec::from_iter(code.iter().copied().filter(wanted));
    assert_eq!(found.len(), 1, "{code:?}");
    found[0]
}

#[test]
fn an_access_uses_the_pinned_register_and_no_copy_of_it() {
    let code = walk(12, &Config::default());
    only(&code, |instruction| {
        instruction.memory_base() == Register::R15
    });
    assert!(
        code.iter()
            .all(|instruction| instruction.op1_register() != Register::R15)
    );
    assert!(
        code.iter()
            .all(|instruction| instruction.mnemonic() != Mnemonic::Prefetcht0)
    );
}

#[test]
fn a_walk_over_large_records_prefetches() {
    let code = walk(600, &Config::default());
    let prefetch = only(&code, |instruction| {
        instruction.mnemonic() == Mnemonic::Prefetcht0
    });
    assert_eq!(prefetch.memory_displacement32(), 40 + 6 * 600);
}

#[test]
fn a_poll_is_one_comparison_with_memory() {
    let mut config = Config::default();
    config.interruptible = true;
    let code = walk(12, &config);
    let polls = code
        .iter()
        .filter(|instruction| instruction.memory_displacement32() as i32 == Context::SIGNAL);
    assert_eq!(
        Vec::from_iter(polls.map(Instruction::mnemonic)),
        [Mnemonic::Cmp; 2]
    );
}
