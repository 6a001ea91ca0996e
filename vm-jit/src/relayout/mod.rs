//! Goes over Cranelift's x86-64 code again, as an optimising assembler would.
//!
//! Cranelift copies the pinned register before each use, gives every branch a 32-bit displacement
//! and aligns nothing:
//!
//! ```text
//! top: mov rcx, r15                     nop                       up to a multiple of 16
//!      add eax, [rcx+rdx+64]       top: add eax, [r15+rdx+64]
//!      cmp edx, 400                     cmp edx, 400
//!      jge done        6 bytes          jl top                    2 bytes
//!      jmp top         5 bytes
//! done:
//! ```
//!
//! `parse` splits the code into pieces, `peephole`, `branches` and `dispatch` improve them, `place`
//! gives each an address and `encode` writes them out. Code that is not understood stays as it is.

mod branches;
mod dispatch;
mod encode;
mod listing;
mod liveness;
mod parse;
mod peephole;
mod piece;
mod place;
#[cfg(test)]
mod tests;

use crate::emit::Label;
use iced_x86::{Decoder, DecoderOptions, Encoder};
use piece::Piece;
pub(crate) use place::has_jcc_erratum;
use qvm_core::fork;
use std::ops::Range;

/// A function's code, with a new address for each part.
pub(crate) struct Layout {
    /// Cranelift's code, and then the instructions that were rewritten.
    bytes: Vec<u8>,
    pieces: Vec<Piece>,
}

impl Layout {
    /// `marked` are the ranges that hold a call or end in a jump table. `None` if the code holds
    /// anything unexpected: then it must stay as it is.
    pub fn new(
        code: &[u8],
        marked: &[(Range<u32>, Label)],
        avoid_boundaries: bool,
    ) -> Option<Self> {
        make_tables();
        let mut pieces = parse::parse(code, marked)?;
        peephole::improve(&mut pieces);
        piece::drop_removed(&mut pieces);
        branches::swap_with_jumps(&mut pieces);
        piece::drop_removed(&mut pieces);
        let bytes = encode::append_rewritten(code, &mut pieces)?;
        dispatch::thread_cases(&mut pieces);
        place::place(&mut pieces, avoid_boundaries);
        Some(Self { bytes, pieces })
    }

    pub fn encode(&self) -> Vec<u8> {
        encode::write(&self.bytes, &self.pieces)
    }

    /// Where the instruction that ended at `offset` now ends.
    pub fn moved_end(&self, offset: u32) -> u32 {
        let earlier = self.pieces.partition_point(|piece| piece.origin < offset);
        self.pieces[..earlier].last().map_or(0, Piece::placed_end)
    }

    /// A listing of what `encode` gives.
    pub fn listing(&self) -> String {
        let data = self.pieces.iter().filter(|piece| piece.is_data());
        listing::of(
            &self.encode(),
            data.map(|piece| piece.placed..piece.placed_end()),
        )
    }
}

/// iced makes its tables when first used, under locks that a fork must not copy while held.
fn make_tables() {
    let _postponed = fork::postpone();
    let _ = Decoder::new(64, &[], DecoderOptions::NONE);
    let _ = Encoder::new(64);
}

/// A listing of code that is not laid out again.
pub(crate) fn listing_as_it_is(code: &[u8], marked: &[(Range<u32>, Label)]) -> String {
    let pieces = parse::parse(code, marked).unwrap_or_default();
    let data = pieces.iter().filter(|piece| piece.is_data());
    listing::of(code, data.map(|piece| piece.start..piece.end))
}
