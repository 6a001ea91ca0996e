//! The module with one error for each command.

use qvm_runtime::traps::{Catalog, Dialect, ModuleKind, Provider};
use qvm_runtime::{Caller, Config, Instance, Module, TrapTable};
use qvm_tools::{Sources, Symbols};
use std::path::{Path, PathBuf};

pub const MODULE: &[u8] = include_bytes!("../data/errors/errors.qvm");

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/errors")
}

pub fn names() -> Symbols {
    Symbols::open(&folder().join("errors.map")).unwrap()
}

pub fn sources() -> Symbols {
    Symbols::default().with_sources(Sources::open(&[folder()], MODULE).unwrap())
}

pub fn catalog() -> Catalog {
    Catalog::new(ModuleKind::Qagame, Dialect::Q3)
}

/// Every trap of the engine's does nothing.
pub fn instance(file: &[u8], config: Config) -> Instance<()> {
    let module = Module::with_config(file, &qvm_workbench::stepping(config)).unwrap();
    let mut table = TrapTable::new();
    for trap in catalog().iter() {
        if !matches!(trap.provider, Provider::Builtin(_)) {
            table.bind(trap.number, trap.name, |_: &mut Caller<()>| Ok(0));
        }
    }
    Instance::new(&module, &table, ()).unwrap()
}

/// The line that has this text, as `file.c:12`.
pub fn line_with(text: &str) -> String {
    let find = |file| {
        let source = std::fs::read_to_string(folder().join(file)).unwrap();
        let index = source.lines().position(|line| line.contains(text))?;
        Some(format!("{file}:{}", index + 1))
    };
    ["errors.c", "helpers.c"]
        .into_iter()
        .find_map(find)
        .unwrap()
}
