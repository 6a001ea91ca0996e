//! Reads a dialect's file.

use super::changes::{Changes, Edit, Entry, ModuleChanges, Removal, Shift, StructChange};
use super::error::{Mistake, Place, Placed, quoted};
use super::node::{Node, Table, place_of};
use super::outline::{Item, StructOutline, slot};
use super::pool::keep;
use super::syntax::{FieldLine, Heading, capitalised, dialect_name, identifier};
use crate::{Dialect, ModuleKind};

/// The version of the format.
pub(super) const FORMAT: i64 = 1;

pub(super) const MOST_FILE_BYTES: usize = 1 << 20;
const MOST_ABOUT_BYTES: usize = 1024;

const TOP_KEYS: &[&str] = &[
    "format",
    "name",
    "base",
    "rules",
    "constants",
    "structs",
    "qagame",
    "cgame",
    "ui",
];

const RULES: &[&str] = &[
    "snapping",
    "usercmds",
    "files",
    "nan_branches",
    "float_to_int",
    "memset_result",
];

/// What a text is to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expected {
    /// A whole file, which gives its format and name.
    File,
    /// Further differences from a description that is at hand.
    Differences,
}

pub(super) struct Document {
    pub base: Dialect,
    pub changes: Changes,
}

pub(super) fn read(bytes: &[u8], expected: Expected) -> Result<Document, Mistake> {
    if bytes.len() > MOST_FILE_BYTES {
        let cause = format!("a dialect's file has at most {MOST_FILE_BYTES} bytes");
        return Err(Place::default().mistake(cause));
    }
    let text = str::from_utf8(bytes)
        .map_err(|error| Place(Some(error.valid_up_to())).mistake("the text is not UTF-8"))?;
    let root = toml_edit::Document::parse(text)
        .map_err(|error| place_of(error.span()).mistake(error.message()))?;
    let root = Table::new(Place(Some(0)), root.as_table());

    // A later format may have other keys, so this comes first.
    if expected == Expected::File || root.get("format").is_some() {
        check_format(root.need("format")?)?;
    }
    let root = root.with_only(TOP_KEYS)?;
    if expected == Expected::File {
        root.need("name")?;
    } else if let Some(base) = root.get("base") {
        return Err(base.place.mistake("these differences already have a base"));
    }
    Ok(Document {
        base: root.get("base").map_or(Ok(Dialect::Q3), Node::choice)?,
        changes: read_changes(&root)?,
    })
}

fn check_format(node: Node<'_>) -> Result<(), Mistake> {
    let format: i64 = node.integer()?;
    if format != FORMAT {
        let cause = format!("this version reads format {FORMAT}, not {format}");
        return Err(node.place.mistake(cause));
    }
    Ok(())
}

fn read_changes(root: &Table<'_>) -> Result<Changes, Mistake> {
    let mut changes = Changes::default();
    if let Some(name) = root.get("name") {
        changes.name = Some(name.parsed(dialect_name)?);
    }
    if let Some(rules) = root.get("rules") {
        let rules = rules.table()?.with_only(RULES)?;
        let rule = |key| rules.get(key).map(Node::choice).transpose();
        changes.snapping = rule("snapping")?;
        changes.usercmds = rule("usercmds")?;
        changes.files = rule("files")?;
        changes.nan_branches = rules.get("nan_branches").map(Node::choice).transpose()?;
        changes.float_to_int = rules.get("float_to_int").map(Node::choice).transpose()?;
        changes.memset_result = rules.get("memset_result").map(Node::choice).transpose()?;
    }
    for constant in root.entries("constants")? {
        let name = constant.place.blame(capitalised(constant.key))?;
        changes.constants.insert(name, constant.word()?);
    }
    for structure in root.entries("structs")? {
        changes.structs.push(read_struct(structure)?);
    }
    for &module in ModuleKind::ALL {
        if let Some(node) = root.get(&module.to_string()) {
            changes.modules[slot(module)] = read_module(node)?;
        }
    }
    Ok(changes)
}

fn read_module(node: Node<'_>) -> Result<ModuleChanges, Mistake> {
    let keys = ["remove", "shift", "traps", "remove_commands", "commands"];
    let table = node.table()?.with_only(&keys)?;
    let removals = |key| {
        table
            .items(key)?
            .into_iter()
            .map(read_removal)
            .collect::<Result<_, _>>()
    };
    let mut changes = ModuleChanges::default();
    changes.traps.removals = removals("remove")?;
    changes.commands.removals = removals("remove_commands")?;
    for shift in table.items("shift")? {
        changes.traps.shifts.push(read_shift(shift)?);
    }
    for run in table.entries("traps")? {
        changes.traps.entries.extend(read_run(run)?);
    }
    for run in table.entries("commands")? {
        changes.commands.entries.extend(read_run(run)?);
    }
    Ok(changes)
}

fn parse_number(text: &str) -> Result<u32, String> {
    let number = text.trim().parse();
    number.map_err(|_| format!("{} is not the number of a trap or a command", quoted(text)))
}

fn read_removal(node: Node<'_>) -> Result<Placed<Removal>, Mistake> {
    if !node.is_text() {
        let number = node.integer()?;
        return Ok(node.place.holding(Removal::Numbers(number..=number)));
    }
    let removal = node.parsed(|text| {
        if !text
            .trim()
            .starts_with(|first: char| first.is_ascii_digit())
        {
            return capitalised(text).map(Removal::Name);
        }
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Ok(Removal::Numbers(parse_number(first)?..=parse_number(last)?))
    })?;
    Ok(node.place.holding(removal))
}

fn read_shift(node: Node<'_>) -> Result<Placed<Shift>, Mistake> {
    let table = node.table()?.with_only(&["from", "to", "by"])?;
    Ok(node.place.holding(Shift {
        numbers: table.need("from")?.integer()?..=table.need("to")?.integer()?,
        by: table.need("by")?.integer()?,
    }))
}

/// One item, or a list of them, numbered from the key on.
fn read_run(node: Node<'_>) -> Result<Vec<Entry>, Mistake> {
    let mut number = node.place.blame(parse_number(node.key))?;
    let nodes = if node.is_list() {
        node.list()?
    } else {
        vec![node]
    };
    let mut entries = Vec::new();
    for node in nodes {
        entries.push(Entry {
            place: node.place,
            number,
            item: read_item(node)?,
        });
        number = number.saturating_add(1);
    }
    Ok(entries)
}

fn read_item(node: Node<'_>) -> Result<Item, Mistake> {
    if node.is_text() {
        return node.parsed(Heading::parse).map(Item::new);
    }
    let table = node
        .table()
        .map_err(|_| node.is_not("a string or a table"))?;
    let table = table.with_only(&["trap", "as", "defaults", "null", "forward", "about"])?;
    let mut item = Item::new(table.need("trap")?.parsed(Heading::parse)?);
    item.standard = table
        .get("as")
        .map(|it| it.parsed(capitalised))
        .transpose()?;
    item.null = table.get("null").map(Node::word).transpose()?;
    item.forward = table.get("forward").map_or(Ok(false), Node::flag)?;
    item.about = table
        .get("about")
        .map(|it| it.parsed(parse_about))
        .transpose()?;
    for default in table.entries("defaults")? {
        item.defaults.insert(key_name(default)?, default.word()?);
    }
    Ok(item)
}

fn parse_about(text: &str) -> Result<&'static str, String> {
    if text.len() > MOST_ABOUT_BYTES || text.contains(char::is_control) {
        return Err(format!(
            "`about` is one line of up to {MOST_ABOUT_BYTES} bytes"
        ));
    }
    Ok(keep(text))
}

fn key_name(node: Node<'_>) -> Result<&'static str, Mistake> {
    node.place.blame(identifier(node.key)).map(keep)
}

fn read_struct(node: Node<'_>) -> Result<StructChange, Mistake> {
    let keys = ["fields", "size", "remove", "retype", "after", "append"];
    let table = node.table()?.with_only(&keys)?;
    let field = |node: Node<'_>| node.parsed(FieldLine::parse);

    let fields = match (table.get("fields"), table.get("size")) {
        (None, None) => None,
        (Some(list), None) => {
            let placed = |node: Node<'_>| Ok(node.place.holding(field(node)?));
            Some(
                list.list()?
                    .into_iter()
                    .map(placed)
                    .collect::<Result<_, _>>()?,
            )
        }
        (None, Some(size)) => Some(vec![read_size(node.key, size)?]),
        (Some(_), Some(size)) => {
            return Err(size.place.mistake("give `fields` or `size`, not both"));
        }
    };

    let mut edits = Vec::new();
    for node in table.items("remove")? {
        let name = keep(node.parsed(identifier)?);
        edits.push(node.place.holding(Edit::Remove(name)));
    }
    for node in table.items("retype")? {
        edits.push(node.place.holding(Edit::Retype(field(node)?)));
    }
    for list in table.entries("after")? {
        let mut previous = key_name(list)?;
        for node in list.list()? {
            let field = field(node)?;
            edits.push(node.place.holding(Edit::After(previous, field)));
            previous = field.name;
        }
    }
    for node in table.items("append")? {
        edits.push(node.place.holding(Edit::Append(field(node)?)));
    }
    Ok(StructChange {
        place: node.place,
        name: key_name(node)?,
        fields,
        edits,
    })
}

fn read_size(structure: &str, node: Node<'_>) -> Result<Placed<FieldLine>, Mistake> {
    if StructOutline::has_declared_fields(structure) {
        let cause = format!("the services use the fields of {structure}, so it cannot have `size`");
        return Err(node.place.mistake(cause));
    }
    match node.integer()? {
        0 => Err(node.place.mistake("a struct has at least one byte")),
        size => Ok(node.place.holding(StructOutline::opaque_field(size))),
    }
}
