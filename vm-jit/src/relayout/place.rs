//! Gives each piece its address. Branches get their short form where it reaches, and loops are
//! aligned.
//!
//! On Skylake and its successors no branch may touch a 32-byte boundary either: since the fix for
//! Intel's JCC erratum, such code misses the decoded-instruction cache.

use super::piece::{Kind, Piece};
use std::arch::x86_64::__cpuid;

const CHUNK: u32 = 32;
const LOOP_ALIGNMENT: u32 = 16;
const MAX_LOOP_PADDING: u32 = 10;
/// Vector constants need this.
const DATA_ALIGNMENT: u32 = 16;
/// After this many rounds of lengthening branches, all are made long.
const MAX_ROUNDS: usize = 8;

/// Whether this CPU is one of those with the JCC erratum.
pub(crate) fn has_jcc_erratum() -> bool {
    let is_intel = __cpuid(0).ebx.to_le_bytes() == *b"Genu";
    let signature = __cpuid(1).eax;
    let nibble = |lowest_bit: u32| (signature >> lowest_bit) & 0xf;
    let family = nibble(8);
    let model = 16 * nibble(16) + nibble(4);
    is_intel && family == 6 && matches!(model, 0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6)
}

pub(super) fn place(pieces: &mut [Piece], avoid_boundaries: bool) {
    // Every branch starts short. Lengthening one can put another's target out of reach.
    for round in 1.. {
        assign_addresses(pieces, avoid_boundaries);
        if !lengthen_branches(pieces, round == MAX_ROUNDS) {
            break;
        }
    }
}

fn assign_addresses(pieces: &mut [Piece], avoid_boundaries: bool) {
    let mut at: u32 = 0;
    for index in 0..pieces.len() {
        let piece = &pieces[index];
        let aligned = at.next_multiple_of(LOOP_ALIGNMENT);
        if piece.is_loop_head && aligned - at <= MAX_LOOP_PADDING {
            at = aligned;
        }
        if avoid_boundaries && at % CHUNK + branch_length(piece, pieces.get(index + 1)) >= CHUNK {
            at = at.next_multiple_of(CHUNK);
        }
        if piece.kind == Kind::Data {
            // Data keeps the alignment that it had.
            at += piece.start.wrapping_sub(at) % DATA_ALIGNMENT;
        }
        pieces[index].placed = at;
        at += pieces[index].length();
    }
}

/// How many bytes from a piece on the CPU decodes as one branch. 0 if it is not one.
fn branch_length(piece: &Piece, next: Option<&Piece>) -> u32 {
    match (piece.kind, next) {
        (Kind::Fusible, Some(next)) if matches!(next.kind, Kind::Branch(_)) => {
            piece.length() + next.length()
        }
        (Kind::Branch(_) | Kind::Jump | Kind::Transfer | Kind::End, _) => piece.length(),
        _ => 0,
    }
}

/// Gives the long form to the branches that need it, or to `all`. Returns whether there were any.
fn lengthen_branches(pieces: &mut [Piece], all: bool) -> bool {
    let mut changed = false;
    for index in 0..pieces.len() {
        if !pieces[index].is_short {
            continue;
        }
        let displacement = pieces[index].displacement(pieces).unwrap_or(0);
        if all || i8::try_from(displacement).is_err() {
            pieces[index].is_short = false;
            changed = true;
        }
    }
    changed
}
