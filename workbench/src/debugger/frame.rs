//! Finds the words of an active function, whether in guest memory or in private slots.
//!
//! q3lcc gives them no names. `arg0` is the first parameter, and `local12` is the word that the
//! code reaches by `LOCAL 12`.

use super::values::{self, Place, Region};
use qvm_core::{Address, Function, Meaning, Node, Opcode, PrivateSlot, Program, rules};
use qvm_runtime::Activation;
use std::collections::HashMap;

/// The most parameters that are shown, however far above its frame a function reaches.
const MAX_ARGUMENTS: u32 = 64;

pub(super) struct Frame<'a> {
    activation: Activation<'a>,
    function: &'a Function,
    body: &'a [Node],
    /// The slot of each private word, by its offset.
    slots: HashMap<u32, PrivateSlot>,
}

impl<'a> Frame<'a> {
    pub fn new(program: &'a Program, activation: Activation<'a>) -> Self {
        let function = program.function(activation.function);
        let body = &program.nodes()[function.range()];
        Self {
            activation,
            function,
            body,
            slots: private_slots(body),
        }
    }

    /// The parameters, up to the last that the function uses.
    pub fn arguments(&self) -> Vec<(String, Place)> {
        let first = self.function.frame + rules::FIRST_ARGUMENT;
        let reached = self.highest_operand(Opcode::Local).checked_sub(first);
        let count = reached.map_or(0, |offset| offset / 4 + 1);
        let count = count.max(self.function.argument_words.into());
        let argument = |index| (format!("arg{index}"), self.word(first + 4 * index));
        (0..count.min(MAX_ARGUMENTS)).map(argument).collect()
    }

    /// The frame's words, but for those in which it passes arguments on.
    pub fn locals(&self) -> Vec<(String, Place)> {
        if self.activation.at == self.function.entry {
            return Vec::new();
        }
        let past_outgoing = (self.highest_operand(Opcode::Arg) + 4).next_multiple_of(4);
        let offsets = (past_outgoing.max(rules::FIRST_ARGUMENT)..self.function.frame).step_by(4);
        let local = |offset| (format!("local{offset}"), self.word(offset));
        offsets.map(local).collect()
    }

    /// The top of the stack comes last.
    pub fn operands(&self) -> Vec<(String, Place)> {
        let operand = |(index, &bits)| (format!("operand{index}"), Place::Register(bits));
        let operands = self.activation.operands.iter();
        operands.enumerate().map(operand).collect()
    }

    fn highest_operand(&self, opcode: Opcode) -> u32 {
        let nodes = self.body.iter().filter(|node| node.opcode == opcode);
        let operands = nodes.filter_map(|node| u32::try_from(node.operand).ok());
        operands.max().unwrap_or_default()
    }

    fn word(&self, offset: u32) -> Place {
        let Some(slot) = self.slots.get(&offset) else {
            let bottom = self
                .activation
                .callers_frame
                .0
                .wrapping_sub(self.function.frame);
            return Place::Memory(Region::word(Address(bottom).offset(offset)));
        };
        let start = 4 * usize::from(slot.0);
        let bytes = self.activation.private.get(start..start + 4);
        bytes.map_or(Place::Absent, |it| Place::Register(values::word_of(it)))
    }
}

/// The loader says which slot an access reaches, and this finds the offset that it stands for. Such
/// an address is always a LOCAL plus constants, within one basic block.
fn private_slots(body: &[Node]) -> HashMap<u32, PrivateSlot> {
    let mut slots = HashMap::new();
    let mut operands = [0u32; 257];
    for node in body {
        let first = usize::from(node.depth - node.opcode.pops());
        match (node.opcode, node.meaning) {
            (Opcode::Const | Opcode::Local, _) => operands[first] = node.operand.cast_unsigned(),
            (Opcode::Add, _) => operands[first] = operands[first].wrapping_add(operands[first + 1]),
            (_, Meaning::Private(slot, _)) => {
                slots.insert(operands[first] & !3, slot);
            }
            _ => {}
        }
    }
    slots
}
