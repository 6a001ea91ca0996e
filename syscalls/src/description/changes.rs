//! The differences between a dialect and its base, and how they are applied.

use super::error::{Mistake, Place, Placed};
use super::outline::{Item, Numbering, Outline, Rule, StructKey, StructOutline};
use super::syntax::{FieldLine, is_primitive};
use crate::layout::is_same_name;
use qvm_core::{FloatToInt, MemsetResult, NanBranches};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub(super) const LAST_TRAP: u32 = 4095;
pub(super) const LAST_COMMAND: u32 = 63;
const MOST_STRUCTS: usize = 256;
const MOST_FIELDS: usize = 512;

#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    pub name: Option<&'static str>,
    pub snapping: Option<Rule>,
    pub usercmds: Option<Rule>,
    pub files: Option<Rule>,
    pub nan_branches: Option<NanBranches>,
    pub float_to_int: Option<FloatToInt>,
    pub memset_result: Option<MemsetResult>,
    pub constants: BTreeMap<&'static str, i32>,
    pub structs: Vec<StructChange>,
    pub modules: [ModuleChanges; 3],
}

#[derive(Clone, Debug, Default)]
pub(super) struct ModuleChanges {
    pub traps: Renumbering,
    pub commands: Renumbering,
}

/// Changes to a module's traps or commands. Removals and shifts use the base's numbers.
#[derive(Clone, Debug, Default)]
pub(super) struct Renumbering {
    pub removals: Vec<Placed<Removal>>,
    pub shifts: Vec<Placed<Shift>>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(super) enum Removal {
    Name(&'static str),
    Numbers(RangeInclusive<u32>),
}

#[derive(Clone, Debug)]
pub(super) struct Shift {
    pub numbers: RangeInclusive<u32>,
    pub by: i32,
}

/// An item as it was written: one that is only named is completed from the base.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub place: Place,
    pub number: u32,
    pub item: Item,
}

#[derive(Clone, Debug)]
pub(super) struct StructChange {
    pub place: Place,
    pub name: &'static str,
    /// Takes the place of all of the base's fields.
    pub fields: Option<Vec<Placed<FieldLine>>>,
    pub edits: Vec<Placed<Edit>>,
}

#[derive(Clone, Debug)]
pub(super) enum Edit {
    Remove(&'static str),
    Retype(FieldLine),
    After(&'static str, FieldLine),
    Append(FieldLine),
}

impl Changes {
    pub fn apply_to(&self, base: &Outline) -> Result<Outline, Mistake> {
        let mut outline = base.clone();
        outline.name = self.name.unwrap_or(base.name);
        outline.rules.snapping = self.snapping.unwrap_or(base.rules.snapping);
        outline.rules.usercmds = self.usercmds.unwrap_or(base.rules.usercmds);
        outline.rules.files = self.files.unwrap_or(base.rules.files);
        let engine = &mut outline.rules.engine;
        engine.nan_branches = self.nan_branches.unwrap_or(engine.nan_branches);
        engine.float_to_int = self.float_to_int.unwrap_or(engine.float_to_int);
        engine.memset_result = self.memset_result.unwrap_or(engine.memset_result);
        outline.constants.extend(&self.constants);
        for change in &self.structs {
            change.apply_to(&mut outline.structs)?;
        }
        for (module, changes) in outline.modules.iter_mut().zip(&self.modules) {
            module.traps = changes.traps.apply_to(&module.traps, LAST_TRAP)?;
            module.commands = changes.commands.apply_to(&module.commands, LAST_COMMAND)?;
        }
        Ok(outline)
    }

    /// Where a struct's field was written, or else the struct.
    pub fn place_of_field(&self, structure: &str, field: &FieldLine) -> Place {
        let change_of = |name| self.structs.iter().find(|it| is_same_name(it.name, name));
        // A struct that is not changed itself can outgrow the limit through one that is.
        let change = change_of(structure).or_else(|| change_of(field.element));
        let change = change.or(self.structs.first());
        change.map_or_else(Place::default, |change| change.place_of(field))
    }
}

impl Renumbering {
    /// Where the item with this number was written.
    pub fn place_of(&self, number: u32) -> Place {
        let entry = self.entries.iter().find(|entry| entry.number == number);
        entry.map_or_else(Place::default, |entry| entry.place)
    }

    fn apply_to(&self, base: &Numbering, last: u32) -> Result<Numbering, Mistake> {
        let numbers = BTreeMap::from_iter(base.iter().map(|(n, item)| (item.heading.name, *n)));
        let mut kept = base.clone();
        for Placed { place, value } in &self.removals {
            let removed = match value {
                Removal::Numbers(removed) => removed.clone(),
                Removal::Name(name) => match numbers.get(name) {
                    Some(&number) => number..=number,
                    None => return Err(place.mistake(format!("the base has no {name} here"))),
                },
            };
            place.blame(check_run(&removed, last))?;
            kept.extract_if(removed, |_, _| true).for_each(drop);
        }

        let mut written = Numbering::new();
        let mut names = BTreeSet::new();
        for entry in &self.entries {
            let (place, number, name) = (entry.place, entry.number, entry.item.heading.name);
            place.blame(check_run(&(number..=number), last))?;
            if !names.insert(name) {
                return Err(place.mistake(format!("{name} is given two numbers")));
            }
            let inherited = numbers.get(name).map(|number| &base[number]);
            let item = place.blame(completed(&entry.item, inherited))?;
            if let Some(other) = written.insert(number, item) {
                let other = other.heading.name;
                return Err(place.mistake(format!("{name} and {other} are both number {number}")));
            }
        }
        kept.retain(|_, item| !names.contains(item.heading.name));

        self.shift(&mut kept, last)?;
        kept.extend(written);
        Ok(kept)
    }

    fn shift(&self, items: &mut Numbering, last: u32) -> Result<(), Mistake> {
        let mut shifted = BTreeSet::new();
        let mut moving = Vec::new();
        for Placed { place, value } in &self.shifts {
            place.blame(check_run(&value.numbers, last))?;
            if let Some(twice) = value.numbers.clone().find(|&it| !shifted.insert(it)) {
                return Err(place.mistake(format!("{twice} is shifted twice")));
            }
            for (number, item) in items.extract_if(value.numbers.clone(), |_, _| true) {
                let landing = number.checked_add_signed(value.by);
                let Some(number) = landing.filter(|&number| number <= last) else {
                    let name = item.heading.name;
                    return Err(place.mistake(format!("{name} would land outside 0 to {last}")));
                };
                let place = *place;
                moving.push(Entry {
                    place,
                    number,
                    item,
                });
            }
        }
        for entry in moving {
            let (number, name) = (entry.number, entry.item.heading.name);
            if let Some(other) = items.insert(number, entry.item) {
                let other = other.heading.name;
                let cause = format!("{name} would land on {number}, which is still {other}");
                return Err(entry.place.mistake(cause));
            }
        }
        Ok(())
    }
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
fn completed(written: &Item, inherited: Option<&Item>) -> Result<Item, String> {
    let (heading, name) = (&written.heading, written.heading.name);
    if heading.returns.is_some() {
        if written.standard.is_some() || !written.defaults.is_empty() {
            return Err(format!(
                "`->` makes {name} new, so it cannot have `as` or `defaults`"
            ));
        }
        return Ok(written.clone());
    }
    if written.null.is_some() || written.forward {
        return Err(format!(
            "`null` and `forward` are for a new trap: give {name} its arguments and `->`"
        ));
    }
    let is_only_named =
        heading.parameters.is_none() && written.standard.is_none() && written.defaults.is_empty();
    if is_only_named && let Some(inherited) = inherited {
        return Ok(Item {
            about: written.about.or(inherited.about),
            ..inherited.clone()
        });
    }
    let standard = written.standard.or(inherited.and_then(|it| it.standard));
    Ok(Item {
        standard: Some(standard.unwrap_or(name)),
        ..written.clone()
    })
}

impl StructChange {
    fn place_of(&self, field: &FieldLine) -> Place {
        let mut listed = self.fields.iter().flatten().rev();
        let listed = listed.find(|it| it.value == *field).map(|it| it.place);
        let edit = self.edits.iter().find(|it| it.value.adds() == Some(field));
        edit.map(|it| it.place).or(listed).unwrap_or(self.place)
    }

    fn apply_to(&self, structs: &mut BTreeMap<StructKey, StructOutline>) -> Result<(), Mistake> {
        let key = StructKey::new(self.name);
        if !structs.contains_key(&key) {
            self.place.blame(self.check_new(structs))?;
        }
        let outline = structs.entry(key).or_insert_with(|| StructOutline {
            name: self.name,
            fields: Vec::new(),
        });
        if let Some(fields) = &self.fields {
            outline.fields.clear();
            for Placed { place, value } in fields {
                place.blame(Edit::Append(*value).apply_to(outline))?;
            }
        }
        for Placed { place, value } in &self.edits {
            place.blame(value.apply_to(outline))?;
        }
        if outline.fields.is_empty() {
            return Err(self.place.mistake(format!("{} has no fields", self.name)));
        }
        Ok(())
    }

    fn check_new(&self, structs: &BTreeMap<StructKey, StructOutline>) -> Result<(), String> {
        let name = self.name;
        if let Some(meant) = structs.get(&StructKey::new(&format!("{name}_t"))) {
            return Err(format!("there is no struct {name}: write {}", meant.name));
        }
        if is_primitive(&name.to_ascii_lowercase()) {
            return Err(format!("{name} is already a type"));
        }
        if self.fields.is_none() {
            return Err(format!(
                "the base has no struct {name}, and a new one needs `fields` or `size`"
            ));
        }
        if structs.len() == MOST_STRUCTS {
            return Err(format!("there can be at most {MOST_STRUCTS} structs"));
        }
        Ok(())
    }
}

impl Edit {
    fn adds(&self) -> Option<&FieldLine> {
        match self {
            Self::Remove(_) => None,
            Self::Retype(field) | Self::After(_, field) | Self::Append(field) => Some(field),
        }
    }

    fn apply_to(&self, outline: &mut StructOutline) -> Result<(), String> {
        let (structure, fields) = (outline.name, &mut outline.fields);
        let find = |name: &str| {
            let position = fields.iter().position(|it| is_same_name(it.name, name));
            position.ok_or_else(|| format!("{structure} has no field {name}"))
        };
        let (position, field) = match *self {
            Self::Remove(name) => {
                fields.remove(find(name)?);
                return Ok(());
            }
            Self::Retype(field) => {
                let position = find(field.name)?;
                fields[position] = field;
                return Ok(());
            }
            Self::After(name, field) => (find(name)? + 1, field),
            Self::Append(field) => (fields.len(), field),
        };
        if find(field.name).is_ok() {
            return Err(format!("{structure} already has a field {}", field.name));
        }
        if fields.len() == MOST_FIELDS {
            return Err(format!("a struct can have at most {MOST_FIELDS} fields"));
        }
        fields.insert(position, field);
        Ok(())
    }
}
