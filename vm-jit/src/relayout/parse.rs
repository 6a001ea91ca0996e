//! Splits x86-64 code into instructions and data, and finds every reference within it.

use crate::emit::Label;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// An instruction that the CPU fuses with a conditional branch after it.
    Fusible,
    /// A relative branch with this condition code, or a relative jump.
    Branch(Option<u8>),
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

    /// The piece that it refers to, and the offset within that.
    pub target: Option<(u32, u32)>,
    /// Where in it the 32-bit displacement is.
    pub field: u8,
    pub is_short: bool,
    /// Whether anything later jumps to it.
    pub is_loop_head: bool,
    pub is_target: bool,
}

impl Piece {
    fn new(kind: Kind, bytes: Range<u32>, target: Option<u32>, field: u8) -> Self {
        let (is_short, target) = (
            matches!(kind, Kind::Branch(_)),
            target.map(|offset| (0, offset)),
        );
        Self {
            kind,
            instruction: Instruction::new(),
            is_rewritten: false,
            label: None,
            origin: bytes.start,
            start: bytes.start,
            end: bytes.end,
            placed: 0,
            target,
            field,
            is_short,
            is_loop_head: false,
            is_target: false,
        }
    }

    pub fn length(&self) -> u32 {
        if self.is_short {
            2
        } else {
            self.end - self.start
        }
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::TableEntry { .. })
    }

    pub fn jumps(&self) -> bool {
        matches!(self.kind, Kind::Branch(_) | Kind::TableEntry { .. })
    }
}

pub(super) fn parse(code: &[u8], marked: &[(Range<u32>, Label)]) -> Option<Vec<Piece>> {
    let mark_at = |at: u32| {
        marked
            .get(marked.partition_point(|(range, _)| range.end <= at))
            .filter(|(range, _)| range.start <= at)
    };
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    let mut instruction = Instruction::default();
    let mut pieces: Vec<Piece> = Vec::with_capacity(code.len() / 4);
    // Code follows a jump or return only where something has already branched to it.
    let mut reached = BinaryHeap::from([Reverse(0)]);
    let (mut at, length) = (0, u32::try_from(code.len()).ok()?);
    while let Some(Reverse(start)) = reached.pop() {
        if start < at {
            continue;
        }
        pieces.extend((at < start).then(|| Piece::new(Kind::Data, at..start, None, 0)));
        decoder.set_position(start as usize).ok()?;
        decoder.set_ip(start.into());
        let first = pieces.len();
        loop {
            decoder.decode_out(&mut instruction);
            let label = mark_at(instruction.ip32()).map(|&(_, label)| label);
            pieces.push(Piece {
                instruction,
                label,
                ..classify(&decoder, &instruction, code)?
            });
            if matches!(
                instruction.mnemonic(),
                Mnemonic::Jmp | Mnemonic::Ret | Mnemonic::Ud2
            ) {
                break;
            }
        }
        at = instruction.next_ip32();
        if instruction.mnemonic() == Mnemonic::Jmp && pieces.last()?.kind == Kind::Transfer {
            let (switch, label) = mark_at(at)?;
            (*label == Label::Switch && switch.start < at && (switch.end - at) % 4 == 0)
                .then_some(())?;
            for entry in (at..switch.end).step_by(4) {
                let distance = u32::from_le_bytes(*code.get(entry as usize..)?.first_chunk()?);
                let kind = Kind::TableEntry { first: entry == at };
                pieces.push(Piece::new(
                    kind,
                    entry..entry + 4,
                    Some(at.wrapping_add(distance)),
                    0,
                ));
            }
            at = switch.end;
        }
        let targets = pieces[first..]
            .iter()
            .filter(|piece| piece.jumps())
            .filter_map(|piece| piece.target);
        reached.extend(
            targets
                .map(|(_, offset)| offset)
                .filter(|&offset| offset >= at)
                .map(Reverse),
        );
    }
    pieces.extend((at < length).then(|| Piece::new(Kind::Data, at..length, None, 0)));
    link(&mut pieces)?;

    Some(pieces)
}

fn classify(decoder: &Decoder<'_>, instruction: &Instruction, code: &[u8]) -> Option<Piece> {
    use Mnemonic::{Add, And, Call, Cmp, Jmp, Ret, Sub, Test, Ud2};
    let bytes = instruction.ip32()..instruction.next_ip32();
    if instruction.op0_kind() == OpKind::NearBranch64 {
        let target = Some(u32::try_from(instruction.near_branch64()).ok()?);
        return match *code.get(bytes.start as usize..bytes.end as usize)? {
            [0xe9, _, _, _, _] => Some(Piece::new(Kind::Branch(None), bytes, target, 1)),
            [0x0f, opcode @ 0x80..=0x8f, _, _, _, _] => Some(Piece::new(
                Kind::Branch(Some(opcode & 0xf)),
                bytes,
                target,
                2,
            )),
            _ => None,
        };
    }
    let kind = match instruction.mnemonic() {
        Mnemonic::INVALID => return None,
        Call | Jmp => Kind::Transfer,
        Ret | Ud2 => Kind::End,
        Cmp | Test | Add | Sub | And => Kind::Fusible,
        _ => Kind::Plain,
    };
    if !instruction.is_ip_rel_memory_operand() {
        return Some(Piece::new(kind, bytes, None, 0));
    }
    let field = decoder
        .get_constant_offsets(instruction)
        .displacement_offset() as u8;
    Some(Piece::new(
        kind,
        bytes,
        Some(u32::try_from(instruction.ip_rel_memory_address()).ok()?),
        field,
    ))
}

/// Turns each reference's offset into a piece. Jumps must reach the start of an instruction, and
/// anything else must reach data or a table.
fn link(pieces: &mut [Piece]) -> Option<()> {
    for index in 0..pieces.len() {
        let piece = pieces[index];
        let Some((_, offset)) = piece.target else {
            continue;
        };
        let found = pieces.partition_point(|other| other.end <= offset);
        let target = pieces.get_mut(found)?;
        let within = offset - target.start;
        match target.kind {
            Kind::Data => !piece.jumps(),
            Kind::TableEntry { first } => !piece.jumps() && first && within == 0,
            _ => piece.jumps() && within == 0,
        }
        .then_some(())?;
        target.is_target = true;
        target.is_loop_head |= piece.jumps() && found <= index;
        pieces[index].target = Some((found as u32, within));
    }
    Some(())
}
