//! Works out a dialect's commands.

use super::outline::Item;
use super::pool::Pool;
use crate::exports::Export;
use crate::layout::is_same_name;
use crate::{ArgumentKind, ModuleKind, Returns};

/// What `vmMain` takes after the command.
const MOST_ARGUMENTS: usize = 12;

static ARGUMENT_NAMES: Pool<[&str]> = Pool::new();

pub(super) fn export(module: ModuleKind, number: u32, item: &Item) -> Result<Export, String> {
    let arguments = argument_names(item)?;
    let mut export = Export {
        module,
        command: number.cast_signed(),
        name: item.heading.name,
        returns: item.heading.returns.unwrap_or(Returns::Void),
        arguments: arguments.unwrap_or_default(),
        standard: None,
    };
    let Some(name) = item.standard else {
        return Ok(export);
    };
    let mut declared = Export::ALL.iter();
    let Some(standard) = declared.find(|it| it.module == module && it.name == name) else {
        return Err(format!(
            "no standard command of {module} is called {name}: a new one needs `->`"
        ));
    };
    export.standard = standard.standard;
    export.returns = standard.returns;
    export.arguments = arguments.unwrap_or(standard.arguments);
    let mut pairs = export.arguments.iter().zip(standard.arguments);
    if !pairs.all(|(given, declared)| is_same_name(given, declared)) {
        let declared = standard.arguments.join(", ");
        return Err(format!(
            "{name}({declared}) can only gain or lose arguments at its end"
        ));
    }
    Ok(export)
}

/// The arguments that a command lists, if it does.
fn argument_names(item: &Item) -> Result<Option<&'static [&'static str]>, String> {
    if item.null.is_some() || item.forward || !item.defaults.is_empty() {
        return Err("a command cannot have `null`, `forward` or `defaults`".into());
    }
    let Some(parameters) = &item.heading.parameters else {
        return Ok(None);
    };
    let mut typed = parameters.iter().filter_map(|it| it.typed);
    if parameters.len() > MOST_ARGUMENTS || typed.any(|it| it.kind != ArgumentKind::Int) {
        return Err(format!(
            "a command takes only ints, and at most {MOST_ARGUMENTS}"
        ));
    }
    let names = Vec::from_iter(parameters.iter().map(|it| it.name));
    Ok(Some(ARGUMENT_NAMES.keep(&names)))
}
