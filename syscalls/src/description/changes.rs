//! Applies a file's differences to the outline of its base.

use super::error::{Blame, Mistake};
use super::file::{Entry, File, Parsed, Removal, Run, Shift, StructChanges, Table, parse_number};
use super::outline::{EngineCvar, Item, Numbering, Outline, StructKey, StructOutline};
use super::pool::keep;
use super::syntax::{FieldLine, capitalised, dialect_name, identifier, is_primitive};
use crate::layout::is_same_name;
use serde_spanned::Spanned;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub(super) const LAST_TRAP: u32 = 4095;
pub(super) const LAST_COMMAND: u32 = 63;

const MOST_STRUCTS: usize = 256;
const MOST_FIELDS: usize = 512;
const MOST_CVARS: usize = 256;

impl File {
    pub fn apply_to(&self, base: &Outline) -> Result<Outline, Mistake> {
        fn change<T: Copy>(rule: &mut T, written: Option<Parsed<T>>) {
            *rule = written.map_or(*rule, |Parsed(written)| written);
        }

        let mut outline = base.clone();
        if let Some(name) = &self.name {
            outline.name = dialect_name(name.get_ref()).at(name)?;
        }
        let (rules, written) = (&mut outline.rules, &self.rules);
        change(&mut rules.snapping, written.snapping);
        change(&mut rules.usercmds, written.usercmds);
        change(&mut rules.files, written.files);
        change(&mut rules.engine.nan_branches, written.nan_branches);
        change(&mut rules.engine.float_to_int, written.float_to_int);
        change(&mut rules.engine.memset_result, written.memset_result);
        for (name, value) in &self.constants {
            let name = capitalised(name.get_ref()).at(name)?;
            outline.constants.insert(name, value.0);
        }
        for (key, default) in &self.cvars {
            let name = keep(identifier(key.get_ref()).at(key)?);
            let default = keep(&default.0);
            let cvars = &mut outline.cvars;
            cvars.insert(name.to_ascii_lowercase(), EngineCvar { name, default });
            if cvars.len() > MOST_CVARS {
                return Err(format!("a dialect has at most {MOST_CVARS} cvars")).at(key);
            }
        }
        for (name, changes) in &self.structs {
            change_struct(&mut outline.structs, name, changes)?;
        }
        for (module, changes) in outline.modules.iter_mut().zip(self.modules()) {
            let (removals, shifts) = (&changes.remove, &changes.shift);
            module.traps = renumber(&module.traps, removals, shifts, &changes.traps, LAST_TRAP)?;
            let (removals, runs) = (&changes.remove_commands, &changes.commands);
            module.commands = renumber(&module.commands, removals, &[], runs, LAST_COMMAND)?;
        }
        Ok(outline)
    }

    /// Blames a struct's field where it was written, or else the struct.
    pub fn blame_field(&self, structure: &str, field: &FieldLine, cause: String) -> Mistake {
        let changes_of = |name| {
            self.structs
                .iter()
                .find(|(it, _)| is_same_name(it.get_ref(), name))
        };
        // A struct that is not changed itself can outgrow the limit through one that is.
        let changed = changes_of(structure).or_else(|| changes_of(field.element));
        let Some((name, changes)) = changed.or(self.structs.first()) else {
            return Mistake::new(None, cause);
        };
        let lists = [&changes.retype, &changes.append].into_iter();
        let mut lines = lists
            .chain(changes.after.values())
            .chain(&changes.fields)
            .flatten();
        match (lines.find(|line| line.get_ref().0 == *field), &changes.size) {
            (Some(line), _) => Mistake::at(line, cause),
            (None, Some(size)) => Mistake::at(size, cause),
            (None, None) => Mistake::at(name, cause),
        }
    }
}

/// Each entry of a table of runs, with its number and the place where it was written.
pub(super) fn numbered(runs: &Table<Run>) -> Result<Vec<(u32, Spanned<&Entry>)>, Mistake> {
    let mut numbered = Vec::new();
    for (key, run) in runs {
        let first = parse_number(key.get_ref()).at(key)?;
        let entries = match run {
            Run::One(entry) => vec![Spanned::new(key.span(), entry)],
            Run::Many(list) => {
                Vec::from_iter(list.iter().map(|it| Spanned::new(it.span(), it.get_ref())))
            }
        };
        let numbers = (0..).map(|offset| first.saturating_add(offset));
        numbered.extend(numbers.zip(entries));
    }
    Ok(numbered)
}

fn renumber(
    base: &Numbering,
    removals: &[Spanned<Removal>],
    shifts: &[Spanned<Shift>],
    runs: &Table<Run>,
    last: u32,
) -> Result<Numbering, Mistake> {
    let numbers = BTreeMap::from_iter(base.iter().map(|(n, item)| (item.heading.name, *n)));
    let mut kept = base.clone();
    for removal in removals {
        let removed = match removal.get_ref() {
            Removal::Numbers(removed) => removed.clone(),
            Removal::Name(name) => match numbers.get(name) {
                Some(&number) => number..=number,
                None => return Err(format!("the base has no {name} here")).at(removal),
            },
        };
        check_run(&removed, last).at(removal)?;
        kept.extract_if(removed, |_, _| true).for_each(drop);
    }

    let mut written = Numbering::new();
    let mut names = BTreeSet::new();
    for (number, entry) in numbered(runs)? {
        let name = entry.get_ref().trap.0.name;
        check_run(&(number..=number), last).at(&entry)?;
        if !names.insert(name) {
            return Err(format!("{name} is given two numbers")).at(&entry);
        }
        let inherited = numbers.get(name).map(|number| &base[number]);
        let item = completed(entry.get_ref(), inherited).at(&entry)?;
        if let Some(other) = written.insert(number, item) {
            let other = other.heading.name;
            return Err(format!("{name} and {other} are both number {number}")).at(&entry);
        }
    }
    kept.retain(|_, item| !names.contains(item.heading.name));

    shift(&mut kept, shifts, last)?;
    kept.extend(written);
    Ok(kept)
}

fn shift(items: &mut Numbering, shifts: &[Spanned<Shift>], last: u32) -> Result<(), Mistake> {
    let mut shifted = BTreeSet::new();
    let mut moving = Vec::new();
    for shift in shifts {
        let &Shift { from, to, by } = shift.get_ref();
        check_run(&(from..=to), last).at(shift)?;
        if let Some(twice) = (from..=to).find(|&number| !shifted.insert(number)) {
            return Err(format!("{twice} is shifted twice")).at(shift);
        }
        for (number, item) in items.extract_if(from..=to, |_, _| true) {
            let Some(landing) = number.checked_add_signed(by).filter(|&it| it <= last) else {
                let name = item.heading.name;
                return Err(format!("{name} would land outside 0 to {last}")).at(shift);
            };
            moving.push((shift, landing, item));
        }
    }
    for (shift, landing, item) in moving {
        let name = item.heading.name;
        if let Some(other) = items.insert(landing, item) {
            let other = other.heading.name;
            return Err(format!(
                "{name} would land on {landing}, which is still {other}"
            ))
            .at(shift);
        }
    }
    Ok(())
}

fn check_run(numbers: &RangeInclusive<u32>, last: u32) -> Result<(), String> {
    let (start, end) = (*numbers.start(), *numbers.end());
    if end > last {
        return Err(format!("{end} is not a number from 0 to {last}"));
    }
    if start > end {
        return Err(format!("the run from {start} to {end} goes backwards"));
    }
    Ok(())
}

/// What an entry means, given the base's item of the same name.
fn completed(entry: &Entry, inherited: Option<&Item>) -> Result<Item, String> {
    let Parsed(heading) = &entry.trap;
    let name = heading.name;
    let mut item = Item {
        heading: heading.clone(),
        standard: entry.r#as.as_deref().map(capitalised).transpose()?,
        defaults: BTreeMap::new(),
        null: entry.null.map(|result| result.0),
        forward: entry.forward,
        about: entry.about.as_ref().map(|about| keep(&about.0)),
    };
    for (argument, value) in &entry.defaults {
        let argument = keep(identifier(argument.get_ref())?);
        item.defaults.insert(argument, value.0);
    }
    let adapts = item.standard.is_some() || !item.defaults.is_empty();
    if heading.returns.is_some() {
        return match adapts {
            true => Err(format!(
                "`->` makes {name} new, so it cannot have `as` or `defaults`"
            )),
            false => Ok(item),
        };
    }
    if item.null.is_some() || item.forward {
        return Err(format!(
            "`null` and `forward` are for a new trap: give {name} its arguments and `->`"
        ));
    }
    let is_only_named = heading.parameters.is_none() && !adapts;
    if is_only_named && let Some(inherited) = inherited {
        return Ok(Item {
            about: item.about.or(inherited.about),
            ..inherited.clone()
        });
    }
    let standard = item.standard.or(inherited.and_then(|it| it.standard));
    item.standard = standard.or(Some(name));
    Ok(item)
}

fn change_struct(
    structs: &mut BTreeMap<StructKey, StructOutline>,
    key: &Spanned<String>,
    changes: &StructChanges,
) -> Result<(), Mistake> {
    let name = keep(identifier(key.get_ref()).at(key)?);
    let is_replaced = changes.fields.is_some() || changes.size.is_some();
    if !structs.contains_key(&StructKey::new(name)) {
        check_new_struct(structs, name, is_replaced).at(key)?;
    }
    let fields = Vec::new();
    let outline = structs.entry(StructKey::new(name));
    let outline = outline.or_insert(StructOutline { name, fields });
    if is_replaced {
        outline.fields.clear();
    }
    if let Some(size) = &changes.size {
        check_size(name, *size.get_ref(), changes).at(size)?;
        outline
            .fields
            .push(StructOutline::opaque_field(*size.get_ref()));
    }
    outline.insert(outline.fields.len(), changes.fields.iter().flatten())?;

    for field in &changes.remove {
        let position = outline.position(field.get_ref()).at(field)?;
        outline.fields.remove(position);
    }
    for line in &changes.retype {
        let Parsed(field) = *line.get_ref();
        let position = outline.position(field.name).at(line)?;
        outline.fields[position] = field;
    }
    for (field, lines) in &changes.after {
        let position = outline.position(field.get_ref()).at(field)?;
        outline.insert(position + 1, lines.iter())?;
    }
    outline.insert(outline.fields.len(), changes.append.iter())?;
    if outline.fields.is_empty() {
        return Err(format!("{name} has no fields")).at(key);
    }
    Ok(())
}

fn check_new_struct(
    structs: &BTreeMap<StructKey, StructOutline>,
    name: &str,
    has_fields: bool,
) -> Result<(), String> {
    if let Some(meant) = structs.get(&StructKey::new(&format!("{name}_t"))) {
        return Err(format!("there is no struct {name}: write {}", meant.name));
    }
    if is_primitive(&name.to_ascii_lowercase()) {
        return Err(format!("{name} is already a type"));
    }
    if !has_fields {
        return Err(format!(
            "the base has no struct {name}, and a new one needs `fields` or `size`"
        ));
    }
    if structs.len() == MOST_STRUCTS {
        return Err(format!("there can be at most {MOST_STRUCTS} structs"));
    }
    Ok(())
}

fn check_size(name: &str, size: usize, changes: &StructChanges) -> Result<(), String> {
    if changes.fields.is_some() {
        return Err("give `fields` or `size`, not both".into());
    }
    if StructOutline::has_declared_fields(name) {
        return Err(format!(
            "the services use the fields of {name}, so it cannot have `size`"
        ));
    }
    if size == 0 {
        return Err("a struct has at least one byte".into());
    }
    Ok(())
}

impl StructOutline {
    fn position(&self, field: &str) -> Result<usize, String> {
        let field = identifier(field)?;
        let position = self
            .fields
            .iter()
            .position(|it| is_same_name(it.name, field));
        position.ok_or_else(|| format!("{} has no field {field}", self.name))
    }

    fn insert<'a>(
        &mut self,
        first: usize,
        lines: impl Iterator<Item = &'a Spanned<Parsed<FieldLine>>>,
    ) -> Result<(), Mistake> {
        for (position, line) in (first..).zip(lines) {
            let Parsed(field) = *line.get_ref();
            if self.position(field.name).is_ok() {
                return Err(format!("{} already has a field {}", self.name, field.name)).at(line);
            }
            if self.fields.len() == MOST_FIELDS {
                return Err(format!("a struct can have at most {MOST_FIELDS} fields")).at(line);
            }
            self.fields.insert(position, field);
        }
        Ok(())
    }
}
