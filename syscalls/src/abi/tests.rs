//! Compares the structs with the layouts taken from the engines.

use super::{AbiType, bots, client, game};
use std::collections::BTreeSet;

/// A field's name, offset, size and type.
type Field = (&'static str, usize, usize, fn() -> String);

pub struct Layout {
    pub name: &'static str,
    pub dialect: &'static str,
    pub size: usize,
    pub fields: &'static [Field],
}

/// Names a field's type, or that of its elements.
pub trait Described {
    fn describe() -> String;
}

macro_rules! described {
    ($($type:ty),* ; $($abi:ident),*) => {
        $(impl Described for $type {
            fn describe() -> String {
                stringify!($type).into()
            }
        })*
        $(impl Described for super::$abi {
            fn describe() -> String {
                Self::C_NAME.into()
            }
        })*
    };
}

described!(u8, i8, u16, i32, f32; EntityNumber, Plane, Trajectory, EntityState, EntityShared, PlayerState);

impl<T: Described, const N: usize> Described for [T; N] {
    fn describe() -> String {
        T::describe()
    }
}

#[test]
fn layouts_match_the_engines() {
    let plain = |name: &str| name.replace("r#", "").replace('_', "").to_lowercase();
    let mut ours = BTreeSet::new();
    for Layout {
        name,
        dialect,
        size,
        fields,
    } in [game::LAYOUTS, client::LAYOUTS, bots::LAYOUTS]
        .into_iter()
        .flatten()
    {
        ours.insert(format!("{name} {dialect} * 0 {size} struct"));
        for (field, offset, size, kind) in *fields {
            if !matches!(*field, "bytes" | "padding") {
                ours.insert(format!(
                    "{name} {dialect} {} {offset} {size} {}",
                    plain(field),
                    kind()
                ));
            }
        }
    }
    let row = |line: &str| {
        let [name, dialect, field, offset, size, kind] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("bad row {line}")
        };
        let kind = kind.split('[').next().unwrap().replace("char", "u8");
        format!("{name} {dialect} {} {offset} {size} {kind}", plain(field))
    };
    let rows = include_str!("../../tests/data/structs.tsv").lines().skip(1);
    // Quake 3's network address never reaches a module.
    let theirs: BTreeSet<_> = rows
        .filter(|line| !line.starts_with("netadr_t\tq3"))
        .map(row)
        .collect();
    assert_eq!(
        ours.symmetric_difference(&theirs).collect::<Vec<_>>(),
        [""; 0]
    );
}
