//! Finds where each compiled file lies in a module, and so where everything that it names does.
//!
//! The order in which the files were linked is not known. A file's code is placed where it matches
//! instruction for instruction. The operands there give the addresses of its variables, and those
//! variables give the addresses that they start with. Whatever is named twice must agree.

use super::assembly::{Expected, Object, Operand, Reference, Unit};
use qvm_core::{Address, Image, Instruction, Opcode, rules};
use std::collections::HashMap;

/// A name that starts with `$` belongs to one unit, and any other to the whole module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Name<'a> {
    unit: Option<usize>,
    text: &'a str,
}

impl<'a> Name<'a> {
    pub fn new(unit: usize, text: &'a str) -> Self {
        let unit = text.starts_with('$').then_some(unit);
        Self { unit, text }
    }
}

/// An object that the module's code can reach.
pub(super) struct Located<'a> {
    pub unit: usize,
    pub object: &'a Object,
    pub address: Address,
}

/// An object is not in the module as its unit has it.
pub(super) struct Differs<'a> {
    pub unit: usize,
    pub object: &'a Object,
}

type Values<'a> = HashMap<Name<'a>, i32>;

pub(super) struct Placement<'a> {
    units: &'a [Unit],
    image: &'a Image,
    /// The first instruction of each unit whose code was found.
    pub starts: Vec<Option<usize>>,
    /// The first instruction that no unit has, if there is one.
    pub first_gap: Option<usize>,
    values: Values<'a>,
}

impl<'a> Placement<'a> {
    pub fn of_code(units: &'a [Unit], image: &'a Image) -> Self {
        let mut placement = Self {
            units,
            image,
            starts: vec![None; units.len()],
            first_gap: None,
            values: Values::new(),
        };
        // A short file could pass for the start of a long one.
        let mut waiting = Vec::from_iter((0..units.len()).filter(|&it| !units[it].code.is_empty()));
        waiting.sort_by_key(|&unit| std::cmp::Reverse(units[unit].code.len()));
        let mut at = 0;
        while at < image.instructions.len() {
            let is_entry = image.instructions[at].opcode == Opcode::Enter;
            let candidates = if is_entry { &waiting[..] } else { &[] };
            match candidates
                .iter()
                .position(|&unit| placement.place(unit, at))
            {
                Some(found) => at += units[waiting.remove(found)].code.len(),
                None => {
                    placement.first_gap.get_or_insert(at);
                    at += 1;
                }
            }
        }
        placement
    }

    /// How many of a unit's instructions have the module's opcodes and numbers, from `start` on.
    pub fn agreement(&self, unit: usize, start: usize) -> usize {
        let pairs = self.units[unit]
            .code
            .iter()
            .zip(&self.image.instructions[start..]);
        let is_alike = |(expected, found): &(&Expected, &Instruction)| {
            let is_other = matches!(expected.operand, Operand::Number(it) if it != found.operand);
            expected.opcode == found.opcode && !is_other
        };
        pairs.take_while(is_alike).count()
    }

    /// Places a unit at `start`, if that agrees with the module and with the units so far.
    fn place(&mut self, unit: usize, start: usize) -> bool {
        let Unit { code, labels, .. } = &self.units[unit];
        if self.agreement(unit, start) < code.len() {
            return false;
        }
        let mut implied = Values::new();
        let mut agrees = |text, value| {
            let name = Name::new(unit, text);
            let known = self.values.get(&name).copied();
            *implied.entry(name).or_insert(known.unwrap_or(value)) == value
        };
        for (label, position) in labels {
            if !agrees(label, (start + position) as i32) {
                return false;
            }
        }
        for (expected, found) in code.iter().zip(&self.image.instructions[start..]) {
            if let Operand::Address(Reference { name, offset }) = &expected.operand
                && !agrees(name, found.operand.wrapping_sub(*offset))
            {
                return false;
            }
        }
        self.values.extend(implied);
        self.starts[unit] = Some(start);
        true
    }

    /// The objects of the placed units, and of those with no code, by rising address.
    pub fn locate_objects(&mut self) -> Result<Vec<Located<'a>>, Differs<'a>> {
        let mut unlocated = HashMap::new();
        // A unit with no code may be another module's, so those that were placed come last, and win.
        let data_only = (0..self.units.len()).filter(|&unit| self.units[unit].code.is_empty());
        let placed = (0..self.units.len()).filter(|&unit| self.starts[unit].is_some());
        for unit in data_only.chain(placed) {
            for object in &self.units[unit].objects {
                unlocated.insert(Name::new(unit, &object.name), (unit, object));
            }
        }

        let initialised = [&self.image.data[..], &self.image.literals[..]].concat();
        let mut located = Vec::new();
        let mut reached = Vec::from_iter(self.values.keys().copied());
        reached.sort_by_key(|name| (self.values[name], name.text));
        while let Some(name) = reached.pop() {
            let Some((unit, object)) = unlocated.remove(&name) else {
                continue;
            };
            let found = Located {
                unit,
                object,
                address: Address(self.values[&name].cast_unsigned()),
            };
            if !self.holds(&initialised, &found) {
                return Err(Differs { unit, object });
            }
            let targets = object.addresses.iter();
            reached.extend(targets.map(|(_, target)| Name::new(unit, &target.name)));
            located.push(found);
        }

        located.sort_by_key(|found| (found.address, found.object.size));
        for pair in located.windows(2) {
            let Located { unit, object, .. } = pair[0];
            if pair[1].address.0 - pair[0].address.0 < object.size {
                return Err(Differs { unit, object });
            }
        }
        Ok(located)
    }

    /// Whether the module starts with the object's contents. Learns the addresses among them.
    fn holds(&mut self, initialised: &[u8], found: &Located<'a>) -> bool {
        let start = found.address.0 as usize;
        let zeroed = self.image.bss.saturating_sub(rules::STACK_BYTES);
        let globals_end = initialised.len() + zeroed as usize;
        if start.saturating_add(found.object.size as usize) > globals_end {
            return false;
        }
        let contents = initialised.get(start..).unwrap_or_default();
        for &(offset, byte) in &found.object.bytes {
            if contents.get(offset as usize) != Some(&byte) {
                return false;
            }
        }
        for (offset, target) in &found.object.addresses {
            let rest = contents.get(*offset as usize..).unwrap_or_default();
            let Some(word) = rest.first_chunk() else {
                return false;
            };
            let value = i32::from_le_bytes(*word).wrapping_sub(target.offset);
            let name = Name::new(found.unit, &target.name);
            if *self.values.entry(name).or_insert(value) != value {
                return false;
            }
        }
        true
    }
}
