//! An instruction, or a stretch of data, on its way to a new address.

use crate::emit::Label;
use iced_x86::Instruction;
use std::{mem, ops::Range};

/// The length of a branch or jump whose displacement is one byte.
const SHORT_BYTES: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// An instruction that the CPU fuses with a conditional branch after it.
    Fusible,
    /// A relative branch with this condition code.
    Branch(u8),
    /// A relative jump.
    Jump,
    /// A call or an indirect jump.
    Transfer,
    /// A return, or what follows a call that never returns.
    End,
    /// The distance from the start of a jump table to one of its targets.
    TableEntry {
        first: bool,
    },
    /// Constants.
    Data,
    /// An instruction that proved needless.
    Removed,
}

/// What a piece refers to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub piece: u32,
    /// The offset within that piece. Until parsing is done, the offset within the function.
    pub offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub kind: Kind,
    pub instruction: Instruction,
    pub is_rewritten: bool,
    pub label: Option<Label>,
    /// Where it was.
    pub origin: u32,
    /// Where its bytes are.
    pub start: u32,
    pub end: u32,
    /// Where it will be.
    pub placed: u32,

    pub target: Option<Target>,
    /// Where in it the 32-bit displacement to the target is.
    pub field: u8,
    /// Whether it is a branch or jump that may do with a displacement of one byte.
    pub is_short: bool,
    /// Whether anything later jumps to it.
    pub is_loop_head: bool,
    /// Whether anything refers to it.
    pub is_target: bool,
}

impl Piece {
    pub fn new(kind: Kind, bytes: Range<u32>) -> Self {
        Self {
            kind,
            instruction: Instruction::new(),
            is_rewritten: false,
            label: None,
            origin: bytes.start,
            start: bytes.start,
            end: bytes.end,
            placed: 0,
            target: None,
            field: 0,
            is_short: matches!(kind, Kind::Branch(_) | Kind::Jump),
            is_loop_head: false,
            is_target: false,
        }
    }

    /// The same piece, whose bytes from `field` on refer to an offset within the function.
    pub fn referring_to(self, offset: u32, field: u8) -> Self {
        let target = Some(Target { piece: 0, offset });
        Self {
            target,
            field,
            ..self
        }
    }

    pub fn length(&self) -> u32 {
        if self.is_short {
            SHORT_BYTES
        } else {
            self.end - self.start
        }
    }

    pub fn placed_end(&self) -> u32 {
        self.placed + self.length()
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::TableEntry { .. })
    }

    /// Whether control can go to its target.
    pub fn jumps(&self) -> bool {
        matches!(
            self.kind,
            Kind::Branch(_) | Kind::Jump | Kind::TableEntry { .. }
        )
    }

    /// The piece to which it can send control.
    pub fn destination(&self) -> Option<usize> {
        let target = self.target.filter(|_| self.jumps())?;
        Some(target.piece as usize)
    }

    /// From its end to what it refers to, once all are placed.
    pub fn displacement(&self, all: &[Self]) -> Option<i32> {
        let target = self.target?;
        let address = all[target.piece as usize].placed + target.offset;
        Some(address.wrapping_sub(self.placed_end()) as i32)
    }
}

/// Drops the removed pieces. What led to one leads to the next that stays.
pub(super) fn drop_removed(pieces: &mut Vec<Piece>) {
    let mut new_positions = Vec::with_capacity(pieces.len());
    let mut kept = 0;
    // What the removed pieces since the last kept one hand on.
    let mut is_target = false;
    let mut is_loop_head = false;
    for piece in pieces.iter_mut() {
        new_positions.push(kept);
        is_target |= piece.is_target;
        is_loop_head |= piece.is_loop_head;
        if piece.kind != Kind::Removed {
            piece.is_target = mem::take(&mut is_target);
            piece.is_loop_head = mem::take(&mut is_loop_head);
            kept += 1;
        }
    }
    pieces.retain(|piece| piece.kind != Kind::Removed);
    for target in pieces.iter_mut().filter_map(|piece| piece.target.as_mut()) {
        target.piece = new_positions[target.piece as usize];
    }
}
