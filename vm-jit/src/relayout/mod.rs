//! Lays out Cranelift's x86-64 code again, as an assembler would.
//!
//! Cranelift gives every branch a 32-bit displacement and aligns nothing. Here branches get their
//! short form, loops are aligned, and on Skylake and its successors no branch touches a 32-byte
//! boundary: since the fix for Intel's JCC erratum, such code misses the decoded-instruction cache.

mod listing;
mod liveness;
mod parse;
mod peephole;
#[cfg(test)]
mod tests;

use crate::emit::Label;
use iced_x86::Encoder;
use parse::{Kind, Piece};
use std::arch::x86_64::__cpuid;
use std::{
    mem::{swap, take},
    ops::Range,
};

const CHUNK: u32 = 32;
const LOOP_ALIGNMENT: u32 = 16;
const MAX_LOOP_PADDING: u32 = 10;
/// Vector constants need this.
const DATA_ALIGNMENT: u32 = 16;
/// After this many rounds of lengthening branches, all are made long.
const MAX_ROUNDS: usize = 8;

/// Intel's recommended no-ops, by length.
const NOPS: [&[u8]; 9] = [
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\x00",
    b"\x0f\x1f\x40\x00",
    b"\x0f\x1f\x44\x00\x00",
    b"\x66\x0f\x1f\x44\x00\x00",
    b"\x0f\x1f\x80\x00\x00\x00\x00",
    b"\x0f\x1f\x84\x00\x00\x00\x00\x00",
    b"\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
];

/// Whether this CPU is one of those with the JCC erratum.
pub(crate) fn has_jcc_erratum() -> bool {
    let (vendor, signature) = (__cpuid(0).ebx.to_le_bytes(), __cpuid(1).eax);
    let (family, model) = (
        signature >> 8 & 0xf,
        signature >> 12 & 0xf0 | signature >> 4 & 0xf,
    );
    &vendor == b"Genu"
        && family == 6
        && matches!(model, 0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6)
}

pub(crate) struct Layout {
    /// Cranelift's code, and then the instructions that were rewritten.
    code: Vec<u8>,
    pieces: Vec<Piece>,
}

/// Drops the removed pieces. What led to one leads to the next that stays.
fn compact(pieces: &mut Vec<Piece>) {
    let (mut moved, mut kept) = (Vec::with_capacity(pieces.len()), 0);
    let (mut is_target, mut is_loop_head) = (false, false);
    for piece in &mut *pieces {
        moved.push(kept);
        (is_target, is_loop_head) = (
            is_target | piece.is_target,
            is_loop_head | piece.is_loop_head,
        );
        if piece.kind != Kind::Removed {
            (piece.is_target, piece.is_loop_head) = (take(&mut is_target), take(&mut is_loop_head));
            kept += 1;
        }
    }
    pieces.retain(|piece| piece.kind != Kind::Removed);
    for (target, _) in pieces.iter_mut().filter_map(|piece| piece.target.as_mut()) {
        *target = moved[*target as usize];
    }
}

/// Of a branch and the jump after it, makes the branch the one that goes back, so that a loop takes
/// one a trip. If the branch only skips the jump, one is enough.
fn swap_branches(pieces: &mut [Piece]) {
    for at in 1..pieces.len() {
        let [branch, jump] = &mut pieces[at - 1..=at] else {
            continue;
        };
        let (Kind::Branch(Some(condition)), Kind::Branch(None), false) =
            (branch.kind, jump.kind, jump.is_target)
        else {
            continue;
        };
        let [taken, otherwise] =
            [&branch, &jump].map(|piece| piece.target.map_or(0, |target| target.0 as usize));
        if taken == at + 1 || (otherwise < at && taken > at) {
            // The lowest bit of a condition code negates it.
            branch.kind = Kind::Branch(Some(condition ^ 1));
            swap(&mut branch.target, &mut jump.target);
        }
        if taken == at + 1 {
            jump.kind = Kind::Removed;
        }
    }
}

/// A listing of code that is not laid out again.
pub(crate) fn listing_as_it_is(code: &[u8], marked: &[(Range<u32>, Label)]) -> String {
    let pieces = parse::parse(code, marked).unwrap_or_default();
    let data = pieces.iter().filter(|piece| piece.is_data());
    listing::of(code, data.map(|piece| piece.start..piece.end))
}

impl Layout {
    /// A listing of what `encode` gives.
    pub fn listing(&self) -> String {
        let data = self.pieces.iter().filter(|piece| piece.is_data());
        let placed = data.map(|piece| piece.placed..piece.placed + piece.length());
        listing::of(&self.encode(), placed)
    }

    /// `marked` are the ranges that hold a call or end in a jump table. `None` if the code holds
    /// anything unexpected: then it must stay as it is.
    pub fn new(
        code: &[u8],
        marked: &[(Range<u32>, Label)],
        avoid_boundaries: bool,
    ) -> Option<Self> {
        let mut pieces = parse::parse(code, marked)?;
        peephole::improve(&mut pieces);
        compact(&mut pieces);
        swap_branches(&mut pieces);
        compact(&mut pieces);

        let (mut encoder, mut end) = (Encoder::new(64), code.len() as u32);
        encoder.set_buffer(code.to_vec());
        for piece in &mut pieces {
            let prefetch = peephole::prefetch(piece);
            if piece.is_rewritten || prefetch.is_some() {
                piece.start = end;
                for instruction in prefetch.iter().chain([&piece.instruction]) {
                    end += encoder.encode(instruction, 0).ok()? as u32;
                }
                piece.end = end;
            }
        }
        let mut layout = Self {
            code: encoder.take_buffer(),
            pieces,
        };
        for round in 1.. {
            layout.place(avoid_boundaries);
            if !layout.lengthen_branches(round == MAX_ROUNDS) {
                break;
            }
        }
        Some(layout)
    }

    fn place(&mut self, avoid_boundaries: bool) {
        let mut at: u32 = 0;
        for index in 0..self.pieces.len() {
            let piece = self.pieces[index];
            if piece.is_loop_head && at.wrapping_neg() % LOOP_ALIGNMENT <= MAX_LOOP_PADDING {
                at = at.next_multiple_of(LOOP_ALIGNMENT);
            }
            // A comparison and its branch are decoded as one.
            let next = self
                .pieces
                .get(index + 1)
                .filter(|next| matches!(next.kind, Kind::Branch(Some(_))));
            let guarded = match (piece.kind, next) {
                (Kind::Fusible, Some(branch)) => piece.length() + branch.length(),
                (Kind::Branch(_) | Kind::Transfer | Kind::End, _) => piece.length(),
                _ => 0,
            };
            if avoid_boundaries && at % CHUNK + guarded >= CHUNK {
                at = at.next_multiple_of(CHUNK);
            }
            if piece.kind == Kind::Data {
                at += piece.start.wrapping_sub(at) % DATA_ALIGNMENT;
            }
            self.pieces[index].placed = at;
            at += piece.length();
        }
    }

    /// From the end of a piece to what it refers to.
    fn displacement(&self, piece: Piece) -> Option<i32> {
        let (target, within) = piece.target?;
        Some(
            (self.pieces[target as usize].placed + within)
                .wrapping_sub(piece.placed + piece.length()) as i32,
        )
    }

    /// Returns whether any had to be.
    fn lengthen_branches(&mut self, all: bool) -> bool {
        let mut changed = false;
        for index in 0..self.pieces.len() {
            let piece = self.pieces[index];
            if piece.is_short
                && (all
                    || self
                        .displacement(piece)
                        .is_some_and(|far| i8::try_from(far).is_err()))
            {
                self.pieces[index].is_short = false;
                changed = true;
            }
        }
        changed
    }

    /// Where the instruction that ended at `offset` now ends.
    pub fn moved_end(&self, offset: u32) -> u32 {
        let before = self
            .pieces
            .partition_point(|piece| piece.origin < offset)
            .checked_sub(1);
        before.map_or(0, |index| {
            self.pieces[index].placed + self.pieces[index].length()
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.code.len());
        let mut table = 0;
        for &piece in &self.pieces {
            while let gap @ 1.. = piece.placed as usize - out.len() {
                out.extend(NOPS[gap.min(NOPS.len()) - 1]);
            }

            let displacement = self.displacement(piece).unwrap_or(0);
            match piece.kind {
                Kind::Branch(condition) if piece.is_short => {
                    out.extend([
                        condition.map_or(0xeb, |condition| 0x70 | condition),
                        displacement as u8,
                    ]);
                }
                Kind::Branch(Some(condition)) => {
                    out.extend(
                        [0x0f, 0x80 | condition]
                            .into_iter()
                            .chain(displacement.to_le_bytes()),
                    );
                }
                Kind::TableEntry { first } => {
                    table = if first { piece.placed } else { table };
                    out.extend(
                        (displacement + (piece.placed + piece.length() - table) as i32)
                            .to_le_bytes(),
                    );
                }
                _ => {
                    out.extend(&self.code[piece.start as usize..piece.end as usize]);
                    if piece.target.is_some() {
                        let field = piece.placed as usize + usize::from(piece.field);
                        out[field..field + 4].copy_from_slice(&displacement.to_le_bytes());
                    }
                }
            }
        }
        out
    }
}
