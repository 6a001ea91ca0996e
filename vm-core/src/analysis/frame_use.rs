//! What one function does with frame addresses.
//!
//! ```text
//! LOCAL 16; CONST 4; ADD; LOAD4      a load of the word at offset 20
//! LOCAL 24; ARG 8                    the address at offset 24 escapes
//! ```

use super::words::Words;
use crate::{Function, Node, Opcode, rules};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Load,
    Store,
    /// lcc's `p = p` for an array parameter, which changes nothing.
    SelfStore,
    /// A block copy, or an access that straddles two words.
    Irregular,
}

/// A direct use of a frame address.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// The instruction, counted from the ENTER.
    pub at: u32,
    pub offset: i32,
    pub bytes: u32,
    pub kind: Kind,
}

impl Access {
    pub fn start(self) -> i64 {
        self.offset.into()
    }

    pub fn end(self) -> i64 {
        self.start() + i64::from(self.bytes)
    }

    /// The offset of the word in which it starts.
    pub fn word_offset(self) -> i32 {
        self.offset & !3
    }

    pub fn byte_in_word(self) -> u8 {
        (self.offset & 3) as u8
    }
}

/// The frame offsets whose addresses escape.
#[derive(Clone, Copy)]
pub(super) struct Escaping {
    pub lowest: i32,
    pub highest: i32,
}

#[derive(Default)]
pub(super) struct FrameUse {
    pub accesses: Vec<Access>,
    pub escaping: Option<Escaping>,
    /// The function's own parameters that it addresses directly.
    pub parameters: Words,
    /// The words that its ARGs write.
    pub arguments: Words,
}

#[derive(Clone, Copy)]
enum Operand {
    Constant(i32),
    Frame(i32),
    /// The word that the instruction at this position loaded from this frame offset.
    Loaded(usize, i32),
    Other,
}

impl FrameUse {
    pub fn of(function: &Function, nodes: &[Node]) -> Self {
        let mut found = Self::default();
        let mut stack = [Operand::Other; 256];
        for (at, node) in nodes.iter().enumerate() {
            let depth = usize::from(node.depth);
            if node.landing {
                found.forget(&mut stack[..depth]);
            }
            let below = depth - usize::from(node.opcode.pops());
            if let Some(pushed) = found.step(at, node, &stack[below..depth]) {
                stack[below] = pushed;
            }
            if node.opcode.is_branch() || node.opcode.is_terminator() {
                found.forget(&mut stack[..below]);
            }
        }
        found.parameters = found.parameter_words(function);
        found
    }

    /// The accesses that reach the function's own parameters, above its frame.
    pub fn parameter_accesses(
        &self,
        function: &Function,
    ) -> impl Iterator<Item = Access> + use<'_> {
        let first = i64::from(function.frame + rules::FIRST_ARGUMENT);
        let accesses = self.accesses.iter().copied();
        accesses.filter(move |access| access.end() > first)
    }

    fn parameter_words(&self, function: &Function) -> Words {
        let mut words = Words::NONE;
        for access in self.parameter_accesses(function) {
            // These are offsets in the caller's frame.
            let first_byte = access.start() - i64::from(function.frame);
            let last_byte = access.end() - 1 - i64::from(function.frame);
            let Some(first) = Words::word_at(first_byte.max(rules::FIRST_ARGUMENT.into())) else {
                continue;
            };
            let end = Words::word_at(last_byte).map_or(Words::CAPACITY, |last| last + 1);
            words |= Words::first(end).without(Words::first(first));
        }
        words
    }

    /// Returns what the instruction pushes, if anything.
    #[inline]
    fn step(&mut self, at: usize, node: &Node, operands: &[Operand]) -> Option<Operand> {
        use Operand::{Constant, Frame, Loaded, Other};
        match (node.opcode, operands) {
            (Opcode::Const, _) => return Some(Constant(node.operand)),
            (Opcode::Local, _) => return Some(Frame(node.operand)),
            (Opcode::Add, &[Frame(offset), Constant(more)] | &[Constant(more), Frame(offset)]) => {
                return Some(Frame(offset.wrapping_add(more)));
            }
            (Opcode::Load4, &[Frame(offset)]) => {
                self.access(at, offset, 4, Kind::Load);
                return Some(Loaded(at, offset));
            }
            (Opcode::Store4, &[Frame(to), Loaded(when, from)]) if to == from && when + 1 == at => {
                self.access(at, to, 4, Kind::SelfStore);
            }
            (Opcode::BlockCopy, _) => {
                for operand in operands {
                    if let Frame(offset) = *operand {
                        self.access(at, offset, node.operand as u32, Kind::Irregular);
                    }
                }
            }
            (Opcode::Pop, _) => {}
            (opcode, &[Frame(offset), ref value @ ..])
                if let Some(bytes) = opcode.access_width() =>
            {
                let kind = if value.is_empty() {
                    Kind::Load
                } else {
                    Kind::Store
                };
                self.access(at, offset, bytes.into(), kind);
                self.escape(value);
            }
            (opcode, _) => {
                self.escape(operands);
                if opcode == Opcode::Arg
                    && let Some(word) = Words::word_at(node.operand.into())
                {
                    self.arguments.insert(word);
                }
            }
        }
        (node.opcode.pushes() > 0).then_some(Other)
    }

    fn access(&mut self, at: usize, offset: i32, bytes: u32, kind: Kind) {
        let mut access = Access {
            at: at as u32,
            offset,
            bytes,
            kind,
        };
        if u32::from(access.byte_in_word()) + bytes > 4 {
            access.kind = Kind::Irregular;
        }
        if bytes > 0 {
            self.accesses.push(access);
        }
    }

    #[inline]
    fn escape(&mut self, operands: &[Operand]) {
        for operand in operands {
            if let Operand::Frame(offset) = *operand {
                let only = Escaping {
                    lowest: offset,
                    highest: offset,
                };
                let escaping = self.escaping.get_or_insert(only);
                escaping.lowest = escaping.lowest.min(offset);
                escaping.highest = escaping.highest.max(offset);
            }
        }
    }

    /// Operands that cross the edge of a basic block are not followed.
    fn forget(&mut self, operands: &mut [Operand]) {
        self.escape(operands);
        operands.fill(Operand::Other);
    }
}
