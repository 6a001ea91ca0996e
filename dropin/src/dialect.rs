//! Finds the engine's dialect, from the cvar `qvm_dialect`.
//!
//! That is read, with any file that it names, through traps that have Quake 3's numbers in every
//! dialect that the drop-in can serve.

use crate::commands;
use crate::engine::{Engine, Request};
use qvm_runtime::CallError;
use qvm_runtime::traps::{Catalog, Description, Dialect, Trap};
use std::ffi::CStr;

pub(crate) const CVAR: &CStr = c"qvm_dialect";

/// A wrong name is a warning, like any other setting. A wrong file is an error, as it is for an
/// engine that Quake 3's table does not fit.
pub(crate) fn read(engine: Engine) -> Result<Description, CallError> {
    let value = engine.cvar(CVAR)?;
    let value = value.trim();
    let dialect = if Description::is_file_name(value) {
        read_file(engine, value)?
    } else if value.is_empty() {
        Description::default()
    } else {
        match Description::find(value) {
            Ok(dialect) => dialect,
            Err(error) => {
                engine.warn(&format!("qvm_dialect: {error}; using {}", Dialect::Q3))?;
                Description::default()
            }
        }
    };
    let usable = check(&dialect.catalog(engine.kind));
    usable.map_err(|need| CallError::host(format!("qvm_dialect: in {dialect}, {need}")))?;
    Ok(dialect)
}

fn read_file(engine: Engine, path: &str) -> Result<Description, CallError> {
    let refused = |cause| CallError::host(format!("qvm_dialect: {}: {cause}", path.escape_debug()));
    let Some(text) = engine.read_file(path)? else {
        return Err(refused("the engine finds no such file".into()));
    };
    Description::from_toml(text).map_err(|error| refused(error.to_string()))
}

/// Checks that the drop-in can make its own requests, and know when to stop.
fn check(catalog: &Catalog) -> Result<(), String> {
    let quake3 = Catalog::new(catalog.module(), Dialect::Q3);
    for request in Request::EARLY.iter().chain(Request::LATE) {
        if let Some(standard) = request.trap(&quake3)
            && !request
                .trap(catalog)
                .is_some_and(|trap| has_same_words(trap, standard))
        {
            let name = standard.name;
            return Err(format!(
                "the drop-in needs {name}, with Quake 3's arguments"
            ));
        }
    }
    for request in Request::EARLY {
        let standard = request.number(&quake3);
        if request.number(catalog) != standard {
            let name = quake3.get(standard).map_or("", |trap| trap.name);
            return Err(format!("the drop-in needs {name} to be trap {standard}"));
        }
    }
    let shutdown = commands::shutdown(catalog.module());
    if catalog.call(shutdown) != Some(shutdown) {
        let number = shutdown.command();
        return Err(format!(
            "the drop-in needs command {number} to shut the module down"
        ));
    }
    Ok(())
}

/// Structs may differ, as the drop-in passes none of them.
fn has_same_words(trap: &Trap, standard: &Trap) -> bool {
    let words = |trap: &Trap| {
        let arguments = trap.arguments.iter();
        Vec::from_iter(arguments.map(|it| (it.name, std::mem::discriminant(&it.kind))))
    };
    words(trap) == words(standard)
}
