use crate::module;
use qvm_runtime::InstructionIndex;
use qvm_tools::{Symbols, inspect::Analysis, printable};

const MAP: &str =
    "0 ffffff00 trap_Mine\n0        0 vmMain\n0        a Helper\n3        4 counter\n";

#[test]
fn every_way_of_saving_a_map_reads_the_same() {
    let clean = Symbols::parse(MAP.as_bytes()).unwrap();
    assert_eq!(clean.function_name(InstructionIndex(10)), "Helper");
    for variant in [
        MAP.replace('\n', "\r\n"),
        MAP.replace('\n', "\r"),
        MAP.replace(' ', "\t"),
        MAP.replace('\n', " \n\n"),
        MAP.replace(" a ", " A "),
        format!("\u{feff}{}", MAP.trim_end()),
    ] {
        assert_eq!(
            Symbols::parse(variant.as_bytes()).unwrap(),
            clean,
            "{variant:?}"
        );
    }
}

#[test]
fn an_error_names_its_line() {
    for bad in ["0 zz name", "7 0 name", "0 0", "0 0 two names", "0 0 a\0"] {
        let text = format!("0 0 vmMain\r\n\r\n{bad}\r\n");
        assert_eq!(
            Symbols::parse(text.as_bytes()).unwrap_err().line,
            3,
            "{bad:?}"
        );
    }
}

#[test]
fn symbols_annotate_a_listing() {
    let file = module(
        "ENTER 8 | CONST 12 | LOAD4 | POP | CONST trap(255) | CALL | POP | CONST 10 | CALL | LEAVE 8
         ENTER 8 | PUSH | LEAVE 8 | .data | .word 0, 0 | .bss | .zero 8",
    );
    let text = Analysis::new(&file, Symbols::parse(MAP.as_bytes()).unwrap())
        .unwrap()
        .disassembly()
        .to_string();
    for expected in ["&counter?", "trap_Mine", "CONST Helper", "\nHelper:\n"] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
}

#[test]
fn control_characters_are_escaped() {
    let symbols = Symbols::parse(b"0 0 a\x1b[2J").unwrap();
    assert_eq!(symbols.function_name(InstructionIndex(0)), r"a\x1b[2J");
    let shown = printable(b"\x1b\r\x7f\x9b\xc2\x9b \xc3\xa9\t\n").to_string();
    assert_eq!(shown, "\\x1b\\x0d\\x7f\\x9b\\xc2\\x9b \u{e9}\t\n");
}
