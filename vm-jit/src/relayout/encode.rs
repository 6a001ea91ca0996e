//! Turns pieces back into bytes.

use super::peephole;
use super::piece::{Kind, Piece};
use iced_x86::Encoder;

const SHORT_JUMP: u8 = 0xeb;
/// A branch's condition code goes in the low half of these.
const SHORT_BRANCH: u8 = 0x70;
const LONG_BRANCH: u8 = 0x80;
/// The byte before a long branch's opcode.
const ESCAPE: u8 = 0x0f;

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

/// The code, and after it the bytes of each piece that was rewritten or has gained a prefetch.
pub(super) fn append_rewritten(code: &[u8], pieces: &mut [Piece]) -> Option<Vec<u8>> {
    let mut encoder = Encoder::new(64);
    encoder.set_buffer(code.to_vec());
    let mut end = code.len() as u32;
    for piece in pieces {
        let prefetch = peephole::prefetch(piece);
        if piece.is_rewritten || prefetch.is_some() {
            piece.start = end;
            for instruction in prefetch.iter().chain([&piece.instruction]) {
                end += encoder.encode(instruction, 0).ok()? as u32;
            }
            piece.end = end;
        }
    }
    Some(encoder.take_buffer())
}

/// Writes each piece at its new address, with its reference brought up to date.
pub(super) fn write(bytes: &[u8], pieces: &[Piece]) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len());
    let mut table_start = 0;
    for piece in pieces {
        pad_to(&mut out, piece.placed as usize);
        let displacement = piece.displacement(pieces).unwrap_or(0);
        match piece.kind {
            Kind::Jump if piece.is_short => out.extend([SHORT_JUMP, displacement as u8]),
            Kind::Branch(condition) if piece.is_short => {
                out.extend([SHORT_BRANCH | condition, displacement as u8]);
            }
            Kind::Branch(condition) => {
                out.extend([ESCAPE, LONG_BRANCH | condition]);
                out.extend(displacement.to_le_bytes());
            }
            Kind::TableEntry { first } => {
                if first {
                    table_start = piece.placed;
                }
                // An entry counts from the start of its table, and not from its own end.
                let distance = displacement + (piece.placed_end() - table_start) as i32;
                out.extend(distance.to_le_bytes());
            }
            _ => {
                out.extend(&bytes[piece.start as usize..piece.end as usize]);
                if piece.target.is_some() {
                    let field = piece.placed as usize + usize::from(piece.field);
                    out[field..field + 4].copy_from_slice(&displacement.to_le_bytes());
                }
            }
        }
    }
    out
}

fn pad_to(out: &mut Vec<u8>, length: usize) {
    while out.len() < length {
        let gap = length - out.len();
        out.extend(NOPS[gap.min(NOPS.len()) - 1]);
    }
}
