//! The text in a module's initialised memory.

use super::{Text, calls};
use qvm_core::{Address, Image, InstructionIndex, Program};
use std::collections::BTreeMap;

/// Shorter runs of printable bytes in the data are nearly always parts of numbers.
const LEAST_DATA_TEXT: usize = 4;

#[derive(Default)]
struct Found {
    length: usize,
    in_data: bool,
    references: Vec<InstructionIndex>,
    pointers: Vec<Address>,
}

pub(super) struct Strings(BTreeMap<Address, Found>);

fn is_text(byte: &&u8) -> bool {
    matches!(**byte, b' '..=b'~' | b'\t' | b'\n' | b'\r')
}

/// The non-empty runs of bytes that end at a NUL, each with the address of its NUL.
fn terminated(bytes: &[u8], mut start: usize) -> impl Iterator<Item = (usize, &[u8])> {
    bytes
        .split_inclusive(|&byte| byte == 0)
        .filter_map(move |piece| {
            start += piece.len();
            Some((
                start - 1,
                piece.strip_suffix(&[0]).filter(|text| !text.is_empty())?,
            ))
        })
}

pub(super) fn find(image: &Image, program: &Program) -> Strings {
    let (data, literals) = program.initialised().split_at(image.data.len());
    let mut strings = BTreeMap::new();
    let mut add = |end: usize, length: usize, in_data| {
        strings.insert(
            Address((end - length) as u32),
            Found {
                length,
                in_data,
                ..Found::default()
            },
        )
    };
    for (end, run) in terminated(data, 0) {
        let length = run.iter().rev().take_while(is_text).count();
        if length >= LEAST_DATA_TEXT {
            add(end, length, true);
        }
    }
    // The literals also hold byte tables, so a string there must be mostly text.
    for (end, run) in terminated(literals, data.len()) {
        if 2 * run.iter().filter(is_text).count() > run.len() {
            add(end, run.len(), false);
        }
    }
    // A constant 0 is seldom a pointer, even in a module with a string at address 0.
    for (at, value, next) in calls::constants(image) {
        let found = strings.get_mut(&Address(value));
        if let Some(found) = found.filter(|_| value != 0 || next == qvm_core::Opcode::Arg) {
            found.references.push(at);
        }
    }
    for (address, value) in calls::data_words(image).filter(|&(_, value)| value != 0) {
        if let Some(found) = strings.get_mut(&Address(value)) {
            found.pointers.push(address);
        }
    }
    Strings(strings)
}

impl Strings {
    /// The string at `address`, if the CONST at `from` may refer to it.
    pub fn referred_to<'a>(
        &self,
        program: &'a Program,
        address: Address,
        from: InstructionIndex,
    ) -> Option<&'a [u8]> {
        let found = self.0.get(&address)?;
        found.references.binary_search(&from).ok()?;
        Some(&program.initialised()[address.0 as usize..][..found.length])
    }

    pub fn describe(&self, program: &Program) -> Vec<Text> {
        let describe = |(&address, found): (&Address, &Found)| {
            let bytes = &program.initialised()[address.0 as usize..][..found.length];
            Text {
                address,
                text: bytes.iter().copied().map(char::from).collect(),
                candidate: found.in_data,
                candidate_references: found.references.clone(),
                candidate_pointers: found.pointers.clone(),
            }
        };
        self.0.iter().map(describe).collect()
    }
}
