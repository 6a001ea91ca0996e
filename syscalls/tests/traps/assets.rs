//! The script traps on our preprocessor and filesystem.

use crate::guest::Guest;
use qvm_core::FaultKind;
use qvm_filesystem::{Config, Filesystem};
use qvm_syscalls::{Dialect, ModuleKind, StandardTraps, abi::ScriptToken, bindings::Assets};

const LOAD: u32 = 578;
const FREE: u32 = 579;
const READ: u32 = 580;
const FILE_AND_LINE: u32 = 581;

/// A game that has loaded `text` with these rules, and the trap's result.
fn loaded(dialect: Dialect, text: &str) -> (Guest<Assets>, Result<i32, qvm_core::CallError>) {
    let home = tempfile::tempdir().unwrap();
    let mut config = Config::new(qvm_filesystem::Dialect::Q3);
    let folder = home.path().join(&config.base_game);
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("a.menu"), text).unwrap();
    std::fs::write(folder.join("b.h"), "enum { A, B }\n#define HALF 2.5").unwrap();
    config.home = Some(home.path().into());
    let assets = Assets::new(Filesystem::mount(config).unwrap(), dialect);
    let traps = StandardTraps::new(ModuleKind::Qagame, Dialect::Q3).scripts(|assets| assets);
    let mut guest = Guest::new(traps, assets);
    let name = guest.put(0x100, b"a.menu\0");
    let result = guest.trap(LOAD, &[name]);
    (guest, result)
}

fn next(guest: &mut Guest<Assets>) -> ScriptToken {
    assert_eq!(guest.trap(READ, &[1, 0x200]).unwrap(), 1);
    guest.get(0x200)
}

#[test]
fn a_module_reads_tokens_and_their_lines() {
    let (mut guest, handle) = loaded(Dialect::TremulousGpp, "#include \"b.h\"\nB\nHALF");
    assert_eq!(handle.unwrap(), 1);
    assert_eq!(next(&mut guest).intvalue, 1);
    let half = next(&mut guest);
    assert_eq!((half.r#type, half.subtype), (3, 0x808));
    assert_eq!((half.floatvalue, &half.string[..4]), (2.5, &b"2.5\0"[..]));
    assert_eq!(guest.trap(FILE_AND_LINE, &[1, 0x100, 0x80]).unwrap(), 1);
    assert_eq!(guest.get::<i32>(0x80), 3);
    assert_eq!(guest.trap(READ, &[1, 0x200]).unwrap(), 0);
    assert_eq!(guest.trap(FREE, &[1]).unwrap(), 1);
    assert_eq!(guest.trap(FREE, &[1]).unwrap(), 0);
}

#[test]
fn an_enum_is_a_name_in_quake_3() {
    let (mut guest, _) = loaded(Dialect::Q3, "#include \"b.h\"");
    assert_eq!(&next(&mut guest).string[..5], b"enum\0");
}

#[test]
fn an_endless_script_is_a_fault() {
    let (_, result) = loaded(Dialect::Q3, "#define A B\n#define B A\nA");
    let error = result.unwrap_err();
    assert!(matches!(
        error.fault().unwrap().kind(),
        FaultKind::BadTrapCall(_)
    ));
}
