//! What the final machine code looks like. The differential tests check what it does.

use super::{Layout, listing_as_it_is};
use crate::compiler::{Compiler, Workspace};
use crate::ir::Effort;
use crate::layout::Context;
use crate::retreat::{Attempt, Form};
use crate::{Options, testing};
use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Mnemonic, Register};
use qvm_core::{Config, FunctionIndex};

/// A loop that adds up one word of each of 100 records, up to its return.
fn walk(stride: u32, config: &Config) -> Vec<Instruction> {
    let source = format!(
        "ENTER 16
        top: LOCAL 12|LOCAL 12|LOAD4|LOCAL 8|LOAD4|CONST {stride}|MULI|CONST 40|ADD|LOAD4|ADD|STORE4
        LOCAL 8|LOCAL 8|LOAD4|CONST 1|ADD|STORE4
        LOCAL 8|LOAD4|CONST 100|LTI top
        LOCAL 12|LOAD4|LEAVE 16"
    );
    let mut code = compiled(&source, config);
    let returns = |instruction: &Instruction| instruction.mnemonic() == Mnemonic::Ret;
    code.truncate(code.iter().position(returns).unwrap());
    code
}

fn compiled(source: &str, config: &Config) -> Vec<Instruction> {
    let compiler = Compiler::new(testing::program(source, config).into(), &Options::default());
    let attempt = Attempt::first(Form::of_call(FunctionIndex(0)), Effort::Full);
    let compiled = compiler.compile(&mut Workspace::default(), attempt);
    let code = compiled.unwrap().unwrap().code;
    Vec::from_iter(Decoder::new(64, &code, DecoderOptions::NONE))
}

fn only(code: &[Instruction], wanted: impl Fn(&Instruction) -> bool) -> Instruction {
    let found = Vec::from_iter(code.iter().copied().filter(wanted));
    assert_eq!(found.len(), 1, "{code:?}");
    found[0]
}

#[test]
fn an_access_uses_the_pinned_register_and_no_copy_of_it() {
    let code = walk(12, &testing::private_frames());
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
    let code = walk(600, &testing::private_frames());
    let prefetch = only(&code, |instruction| {
        instruction.mnemonic() == Mnemonic::Prefetcht0
    });
    assert_eq!(prefetch.memory_displacement32(), 40 + 6 * 600);
}

#[test]
fn a_poll_is_one_comparison_with_memory() {
    let mut config = testing::private_frames();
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

#[test]
fn a_switch_in_a_loop_is_copied_into_its_cases() {
    let cases = ["ADD", "BXOR", "MULI"].map(|opcode| {
        format!("{opcode}_case: CONST 64|CONST 64|LOAD4|CONST 7|{opcode}|STORE4|CONST top|JUMP")
    });
    let source = format!(
        "ENTER 12
        top: LOCAL 8|CONST 64|LOAD4|STORE4
        LOCAL 8|LOAD4|CONST 0|LTI done|LOCAL 8|LOAD4|CONST 2|GTI done
        LOCAL 8|LOAD4|CONST 2|LSH|CONST table|ADD|LOAD4|JUMP
        {}
        done: PUSH|LEAVE 12
        .data|.word 0|table: .word ADD_case, BXOR_case, MULI_case",
        cases.join("|")
    );
    let code = compiled(&source, &testing::private_frames());
    let is_switch = |instruction: &&Instruction| instruction.code() == Code::Jmp_rm64;
    assert_eq!(code.iter().filter(is_switch).count(), 1 + cases.len());
}

/// A loop as Cranelift writes one.
const LOOP: &[&[u8]] = &[
    b"\x55\x48\x89\xe5",         // push rbp; mov rbp, rsp
    b"\x31\xc0\x31\xd2",         // xor eax, eax; xor edx, edx
    b"\x4c\x89\xf9",             // top: mov rcx, r15
    b"\x03\x44\x11\x40",         // add eax, [rcx+rdx+64]
    b"\x81\xc2\x04\x00\x00\x00", // add edx, 4
    b"\x81\xfa\x90\x01\x00\x00", // cmp edx, 400
    b"\x0f\x8d\x05\x00\x00\x00", // jge done
    b"\xe9\xe2\xff\xff\xff",     // jmp top
    b"\x48\x89\xec\x5d\xc3",     // done: mov rsp, rbp; pop rbp; ret
];

/// Set `QVM_BLESS=1` to rewrite the golden file.
#[test]
fn a_loop_is_laid_out_as_recorded() {
    let code = LOOP.concat();
    let before = listing_as_it_is(&code, &[]);
    let [after, avoiding] =
        [false, true].map(|avoid| Layout::new(&code, &[], avoid).unwrap().listing());
    let found = format!("; before\n{before}\n; after\n{after}\n; with the JCC erratum\n{avoiding}");
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/golden/relayout/loop.txt"
    );
    if std::env::var_os("QVM_BLESS").is_some() {
        std::fs::write(path, &found).unwrap();
    }
    assert_eq!(found, std::fs::read_to_string(path).unwrap());
}

#[test]
fn code_that_is_not_understood_stays_as_it_is() {
    let into_an_instruction = b"\xb8\x00\x00\x00\x00\xe9\xf7\xff\xff\xff";
    let through_no_table = b"\xff\xe0";
    assert!(Layout::new(into_an_instruction, &[], false).is_none());
    assert!(Layout::new(through_no_table, &[], false).is_none());
}
