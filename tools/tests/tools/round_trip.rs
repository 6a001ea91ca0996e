use crate::module;
use proptest::collection::vec;
use proptest::prelude::*;
use qvm_core::text::{assemble, disassemble};
use qvm_core::{Image, Instruction, Limits, Opcode, OperandKind, Version};
use qvm_tools::{Symbols, inspect::Analysis};

fn instruction() -> impl Strategy<Value = Instruction> {
    // Calls, jumps and their constants are what the disassembler rewrites.
    let telling =
        prop::sample::select(&[Opcode::Const, Opcode::Call, Opcode::Jump, Opcode::Enter][..]);
    let opcode = prop_oneof![prop::sample::select(Opcode::ALL), telling];
    (opcode, prop_oneof![any::<i32>(), -4..40]).prop_map(|(opcode, operand)| {
        let operand = match opcode.operand() {
            OperandKind::None => 0,
            OperandKind::Byte => operand & 0xff,
            _ => operand,
        };
        Instruction { opcode, operand }
    })
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(
        prop_oneof![any::<u8>(), prop::sample::select(&b"\0\"\\;#:\r\n"[..])],
        0..40,
    )
}

prop_compose! {
    fn file()(
        instructions in vec(instruction(), 0..40),
        (data, literals, trailer) in (bytes(), bytes(), bytes()),
        targets in prop::option::of(vec(any::<i32>(), 0..12)),
        padding in prop::option::of(0..4u8),
        bss in 0..1u32 << 28,
    ) -> Vec<u8> {
        let mut image = Image::default();
        image.version = if targets.is_some() { Version::V2 } else { Version::V1 };
        (image.instructions, image.code_padding) = (instructions, padding);
        (image.data, image.literals, image.trailer) = (data, literals, trailer);
        (image.jump_targets, image.bss) = (targets.unwrap_or_default(), bss);
        image.encode()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_file_that_decodes_comes_back(file in file()) {
        let text = disassemble(&Image::decode(&file, &Limits::default()).unwrap(), &()).to_string();
        prop_assert_eq!(assemble(&text).unwrap().encode(), file);
    }

    #[test]
    fn no_symbol_changes_the_bytes(names in vec("[!-~]{1,4}|vmMain|fn_4|L[0-9]|inf|nan|e1[.]5|trap", 8)) {
        let file = module(
            "ENTER 8 | CONST 4 | CALL | LEAVE 8 | ENTER 8 | CONST 7 | JUMP | PUSH | LEAVE 8",
        );
        let map = String::from_iter((0..).zip(names).map(|(at, name)| format!("0 {at} {name}\n")));
        let analysis = Analysis::new(&file, Symbols::parse(map.as_bytes()).unwrap()).unwrap();
        prop_assert_eq!(assemble(&analysis.disassembly().to_string()).unwrap().encode(), file);
    }
}

#[test]
fn every_way_of_saving_assembly_reads_the_same() {
    let clean = "main: ENTER 8 ; start\nCONST text\nLEAVE 8\n.lit\ntext: .string \"a\"\n";
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\t"),
        clean.replace('\n', " \n\n"),
        clean.to_lowercase(),
        format!("\u{feff}{}", clean.trim_end()),
    ] {
        assert_eq!(
            assemble(&variant).unwrap().encode(),
            module(clean),
            "{variant:?}"
        );
    }
    assert_eq!(
        assemble("\u{feff}ENTER 8\r\n\r\nCONST nowhere\r\n")
            .unwrap_err()
            .line,
        3
    );
}
