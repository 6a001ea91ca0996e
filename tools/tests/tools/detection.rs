//! A dialect is chosen by what a module does, and not by the text that it holds.

use crate::module;
use qvm_runtime::traps::{Catalog, Dialect, ModuleKind, Trap};
use qvm_tools::inspect::Fingerprint;

const FRAME: usize = 8000;

const URBAN_TERROR_CVARS: [&str; 3] = ["g_gear", "g_bombDefuseTime", "G_CAHTIME"];
const PADMAN_CVARS: [&str; 3] = ["cg_glowModel", "cg_wopFFAhud", "g_skyLensflare"];

/// Calls a trap with what these instructions push.
fn call(number: u32, arguments: &[&str]) -> String {
    let pass = |(word, push)| format!("{push} | ARG {} | ", 8 + 4 * word);
    let passed = String::from_iter(arguments.iter().enumerate().map(pass));
    format!("{passed} CONST trap({number}) | CALL | POP | ")
}

/// Calls those of Quake 3's traps that are below a number.
fn usual_calls(kind: ModuleKind, end: u32) -> String {
    let catalog = Catalog::new(kind, Dialect::Q3);
    let with_zeros = |trap: &Trap| call(trap.number.0, &vec!["CONST 0"; trap.arguments.len()]);
    let traps = catalog.iter().filter(|trap| trap.number.0 < end);
    traps.map(with_zeros).collect()
}

/// The literals `name0`, `name1` and so on.
fn literals(names: &[&str]) -> String {
    let literal = |(index, name)| format!(r#"name{index}: .string "{name}" | "#);
    ".lit | ".to_owned() + &String::from_iter(names.iter().enumerate().map(literal))
}

/// A table from which to register these cvars.
fn cvar_table(names: &[&str]) -> String {
    let row = |index| format!(".word variable, name{index}, name0, 0 | ");
    String::from_iter((0..names.len()).map(row)) + &literals(names)
}

fn detected(code: &str, data: &str, expected: Option<Dialect>) -> (ModuleKind, Dialect) {
    let file = module(&format!(
        "ENTER {FRAME} | {code} PUSH | LEAVE {FRAME} | .data | .word 0 | {data}
         .bss | variable: .zero 400000"
    ));
    let resemblance = Fingerprint::of(&file).unwrap().resemblance(expected);
    assert!(resemblance.standard);
    (resemblance.interface.kind, resemblance.interface.dialect)
}

fn dialect(code: &str, data: &str) -> Dialect {
    detected(code, data, None).1
}

/// Pushes the address of a local with so many bytes.
fn local(bytes: usize) -> String {
    format!("LOCAL {}", FRAME - bytes)
}

#[test]
fn text_that_never_reaches_the_engine_counts_for_nothing() {
    let text = literals(&[&URBAN_TERROR_CVARS[..], &["q3ut4", "urbanterror"]].concat());
    for &kind in ModuleKind::ALL {
        let found = detected(&usual_calls(kind, 50), &text, None);
        assert_eq!(found, (kind, Dialect::Q3));
    }
}

#[test]
fn a_game_is_known_by_the_cvars_that_it_registers() {
    let game = usual_calls(ModuleKind::Qagame, 46);
    let table = cvar_table(&URBAN_TERROR_CVARS);
    assert_eq!(dialect(&game, &table), Dialect::Urt);
    let borrowed = cvar_table(&URBAN_TERROR_CVARS[..2]);
    assert_eq!(dialect(&game, &borrowed), Dialect::Q3);

    let register = |name| call(3, &["CONST 0", name, "CONST name0", "CONST 0"]);
    let one_by_one = ["CONST name0", "CONST name1", "CONST name2"].map(register);
    let names = literals(&URBAN_TERROR_CVARS);
    assert_eq!(
        dialect(&(game + &one_by_one.concat()), &names),
        Dialect::Urt
    );
}

#[test]
fn a_buffer_that_is_too_small_for_a_dialects_struct_speaks_against_it() {
    let table = cvar_table(&URBAN_TERROR_CVARS);
    for (bytes, found) in [(4108, Dialect::Urt), (3136, Dialect::Q3)] {
        let code = usual_calls(ModuleKind::Ui, 50) + &call(44, &[&local(bytes)]);
        for expected in [None, Some(Dialect::Urt)] {
            assert_eq!(detected(&code, &table, expected).1, found);
        }
    }
}

#[test]
fn a_small_modules_one_buffer_tells_its_kind_and_dialect() {
    let code = call(44, &[&local(3084)]);
    for expected in [None, Some(Dialect::Urt)] {
        let found = detected(&code, &literals(&["q3ut4"]), expected);
        assert_eq!(found, (ModuleKind::Ui, Dialect::Q3));
    }
}

#[test]
fn one_odd_call_does_not_make_a_mod_another_games() {
    // Jedi Outcast registers a sound with one argument, and so do some mods of Quake 3.
    let code = usual_calls(ModuleKind::Ui, 31) + &call(31, &["CONST 0"]);
    assert_eq!(detected(&code, "", None), (ModuleKind::Ui, Dialect::Q3));
}

#[test]
fn a_cgame_is_dated_by_the_distance_between_its_snapshots() {
    let store = |offset| format!("LOCAL 100 | CONST variable+{offset} | STORE4 | ");
    let table = cvar_table(&PADMAN_CVARS);
    for (bytes, found) in [(53772, Dialect::Wop1_6), (107_020, Dialect::Wop)] {
        let code = usual_calls(ModuleKind::Cgame, 60) + &store(bytes) + &store(0);
        for expected in [None, Some(Dialect::Wop), Some(Dialect::Wop1_6)] {
            assert_eq!(detected(&code, &table, expected).1, found);
        }
    }
}
