//! What a module's code does that could tell one engine from another. Text counts only where it
//! reaches the engine.

use super::calls::{self, CallSite, Target};
use qvm_core::{Image, Node, Opcode, Program, TrapNumber};
use qvm_runtime::traps::MAX_TRAP_WORDS;
use std::collections::{BTreeMap, BTreeSet};

/// No name of a cvar or a file is as long.
const NAME_BYTES: usize = 64;

/// Addresses that lie closer than this are more likely fields of one struct.
const LEAST_STRIDE: usize = 4096;

/// All the calls of one trap.
#[derive(Clone, Debug, Default)]
pub(super) struct TrapCalls {
    /// The most argument words that it is passed.
    pub arity: usize,
    /// For each argument that is ever the address of a local, the fewest bytes between that and the
    /// end of its frame. No buffer there can be longer.
    pub room: BTreeMap<usize, usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Evidence {
    pub traps: BTreeMap<TrapNumber, TrapCalls>,
    /// Sizes that the module's structs seem to have.
    pub sizes: BTreeSet<usize>,
    /// In lower case, the names that it passes to traps, and those in its tables of cvars.
    pub names: BTreeSet<Vec<u8>>,
}

impl Evidence {
    pub fn gather(image: &Image, program: &Program, calls: &[CallSite]) -> Self {
        let mut evidence = Self::default();
        let mut callers = BTreeSet::new();
        for call in calls {
            if let Target::Trap(number) = call.target {
                evidence.add_trap_call(image, program, number, call);
                callers.insert(call.caller);
            }
        }
        for caller in callers {
            evidence.add_strides(&program.nodes()[program.function(caller).range()]);
        }
        let copies = program.nodes().iter();
        let copies = copies.filter(|node| node.opcode == Opcode::BlockCopy);
        let copied_sizes = copies.map(|copy| copy.operand as usize);
        evidence.sizes.extend(copied_sizes);
        evidence.add_cvar_tables(image, program);
        evidence
    }

    fn add_trap_call(
        &mut self,
        image: &Image,
        program: &Program,
        number: TrapNumber,
        call: &CallSite,
    ) {
        let frame = program.function(call.caller).frame as usize;
        let trap = self.traps.entry(number).or_default();
        for (position, pushed) in call.arguments(program) {
            trap.arity = trap.arity.max(position + 1);
            let operand = pushed.operand.cast_unsigned();
            if pushed.opcode == Opcode::Const {
                self.names.extend(name_at(image, operand));
            } else if pushed.opcode == Opcode::Local
                && position < MAX_TRAP_WORDS
                && let Some(room) = frame.checked_sub(operand as usize)
            {
                let least = trap.room.entry(position).or_insert(room);
                *least = room.min(*least);
            }
        }
    }

    /// A function that has the engine fill two buffers in turn, as a cgame does with snapshots,
    /// stores first one address and then the other. They are the size of the struct apart.
    fn add_strides(&mut self, function: &[Node]) {
        let is_stored_constant =
            |pair: &&[Node]| (pair[0].opcode, pair[1].opcode) == (Opcode::Const, Opcode::Store4);
        let stores = function.windows(2).filter(is_stored_constant);
        let stored = Vec::from_iter(stores.map(|pair| pair[0].operand));
        let strides = stored
            .windows(2)
            .map(|pair| pair[0].abs_diff(pair[1]) as usize);
        self.sizes.extend(strides.filter(|&it| it >= LEAST_STRIDE));
    }

    /// Modules register their cvars in a loop, from rows that start with the address of a variable,
    /// a name and a default.
    fn add_cvar_tables(&mut self, image: &Image, program: &Program) {
        let variables = program.initialised().len() as u32..program.stack_floor().0;
        let words = Vec::from_iter(calls::data_words(image).map(|(_, word)| word));
        for &[variable, name, default] in words.array_windows() {
            if variables.contains(&variable) && literal_at(image, default).is_some() {
                self.names.extend(name_at(image, name));
            }
        }
    }
}

/// The literals from an address on, if it lies among them.
fn literal_at(image: &Image, address: u32) -> Option<&[u8]> {
    let offset = (address as usize).checked_sub(image.data.len())?;
    image.literals.get(offset..)
}

fn name_at(image: &Image, address: u32) -> Option<Vec<u8>> {
    let text = literal_at(image, address)?;
    let length = text.iter().take(NAME_BYTES).position(|&byte| byte == 0)?;
    Some(text[..length].to_ascii_lowercase())
}
