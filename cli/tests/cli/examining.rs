use crate::harness::{DIVIDE, Folder, HELLO, assert_holds, conformance, module, pak};
use serde_json::json;
use std::fs;

#[test]
fn check_reports_every_file() {
    let folder = Folder::with_module(DIVIDE);
    folder.write("cut.qvm", &module(DIVIDE)[..40]);
    let output = folder.exits(1, "check cut.qvm m.qvm");
    assert_eq!(output.out, "m.qvm: ok, 13 instructions, 2 functions\n");
    assert_holds(output.err, "cut.qvm: the code section runs past the end");
}

#[test]
#[cfg(feature = "jit")]
fn the_jit_compiles_and_lists_functions() {
    let folder = Folder::with_module(DIVIDE);
    assert_holds(
        folder.ok("check --compile m.qvm m.qvm").out,
        "4 functions compiled in 2 modules",
    );
    for listing in ["ir", "clif", "machine"] {
        let text = folder
            .ok(&format!("disasm m.qvm --function 9 --listing {listing}"))
            .out;
        assert!(
            text.starts_with("fn_7:\n") && text.to_lowercase().contains("div"),
            "{text}"
        );
    }
}

#[test]
#[cfg(feature = "jit")]
fn check_counts_accesses() {
    let folder =
        Folder::with_module("ENTER 8|CONST 64|LOAD1|LOAD1|CONST 0|LOAD4|LOAD4|ADD|LEAVE 8");
    assert_holds(
        folder.ok("check --compile m.qvm").out,
        "accesses: 1 masked, 3 proved, 0 rejected",
    );
    assert_eq!(
        folder.json("check --compile --optimise none m.qvm"),
        json!([{
            "file": "m.qvm", "ok": true, "instructions": 9, "functions": 1,
            "accesses": { "masked": 2, "proved": 2, "rejected": 0 }, "rejected_functions": 0,
        }])
    );
    let failed = folder.exits(1, "check --json missing.qvm");
    assert_holds(failed.out, "\"ok\": false");
}

#[test]
#[cfg(all(feature = "jit", target_arch = "x86_64"))]
fn the_machine_listing_shows_the_code_after_relayout() {
    let folder = Folder::with_module("ENTER 8|CONST 64|LOAD4|LEAVE 8");
    let list = |option| {
        folder
            .ok(&format!("disasm m.qvm --listing machine{option}"))
            .out
    };
    assert_holds(list(""), "[r15+0x40]");
    assert!(!list(" --no-relayout").contains("[r15+0x40]"));
}

#[test]
fn inspect_counts_and_names() {
    let folder = Folder::with_module(&HELLO.replace("hello", r"hello\x1b\x9b\x7f"));
    let report = folder.json("inspect m.qvm");
    let columns = "version instructions functions direct_calls trap_calls indirect_calls computed_jumps traps";
    let values = Vec::from_iter(columns.split(' ').map(|column| &report[column]));
    assert_eq!(json!(values), json!([1, 6, 1, 0, 1, 0, 0, [0]]));
    assert_eq!(report["strings"][0]["text"], "hello\x1b\u{9b}\x7f\n");
    for command in [
        "inspect --json",
        "inspect --show all",
        "inspect --dot",
        "disasm",
    ] {
        let text = folder.ok(&format!("{command} m.qvm")).out;
        assert_holds(&text, "G_PRINT");
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n'),
            "{text:?}"
        );
    }
}

#[test]
fn kind_chooses_a_module_from_a_pak() {
    let folder = Folder::new();
    folder.write(
        "m.pk3",
        pak(&[
            ("vm/qagame.qvm", &module(DIVIDE)),
            ("vm/ui.qvm", &module(HELLO)),
        ]),
    );
    assert_eq!(folder.json("inspect m.pk3")["functions"], 2);
    assert_eq!(
        folder.json("inspect m.pk3 --kind ui")["trap_uses"][0]["name"],
        "UI_ERROR"
    );
    assert_holds(folder.fails("inspect m.pk3 --kind cgame"), "vm/cgame.qvm");
}

#[test]
fn disassembly_assembles_to_the_same_file() {
    let folder = Folder::new();
    folder.write(
        "m.map",
        fs::read(conformance().join("switches.map")).unwrap(),
    );
    for version in ["v1", "v2"] {
        let file = fs::read(conformance().join(format!("switches.{version}.qvm"))).unwrap();
        folder.write(&format!("m.{version}.qvm"), &file);
        let output = folder.ok(&format!("disasm m.{version}.qvm"));
        assert_holds(&output.out, "\nOut_Index:\n");
        assert_eq!(output.err, "");
        folder.write("m.s", output.out.replace('\n', "\r\n"));
        folder.ok("asm m.s -o again.qvm");
        assert!(folder.read("again.qvm") == file);
    }
    assert!(
        folder
            .ok("disasm m.v1.qvm -f Out_Index")
            .out
            .starts_with("Out_Index:\n")
    );
    assert_holds(folder.fails("disasm m.v1.qvm -f Nothing"), "no function");
}

#[test]
fn a_failed_assembly_leaves_its_output_alone() {
    let folder = Folder::with_module(HELLO);
    folder.write("bad.s", "ENTER 8\n\nFROB\n");
    assert_eq!(
        folder.fails("asm bad.s -o m.qvm"),
        "error: bad.s: line 3: unknown opcode \"FROB\"\n"
    );
    folder.write("bad.s", b".lit ; caf\xe9\n.string \"caf\xe9\"\n");
    assert_holds(
        folder.fails("asm bad.s -o m.qvm"),
        "line 2: the string is not UTF-8",
    );
    folder.write("bad.s", "");
    assert_holds(folder.fails("asm bad.s -o m.qvm"), "no instructions");
    assert_holds(folder.fails("run m.qvm --symbols bad.s"), "no symbols");
    assert_holds(folder.fails("disasm m.qvm -o ./m.qvm"), "it is the input");
    assert_holds(
        folder.fails("run m.qvm --profile nowhere/p.svg"),
        "p.svg: its folder does not exist",
    );
    assert_eq!((folder.read("m.qvm"), folder.count()), (module(HELLO), 2));
}

#[test]
fn an_invalid_module_can_be_assembled_and_listed() {
    let folder = Folder::new();
    folder.write("m.s", "ENTER 8\nADD\nLEAVE 8\n");
    assert_holds(folder.ok("asm m.s -o m.qvm").err, "will refuse");
    assert_holds(folder.fails("disasm m.qvm"), "underflow");
    assert_holds(folder.ok("disasm m.qvm --unverified").out, "ADD");
}

#[test]
fn paks_are_listed_in_search_order() {
    let folder = Folder::new();
    assert_holds(folder.ok("paks .").err, "not a game folder with paks");
    folder.write(
        "a.pk3",
        include_bytes!("../../../services/filesystem/tests/data/paks/stored.pk3"),
    );
    folder.write("B.pk3", pak(&[("file", b"text")]));
    folder.write("c.pk3", "not a pak");
    let paks = folder.json("paks .");
    assert_eq!(
        json!([paks[0]["name"], paks[1]["name"], paks[1]["checksum"]]),
        json!(["B", "a", -296_343_825])
    );
    assert_holds(folder.ok("paks .").err, "c.pk3");
    assert_holds(folder.fails("paks c.pk3"), "c.pk3");
}
