//! What one function does with frame addresses.

use crate::{Function, Node, Opcode, rules};

/// A set of argument words. ARG's one-byte operand reaches 62 of them.
pub(super) type Words = u64;

/// The argument word at an offset of the caller's frame, if there is one.
pub(super) fn argument_word(offset: i64) -> Option<u32> {
    let word = u32::try_from(offset - i64::from(rules::FIRST_ARGUMENT)).ok()? / 4;
    (word < Words::BITS).then_some(word)
}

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
}

#[derive(Default)]
pub(super) struct FrameUse {
    pub accesses: Vec<Access>,
    /// The lowest and highest offsets whose addresses escape.
    pub escaping: Option<(i32, i32)>,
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
            stack[below] = found
                .step(at, node, &stack[below..depth])
                .unwrap_or(stack[below]);
            if node.opcode.is_branch() || node.opcode.is_terminator() {
                found.forget(&mut stack[..below]);
            }
        }
        let frame = i64::from(function.frame);
        let first = frame + i64::from(rules::FIRST_ARGUMENT);
        for access in found.accesses.iter().filter(|access| access.end() > first) {
            if let Some(low) = argument_word(access.start().max(first) - frame) {
                let high = argument_word(access.end() - 1 - frame).unwrap_or(Words::BITS - 1);
                found.parameters |= (Words::MAX << low) & (Words::MAX >> (Words::BITS - 1 - high));
            }
        }
        found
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
                    && let Some(word) = argument_word(node.operand.into())
                {
                    self.arguments |= 1 << word;
                }
            }
        }
        (node.opcode.pushes() > 0).then_some(Other)
    }

    fn access(&mut self, at: usize, offset: i32, bytes: u32, kind: Kind) {
        let kind = if (offset & 3) as u32 + bytes > 4 {
            Kind::Irregular
        } else {
            kind
        };
        if bytes > 0 {
            self.accesses.push(Access {
                at: at as u32,
                offset,
                bytes,
                kind,
            });
        }
    }

    #[inline]
    fn escape(&mut self, operands: &[Operand]) {
        for operand in operands {
            if let Operand::Frame(offset) = *operand {
                let (low, high) = self.escaping.unwrap_or((offset, offset));
                self.escaping = Some((low.min(offset), high.max(offset)));
            }
        }
    }

    /// Operands that cross the edge of a basic block are not followed.
    fn forget(&mut self, operands: &mut [Operand]) {
        self.escape(operands);
        operands.fill(Operand::Other);
    }
}
