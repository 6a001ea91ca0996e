//! Splits x86-64 code into instructions and data, and finds every reference within it.
//!
//! Constants and jump tables lie among the instructions. Code follows a jump or return only where
//! something branches to it, so whatever is never reached that way is data.

use super::piece::{Kind, Piece, Target};
use crate::emit::Label;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

const ENTRY_BYTES: u32 = 4;

struct Parser<'a> {
    code: &'a [u8],
    marked: &'a [(Range<u32>, Label)],
    decoder: Decoder<'a>,
    pieces: Vec<Piece>,
    /// Where the latest piece ends.
    at: u32,
}

/// `None` if the code is not as Cranelift is known to make it.
pub(super) fn parse(code: &[u8], marked: &[(Range<u32>, Label)]) -> Option<Vec<Piece>> {
    let mut parser = Parser {
        code,
        marked,
        decoder: Decoder::new(64, code, DecoderOptions::NONE),
        pieces: Vec::with_capacity(code.len() / 4),
        at: 0,
    };
    // Cold code can be reached by nothing but a jump back from other cold code.
    let mut is_parsed = vec![false; code.len()];
    let mut reached = BinaryHeap::from([Reverse(0)]);
    while let Some(Reverse(start)) = reached.pop() {
        if *is_parsed.get(start as usize)? {
            continue;
        }
        let first = parser.pieces.len();
        parser.at = start;
        parser.instructions(&is_parsed)?;
        is_parsed[start as usize..parser.at as usize].fill(true);
        for piece in parser.pieces[first..].iter().filter(|piece| piece.jumps()) {
            reached.push(Reverse(piece.target?.offset));
        }
    }
    let mut pieces = with_data(parser.pieces, u32::try_from(code.len()).ok()?)?;
    link(&mut pieces)?;
    Some(pieces)
}

/// The pieces in order, with data wherever there are none. `None` if any overlap.
fn with_data(mut pieces: Vec<Piece>, length: u32) -> Option<Vec<Piece>> {
    pieces.sort_by_key(|piece| piece.start);
    let mut all = Vec::with_capacity(pieces.len() + 1);
    let mut end = 0;
    for piece in pieces {
        if end > piece.start {
            return None;
        }
        all.extend((end < piece.start).then(|| Piece::new(Kind::Data, end..piece.start)));
        end = piece.end;
        all.push(piece);
    }
    all.extend((end < length).then(|| Piece::new(Kind::Data, end..length)));
    Some(all)
}

impl<'a> Parser<'a> {
    fn push(&mut self, piece: Piece) {
        self.at = piece.end;
        self.pieces.push(piece);
    }

    /// The marked range that the next byte lies in.
    fn mark(&self) -> Option<&'a (Range<u32>, Label)> {
        let earlier = self
            .marked
            .partition_point(|(range, _)| range.end <= self.at);
        self.marked
            .get(earlier)
            .filter(|(range, _)| range.start <= self.at)
    }

    /// Parses instructions up to one that control does not go on from, and any table after that, or
    /// up to one that has been parsed.
    fn instructions(&mut self, is_parsed: &[bool]) -> Option<()> {
        self.decoder.set_position(self.at as usize).ok()?;
        self.decoder.set_ip(self.at.into());
        let mut instruction = Instruction::default();
        while !*is_parsed.get(self.at as usize)? {
            self.decoder.decode_out(&mut instruction);
            let label = self.mark().map(|&(_, label)| label);
            let piece = self.classify(&instruction)?;
            self.push(Piece {
                instruction,
                label,
                ..piece
            });
            match instruction.mnemonic() {
                Mnemonic::Jmp if piece.kind == Kind::Transfer => return self.jump_table(),
                Mnemonic::Jmp | Mnemonic::Ret | Mnemonic::Ud2 => return Some(()),
                _ => {}
            }
        }
        Some(())
    }

    /// An indirect jump must be a switch's, whose table fills the rest of its marked range.
    fn jump_table(&mut self) -> Option<()> {
        let table = self.at;
        let (switch, Label::Switch) = self.mark()? else {
            return None;
        };
        if switch.start == table || !(switch.end - table).is_multiple_of(ENTRY_BYTES) {
            return None;
        }
        while self.at < switch.end {
            let distance = u32::from_le_bytes(*self.code.get(self.at as usize..)?.first_chunk()?);
            let kind = Kind::TableEntry {
                first: self.at == table,
            };
            let entry = Piece::new(kind, self.at..self.at + ENTRY_BYTES);
            self.push(entry.referring_to(table.wrapping_add(distance), 0));
        }
        Some(())
    }

    fn classify(&self, instruction: &Instruction) -> Option<Piece> {
        use Mnemonic::{Add, And, Call, Cmp, Jmp, Ret, Sub, Test, Ud2};
        let bytes = instruction.ip32()..instruction.next_ip32();
        if instruction.op0_kind() == OpKind::NearBranch64 {
            let (kind, field) = match *self.code.get(bytes.start as usize..bytes.end as usize)? {
                [0xe9, _, _, _, _] => (Kind::Jump, 1),
                [0x0f, opcode @ 0x80..=0x8f, _, _, _, _] => (Kind::Branch(opcode & 0xf), 2),
                _ => return None,
            };
            let target = u32::try_from(instruction.near_branch64()).ok()?;
            return Some(Piece::new(kind, bytes).referring_to(target, field));
        }
        let kind = match instruction.mnemonic() {
            Mnemonic::INVALID => return None,
            Call | Jmp => Kind::Transfer,
            Ret | Ud2 => Kind::End,
            Cmp | Test | Add | Sub | And => Kind::Fusible,
            _ => Kind::Plain,
        };
        let piece = Piece::new(kind, bytes);
        if !instruction.is_ip_rel_memory_operand() {
            return Some(piece);
        }
        let target = u32::try_from(instruction.ip_rel_memory_address()).ok()?;
        let field = self
            .decoder
            .get_constant_offsets(instruction)
            .displacement_offset();
        Some(piece.referring_to(target, field as u8))
    }
}

/// Turns each reference's offset into a piece. Jumps must reach the start of an instruction, and
/// anything else must reach data or the start of a table.
fn link(pieces: &mut [Piece]) -> Option<()> {
    for index in 0..pieces.len() {
        let Some(Target { offset, .. }) = pieces[index].target else {
            continue;
        };
        let jumps = pieces[index].jumps();
        let found = pieces.partition_point(|other| other.end <= offset);
        let target = pieces.get_mut(found)?;
        let within = offset - target.start;
        let is_expected = match target.kind {
            Kind::Data => !jumps,
            Kind::TableEntry { first } => !jumps && first && within == 0,
            _ => jumps && within == 0,
        };
        if !is_expected {
            return None;
        }
        target.is_target = true;
        target.is_loop_head |= jumps && found <= index;
        pieces[index].target = Some(Target {
            piece: found as u32,
            offset: within,
        });
    }
    Some(())
}
