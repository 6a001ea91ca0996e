//! Writes a dialect out in full, as a file to start another from.

use super::changes::{LAST_COMMAND, LAST_TRAP};
use super::file::FORMAT;
use super::outline::{Item, Numbering, Outline, StructOutline, slot};
use super::structs::Structs;
use crate::{Argument, ModuleKind, Trap, exports::Export};
use std::fmt::{self, Display, Formatter};
use toml_writer::ToTomlValue;

/// A dialect, and the outline of the built-in one that the file names as its base.
pub(super) struct Listing<'a> {
    pub outline: &'a Outline,
    pub base: &'a Outline,
    pub structs: &'a Structs,
    pub traps: &'a [Vec<Trap>],
    pub exports: &'a [Vec<Export>],
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let outline = self.outline;
        writeln!(f, "format = {FORMAT}")?;
        writeln!(f, "name = \"{}\"", outline.name)?;
        writeln!(f, "base = \"{}\"", outline.family)?;
        writeln!(f, "\n[rules]")?;
        writeln!(f, "snapping = \"{}\"", outline.rules.snapping)?;
        writeln!(f, "usercmds = \"{}\"", outline.rules.usercmds)?;
        writeln!(f, "files = \"{}\"", outline.rules.files)?;
        let engine = outline.rules.engine;
        writeln!(f, "nan_branches = \"{}\"", engine.nan_branches)?;
        writeln!(f, "float_to_int = \"{}\"", engine.float_to_int)?;
        writeln!(f, "memset_result = \"{}\"", engine.memset_result)?;
        writeln!(f, "\n[constants]")?;
        for (name, value) in &outline.constants {
            writeln!(f, "{name} = {value}")?;
        }
        writeln!(f, "\n[cvars]")?;
        for cvar in outline.cvars.values() {
            writeln!(f, "{} = {}", cvar.name, cvar.default.to_toml_value())?;
        }
        for &module in ModuleKind::ALL {
            self.write_module(f, module)?;
        }
        let mut structs = outline.structs.values();
        structs.try_for_each(|structure| self.write_struct(f, structure))
    }
}

impl Listing<'_> {
    fn write_module(&self, f: &mut Formatter<'_>, module: ModuleKind) -> fmt::Result {
        let outline = &self.outline.modules[slot(module)];
        let base = &self.base.modules[slot(module)];
        writeln!(f, "\n[{module}]")?;
        writeln!(
            f,
            "# Nothing is inherited: all that {module} has is listed."
        )?;
        writeln!(f, "remove = [\"0-{LAST_TRAP}\"]")?;
        writeln!(f, "remove_commands = [\"0-{LAST_COMMAND}\"]")?;

        writeln!(f, "\n[{module}.commands]")?;
        for ((number, item), export) in outline.commands.iter().zip(&self.exports[slot(module)]) {
            let arguments = export.arguments.join(", ");
            write_item(f, *number, item, &base.commands, &arguments)?;
        }
        writeln!(f, "\n[{module}.traps]")?;
        for ((number, item), trap) in outline.traps.iter().zip(&self.traps[slot(module)]) {
            let name_of = |argument: &Argument| argument.name;
            let names = Vec::from_iter(trap.arguments.iter().map(name_of));
            write_item(f, *number, item, &base.traps, &names.join(", "))?;
        }
        Ok(())
    }

    fn write_struct(&self, f: &mut Formatter<'_>, structure: &StructOutline) -> fmt::Result {
        let layout = self.structs.layout(structure.name);
        let layout = layout.expect("each outline has been laid out");
        writeln!(f, "\n[structs.{}]", structure.name)?;
        if let Some(size) = structure.opaque_size()
            && !StructOutline::has_declared_fields(structure.name)
        {
            return writeln!(f, "size = {size}");
        }
        writeln!(f, "fields = [ # {} bytes", layout.size())?;
        for (line, field) in structure.fields.iter().zip(layout.fields()) {
            writeln!(f, "    \"{line}\", # at {}", field.offset())?;
        }
        writeln!(f, "]")
    }
}

fn write_item(
    f: &mut Formatter<'_>,
    number: u32,
    item: &Item,
    base: &Numbering,
    arguments: &str,
) -> fmt::Result {
    let heading = &item.heading;
    let options = options_of(item, base);
    if options.is_empty() {
        write!(f, "{number} = \"{heading}\"")?;
    } else {
        let options = options.join(", ");
        write!(f, "{number} = {{ trap = \"{heading}\", {options} }}")?;
    }
    if heading.parameters.is_none() && !arguments.is_empty() {
        write!(f, " # ({arguments})")?;
    }
    writeln!(f)
}

fn options_of(item: &Item, base: &Numbering) -> Vec<String> {
    let name = item.heading.name;
    let mut options = Vec::new();
    // A bare name would take over whatever the base made of it.
    let differs_from_base = || {
        base.values()
            .any(|it| it.heading.name == name && it != item)
    };
    if let Some(standard) = item.standard
        && (standard != name || differs_from_base())
    {
        options.push(format!("as = \"{standard}\""));
    }
    if !item.defaults.is_empty() {
        let defaults = item.defaults.iter();
        let defaults = Vec::from_iter(defaults.map(|(name, value)| format!("{name} = {value}")));
        options.push(format!("defaults = {{ {} }}", defaults.join(", ")));
    }
    if let Some(result) = item.null {
        options.push(format!("null = {result}"));
    }
    if item.forward {
        options.push("forward = true".into());
    }
    if let Some(about) = item.about {
        options.push(format!("about = {}", about.to_toml_value()));
    }
    options
}
