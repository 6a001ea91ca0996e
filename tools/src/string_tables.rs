//! Finds the arrays of strings in a module that has no symbols.
//!
//! ```text
//! LOCAL 8; LOAD4; CONST 2; LSH; CONST 4000; ADD; LOAD4      names[i], with `names` at 4000
//! ```
//!
//! A wrong size would make the sanitizer report valid code, so an array is left out unless its
//! address is used in no other way, and the code also names what follows it.

use crate::Variable;
use qvm_core::{Address, Layout, Node, Opcode, Program};
use std::collections::BTreeMap;

/// How far back a shift's count is looked for.
const MAX_LOOK_BACK: usize = 256;
const MAX_STRING_BYTES: usize = 1024;
const MIN_STRINGS: usize = 2;

/// The arrays of strings whose ends are all but certain, by rising address. Each is named after
/// its address, as `strings_0xfa0`.
pub fn string_tables(program: &Program, layout: &Layout) -> Vec<Variable> {
    let (data, literals) = program.initialised().split_at(layout.data.len());
    let memory = Initialised { data, literals };
    // For each constant that might be an address, whether it is always that of an array of words.
    let mut is_array = BTreeMap::new();
    for (at, node) in program.nodes().iter().enumerate() {
        let address = node.operand as u32 as usize;
        let next = program.nodes().get(at + 1).map(|next| next.opcode);
        let is_code = matches!(next, Some(Opcode::Call | Opcode::Jump));
        if node.opcode == Opcode::Const && address < data.len() && !is_code {
            let is_indexed =
                next == Some(Opcode::Add) && ends_in_word_index(&program.nodes()[..at]);
            *is_array.entry(address).or_insert(true) &= is_indexed;
        }
    }

    let mut tables = Vec::new();
    let mut searched = 0;
    for (&start, _) in is_array.iter().filter(|(_, is_array)| **is_array) {
        if start < searched || memory.string(start).is_none() {
            continue;
        }
        let is_named = |address| is_array.contains_key(&address);
        let is_boundary = |address| is_named(address) && memory.starts_another(address);
        let mut end = start + 4;
        while (memory.string(end).is_some() || memory.word(end) == Some(0)) && !is_boundary(end) {
            end += 4;
        }
        searched = end;
        if is_named(end) && end - start >= 4 * MIN_STRINGS {
            tables.push(Variable {
                name: Some(format!("strings_{start:#x}")),
                address: Address(start as u32),
                size: (end - start) as u32,
                is_read_only: false,
            });
        }
    }
    tables
}

/// Whether the code ends in a shift left by 2. lcc may keep that count in a temporary.
fn ends_in_word_index(code: &[Node]) -> bool {
    use Opcode::{Const, Load4, Local, Lsh, Store4};
    let is_two = |node: &Node| (node.opcode, node.operand) == (Const, 2);
    match code {
        [.., count, shift] if shift.opcode == Lsh && is_two(count) => true,
        [before @ .., local, load, shift]
            if (local.opcode, load.opcode, shift.opcode) == (Local, Load4, Lsh) =>
        {
            let mut recent = before.windows(3).rev().take(MAX_LOOK_BACK);
            let is_its_store = |store: &&[Node]| {
                (store[0].opcode, store[0].operand, store[2].opcode)
                    == (Local, local.operand, Store4)
            };
            recent
                .find(is_its_store)
                .is_some_and(|store| is_two(&store[1]))
        }
        _ => false,
    }
}

struct Initialised<'a> {
    data: &'a [u8],
    literals: &'a [u8],
}

impl Initialised<'_> {
    fn word(&self, address: usize) -> Option<usize> {
        let bytes = self.data.get(address..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes) as usize)
    }

    /// The offset among the literals of the string that a word points to.
    fn string(&self, address: usize) -> Option<usize> {
        let offset = self.word(address)?.checked_sub(self.data.len())?;
        let is_start =
            offset < self.literals.len() && (offset == 0 || self.literals[offset - 1] == 0);
        is_start.then_some(offset)
    }

    /// Whether a word and the next point to strings with none between them.
    fn are_neighbours(&self, address: usize) -> bool {
        let Some((a, b)) = self.string(address).zip(self.string(address + 4)) else {
            return false;
        };
        let between = &self.literals[a.min(b)..a.max(b)];
        let is_short = between.len() <= MAX_STRING_BYTES;
        is_short && between.iter().filter(|&&byte| byte == 0).count() == 1
    }

    /// The strings of one initialiser lie together. That tells the next array from an element of
    /// this one, whose address the code may have for `names[i + 1]` or for `next[i - 1]`.
    fn starts_another(&self, address: usize) -> bool {
        let last = address - 4;
        let has_ended = self.word(last) == Some(0) || self.are_neighbours(last.saturating_sub(4));
        has_ended && !self.are_neighbours(last) && self.are_neighbours(address)
    }
}
