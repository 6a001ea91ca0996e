//! Compares the structs with the layouts taken from the engines.

use super::declarations;
use crate::{Description, Dialect};
use std::collections::BTreeSet;

#[test]
fn the_layouts_that_descriptions_work_out_are_the_compilers() {
    for declaration in declarations() {
        let dialect = declaration.dialect.parse().unwrap_or(Dialect::Q3);
        let layout = Description::from(dialect).layout(declaration.name).unwrap();
        assert_eq!(layout.size(), declaration.size, "{}", declaration.name);
        let declared = declaration.fields.iter().map(|field| field.bytes.clone());
        assert!(layout.fields().map(|field| field.range()).eq(declared));
    }
}

#[test]
fn layouts_match_the_engines() {
    let plain = |name: &str| name.replace("r#", "").replace('_', "").to_lowercase();
    let mut ours = BTreeSet::new();
    for declaration in declarations() {
        let (name, dialect) = (declaration.name, declaration.dialect);
        ours.insert(format!("{name} {dialect} * 0 {} struct", declaration.size));
        for field in declaration.fields {
            if !matches!(field.name, "bytes" | "padding") {
                let (offset, size) = (field.bytes.start, field.bytes.len());
                let (field, kind) = (plain(field.name), field.element);
                ours.insert(format!("{name} {dialect} {field} {offset} {size} {kind}"));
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
