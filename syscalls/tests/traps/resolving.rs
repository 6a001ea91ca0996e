//! Checks calls from the metadata alone, as a tool that forwards them does.

use crate::guest::{END, Guest};
use qvm_core::{Fault, TrapNumber};
use qvm_syscalls::ModuleKind::{Cgame, Qagame};
use qvm_syscalls::Value::{self, Buffer, Float, Int, Null};
use qvm_syscalls::{Catalog, Dialect, ModuleKind, StandardTraps};

fn resolve(module: ModuleKind, number: u32, words: &[i32]) -> Result<Vec<Value>, Fault> {
    let mut guest = Guest::new(StandardTraps::new(module, Dialect::Q3), ());
    guest.put(0x100, b"text\0");
    guest.put(0x200, &[b'x'; 300]);
    guest.put(END - 3, b"ab\0");
    let trap = Catalog::new(module, Dialect::Q3)
        .get(TrapNumber(number))
        .unwrap();
    trap.resolve(guest.memory(), words, 8)
        .map(|values| values.to_vec())
}

#[test]
fn words_become_values_and_ranges() {
    let trace = resolve(Qagame, 24, &[END + 16, 0, 0, 32, 48, 5, -1]).unwrap();
    assert_eq!(
        trace,
        [
            Buffer(16..72),
            Buffer(0..12),
            Null,
            Buffer(32..44),
            Buffer(48..60),
            Int(5),
            Int(-1)
        ]
    );
    let character = resolve(Qagame, 500, &[0x100, 2.5_f32.to_bits() as i32]).unwrap();
    assert_eq!(character, [Value::String(0x100..0x104), Float(2.5)]);
}

#[test]
fn each_kind_of_extent_is_measured() {
    let arrays = resolve(Qagame, 15, &[16, 3, 600, 4000, 500]).unwrap();
    assert_eq!(
        [&arrays[0], &arrays[3]],
        [&Buffer(16..1816), &Buffer(4000..8000)]
    );
    assert_eq!(
        resolve(Cgame, 87, &[1, 3, 16, 2]).unwrap()[2],
        Buffer(16..160)
    );
    assert_eq!(
        resolve(Qagame, 520, &[0x100]).unwrap(),
        [Buffer(0x100..0x105)]
    );
    assert_eq!(resolve(Qagame, 558, &[1, 16]).unwrap()[1], Buffer(16..1040));
    assert_eq!(
        resolve(Qagame, 102, &[16, END - 3, 64]).unwrap()[1],
        Buffer(0xfffd..0xffff)
    );
}

#[test]
fn only_the_null_file_takes_a_negative_length() {
    assert_eq!(
        resolve(Qagame, 11, &[16, -1, 0]).unwrap()[0],
        Buffer(16..16)
    );
    assert!(resolve(Qagame, 11, &[16, -1, 1]).is_err());
}

#[test]
fn hostile_extents_are_faults() {
    assert!(resolve(Cgame, 87, &[1, -3, 16, -2]).is_err());
    assert!(resolve(Cgame, 87, &[1, i32::MAX, 16, i32::MAX]).is_err());
    assert!(resolve(Qagame, 15, &[16, 1, 516, 16, 0x2000_0000]).is_err());
    assert!(resolve(Qagame, 36, &[0, END - 23]).is_err());
    assert!(resolve(Qagame, 521, &[0x200, 0]).is_err());
}
