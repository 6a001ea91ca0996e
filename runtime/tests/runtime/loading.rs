//! What the loader refuses, in one line with its position, and what it accepts.

use crate::support::{assemble, run};
use qvm_runtime::{Config, Limits, Module};

const MINIMAL: &str = "ENTER 8 | PUSH | LEAVE 8";

#[track_caller]
fn assert_refused(file: &[u8], expected: &str) {
    let message = Module::new(file).expect_err(expected).to_string();
    assert!(
        message.contains(expected) && !message.contains('\n'),
        "{message:?} lacks {expected:?}"
    );
}

fn patched(source: &str, offset: usize, word: i32) -> Vec<u8> {
    let mut file = assemble(source);
    file[offset..offset + 4].copy_from_slice(&word.to_le_bytes());
    file
}

#[test]
fn foreign_files_are_named() {
    assert_refused(b"", "truncated");
    assert_refused(b"NTVE and more", "Debian's NTVE placeholder");
    assert_refused(b"\x7fELF\x02\x01", "native library (ELF)");
    assert_refused(b"ABCD", "magic number is 0x44434241 (at file offset 0)");
    assert_refused(b"\x43\x14\x72\x12", "Spearmint's format");
    assert_refused(b"MZ\x90\x00", "native library (Windows DLL)");
    assert_refused(b"\xcf\xfa\xed\xfe", "native library (Mach-O)");
    assert_refused(b"\x12\x72\x14\x44", "byte-swapped");
    assert_refused(
        b"PK\x03\x04",
        "this is a zip or pk3 archive (at file offset 0)",
    );
}

#[test]
fn every_truncation_is_refused() {
    let file = assemble(&format!(
        ".version 2 | {MINIMAL} | .data | .word 1 | .lit | .byte 1 | .targets | .word 1"
    ));
    Module::new(&file).unwrap();
    (0..file.len()).for_each(|length| assert_refused(&file[..length], "truncated"));
}

#[test]
fn inconsistent_headers_are_refused() {
    let with_data = format!("{MINIMAL} | .data | .word 1");
    assert_refused(
        &patched(MINIMAL, 28, -1),
        "bss length is negative (at file offset 28)",
    );
    assert_refused(&patched(MINIMAL, 8, 4), "code section overlaps the header");
    assert_refused(
        &patched(&with_data, 16, 36),
        "data section overlaps the code section",
    );
    assert_refused(&patched(MINIMAL, 4, 5), "before instruction 4 is complete");
    assert_refused(
        &patched(MINIMAL, 4, 2),
        "0 to 3 zero bytes (at file offset 38)",
    );
    assert_refused(
        &patched(MINIMAL, 32, 60),
        "unknown opcode 60 (at file offset 32)",
    );
    assert_refused(
        &patched(
            &format!(".version 2 | {MINIMAL} | .targets | .word 1"),
            32,
            3,
        ),
        "multiple of 4",
    );
}

#[test]
fn bad_code_is_refused() {
    for (source, expected) in [
        ("", "not ENTER (at instruction 0)"),
        ("PUSH | LEAVE 8", "not ENTER"),
        ("ENTER -8 | PUSH | LEAVE -8", "frame of -8 bytes"),
        ("ENTER 10 | PUSH | LEAVE 10", "frame of 10 bytes"),
        ("ENTER 4 | PUSH | LEAVE 4", "frame of 4 bytes"),
        (
            "ENTER 8 | PUSH | LEAVE 12",
            "LEAVE 12 differs from its function's ENTER 8 (at instruction 2)",
        ),
        (
            "ENTER 8 | UNDEF | ENTER 8 | PUSH | LEAVE 8",
            "fall through its end (at instruction 1)",
        ),
        (
            "ENTER 8 | PUSH | PUSH | EQ a | PUSH | LEAVE 8 | a: UNDEF",
            "fall through",
        ),
        (
            "ENTER 8 | PUSH | PUSH | EQ 0 | PUSH | LEAVE 8",
            "target 0 is outside the function or is its ENTER",
        ),
        (
            "ENTER 8 | CONST 4 | JUMP | ENTER 8 | PUSH | LEAVE 8",
            "target 4 is outside",
        ),
        ("ENTER 8 | CONST -1 | JUMP", "target -1 is outside"),
        (
            "ENTER 8 | CONST 1 | CALL | LEAVE 8",
            "neither an ENTER nor a trap (at instruction 2)",
        ),
        (
            "ENTER 8 | PUSH | ADD | LEAVE 8",
            "underflow in ADD (at instruction 2)",
        ),
        ("ENTER 8 | PUSH | PUSH | LEAVE 8", "depth at LEAVE is 2"),
        (
            "ENTER 8 | PUSH | PUSH | EQ a | PUSH | a: LEAVE 8",
            "depth 0 reaches an instruction at depth 1",
        ),
        ("ENTER 16 | PUSH | ARG 9 | PUSH | LEAVE 16", "ARG 9"),
        ("ENTER 16 | PUSH | ARG 16 | PUSH | LEAVE 16", "ARG 16"),
        (
            "ENTER 8 | PUSH | PUSH | BLOCK_COPY -4 | PUSH | LEAVE 8",
            "negative size -4",
        ),
    ] {
        assert_refused(&assemble(source), expected);
    }
}

#[test]
fn each_limit_is_named_and_can_be_changed() {
    let file = assemble("ENTER 16 | PUSH | PUSH | ADD | LEAVE 16 | ENTER 8 | a: CONST a | JUMP");
    type Field = fn(&mut Limits) -> &mut u32;
    let limits: [(Field, u32, &str); 7] = [
        (|limits| &mut limits.instructions, 8, "instructions: 8"),
        (|limits| &mut limits.functions, 2, "functions: 2"),
        (
            |limits| &mut limits.function_instructions,
            5,
            "instructions in one function: 5",
        ),
        (
            |limits| &mut limits.function_branches,
            2,
            "branches and their targets in one function: 2",
        ),
        (
            |limits| &mut limits.frame_bytes,
            16,
            "bytes in one frame: 16",
        ),
        (
            |limits| &mut limits.operand_depth,
            2,
            "operands on the stack: 2",
        ),
        (
            |limits| &mut limits.memory_bytes,
            65536,
            "bytes of memory: 65536",
        ),
    ];
    for (field, needed, what) in limits {
        let load = |value| {
            let mut limits = Limits::default();
            *field(&mut limits) = value;
            Module::with_config(&file, &Config::new().limits(limits))
        };
        load(needed).unwrap();
        let message = load(needed - 1).unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("{what} is over the limit of {}", needed - 1)),
            "{message}"
        );
    }
    assert_refused(&patched(MINIMAL, 28, i32::MAX), "bytes of memory");
    assert_refused(&patched(MINIMAL, 4, i32::MAX), "instructions: 2147483647");
}

#[test]
fn what_real_modules_do_is_accepted() {
    assert_eq!(
        run(
            "ENTER 8 | UNDEF | IGNORE | BREAK | CONST 5 | LEAVE 8 | UNDEF | UNDEF",
            &[]
        ),
        Ok(5)
    );
    assert_eq!(run("ENTER 8 | LOCAL -4000 | LOAD4 | LEAVE 8", &[]), Ok(0));
    assert_eq!(
        run(
            "ENTER 8 | CONST 9 | PUSH | PUSH | EQ a | NEGI | a: LEAVE 8",
            &[]
        ),
        Ok(9)
    );
    assert_eq!(
        run(
            "ENTER 8 | CONST s | CONST 7 | STORE1 | CONST s | LOAD1 | LEAVE 8 | .lit | s: .byte 1",
            &[]
        ),
        Ok(7)
    );
}

#[test]
fn a_call_or_jump_is_constant_only_if_nothing_lands_on_it() {
    let call =
        "ENTER 8 | CONST f | LOCAL 16 | LOAD4 | PUSH | NE a | POP | CONST 1 | a: CALL | LEAVE 8
                f: ENTER 8 | CONST 42 | LEAVE 8";
    assert_eq!(run(call, &[1]), Ok(42));
    assert_eq!(
        run(call, &[0]).unwrap_err().to_string(),
        "call to 1, which is not the start of a function (at instruction 8)"
    );
    let jump = "ENTER 8 | CONST b | LOCAL 16 | LOAD4 | PUSH | NE a | POP | CONST 999 | a: JUMP | b: CONST 7 | LEAVE 8";
    assert_eq!(run(jump, &[1]), Ok(7));
    assert_eq!(
        run(jump, &[0]).unwrap_err().to_string(),
        "jump to 999, which is not an allowed target (at instruction 8)"
    );
}
