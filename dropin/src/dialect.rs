//! Finds the engine's dialect, from the setting `qvm_dialect`.
//!
//! The dialect says which words are pointers, so a module that could choose it could have the
//! engine write anywhere. Until it is known, the only traps made are those that have Quake 3's
//! numbers in every dialect that the drop-in can serve.

use crate::commands;
use crate::engine::{Engine, Request};
use crate::folders::Folders;
use crate::launch::Launch;
use qvm_runtime::CallError;
use qvm_runtime::traps::{Catalog, Description, Dialect};
use std::ffi::CStr;
use std::path::PathBuf;

pub(crate) const SETTING: &CStr = c"qvm_dialect";

/// A wrong name is a warning, like any other setting. A wrong file is an error, as it is for an
/// engine that Quake 3's table does not fit.
pub(crate) fn read(engine: Engine, launch: &Launch) -> Result<Description, CallError> {
    let value = launch.setting(&SETTING.to_string_lossy());
    let dialect = match value.unwrap_or_default() {
        "" => Description::default(),
        file if Description::is_file_name(file) => read_file(engine, launch, file)?,
        name => match Description::find(name) {
            Ok(dialect) => dialect,
            Err(error) => {
                engine.warn(&format!("qvm_dialect: {error}; using {}", Dialect::Q3))?;
                Description::default()
            }
        },
    };
    let usable = check(&dialect.catalog(engine.kind));
    usable.map_err(|need| CallError::host(format!("qvm_dialect: in {dialect}, {need}")))?;
    Ok(dialect)
}

/// A relative name is looked for in the working folder, and in the mod's under the base path.
fn read_file(engine: Engine, launch: &Launch, name: &str) -> Result<Description, CallError> {
    let folders = Folders::read(engine)?;
    let game = launch.cvar("fs_game").unwrap_or_default();
    let places = [PathBuf::from(name), folders.base.join(game).join(name)];
    let is_trusted = |file: &&PathBuf| file.is_file() && !folders.are_open_to_modules(file);
    let Some(file) = places.iter().find(is_trusted) else {
        return Err(CallError::host(format!(
            "qvm_dialect: there is no {name:?} outside the home path and the paks, where a module \
             could replace it; keep it elsewhere, and give its full path"
        )));
    };
    Description::from_file(file).map_err(|error| CallError::host(format!("qvm_dialect: {error}")))
}

/// Checks that the drop-in can make its own requests, and know when to stop.
fn check(catalog: &Catalog) -> Result<(), String> {
    let quake3 = Catalog::new(catalog.module(), Dialect::Q3);
    for request in Request::EARLY.iter().chain(Request::LATE) {
        if let Some(standard) = request.trap(&quake3)
            && !request.is_as_in_quake3(catalog)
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
