//! The bit stream. A field of n bits is its low n mod 8 bits raw, then each remaining byte as a
//! Huffman codeword. Bits fill each byte from the lowest.

use crate::{Error, huffman};
use std::ops::Range;

#[inline]
fn low_bits(value: u32, count: u32) -> u32 {
    value & ((1 << count) - 1)
}

/// How many bits of a field travel raw, and the position of each byte that is coded.
#[inline]
fn layout(width: u32) -> (u32, impl Iterator<Item = u32>) {
    assert!(width <= 32, "a field has at most 32 bits, not {width}");
    (
        width % 8,
        (0..width / 8).map(move |byte| width % 8 + 8 * byte),
    )
}

/// Writes fields to a compressed message, a word at a time.
#[derive(Clone, Debug, Default)]
pub struct BitWriter {
    words: Vec<u64>,
    pending: u64,
    /// Under 64.
    pending_count: u32,
}

impl BitWriter {
    /// An empty message.
    pub fn new() -> Self {
        Self::default()
    }

    /// Empties the message, and keeps its memory.
    pub fn clear(&mut self) {
        self.words.clear();
        (self.pending, self.pending_count) = (0, 0);
    }

    /// Appends the low `width` bits of `value`.
    ///
    /// # Panics
    /// If `width` is over 32.
    #[inline(always)] // A constant width unrolls the loop.
    pub fn write(&mut self, value: u32, width: u32) {
        let (raw, coded) = layout(width);
        let (mut bits, mut count) = (u64::from(low_bits(value, raw)), raw);
        for shift in coded {
            let (codeword, length) = huffman::codeword(u16::from((value >> shift) as u8));
            bits |= u64::from(codeword) << count;
            count += length;
        }
        self.append(bits, count);
    }

    /// Appends one bit.
    #[inline]
    pub fn write_flag(&mut self, flag: bool) {
        self.append(flag.into(), 1);
    }

    /// Appends `zeros` clear bits, and then a set one.
    ///
    /// # Panics
    /// If `zeros` is over 62.
    #[inline]
    pub fn write_run(&mut self, zeros: u32) {
        assert!(zeros < 63, "a run has at most 62 zeros, not {zeros}");
        self.append(1 << zeros, zeros + 1);
    }

    /// Appends some of the bits that another writer has written.
    #[inline]
    pub fn copy(&mut self, source: &Self, bits: Range<usize>) {
        const STEP: usize = 63;
        let word = |index: usize| u128::from(*source.words.get(index).unwrap_or(&source.pending));
        for start in bits.clone().step_by(STEP) {
            let count = STEP.min(bits.end - start);
            let window = (word(start / 64 + 1) << 64 | word(start / 64)) >> (start % 64);
            self.append(window as u64 & ((1 << count) - 1), count as u32);
        }
    }

    /// The number of bits in the message so far.
    #[inline]
    pub fn position(&self) -> usize {
        self.words.len() * 64 + self.pending_count as usize
    }

    /// The message. As in the engines, one that ends on a byte boundary has a spare zero byte.
    pub fn finish(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes);
        bytes
    }

    /// Adds to `bytes` what [`finish`](Self::finish) would give.
    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(&self.pending.to_le_bytes()[..=self.pending_count as usize / 8]);
    }

    /// `bits` has no more than `count` bits, which is under 64.
    #[inline]
    fn append(&mut self, bits: u64, count: u32) {
        self.pending |= bits << self.pending_count;
        self.pending_count += count;
        if self.pending_count >= 64 {
            self.words.push(self.pending);
            self.pending_count -= 64;
            self.pending = bits >> (count - self.pending_count);
        }
    }
}

/// Reads fields from a compressed message.
#[derive(Clone, Debug)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    /// Starts at the first bit of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Reads a field. As in the engines, the spare symbol 256 spills into the bit above its
    /// byte, so a forged message can give a value one bit wider than `width`.
    ///
    /// # Panics
    /// If `width` is over 32.
    #[inline(always)] // A constant width unrolls the loop.
    pub fn read(&mut self, width: u32) -> Result<u32, Error> {
        let (raw, coded) = layout(width);
        let mut value = self.peek(raw);
        self.advance(raw)?;
        for shift in coded {
            let symbol = huffman::symbol(self.peek(huffman::LONGEST));
            self.advance(huffman::codeword(symbol).1)?;
            value |= u32::from(symbol) << shift;
        }
        Ok(value)
    }

    /// Reads one bit.
    #[inline]
    pub fn read_flag(&mut self) -> Result<bool, Error> {
        Ok(self.read(1)? != 0)
    }

    /// The number of bits read so far.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Up to 17 upcoming bits, padded with zeros past the end.
    #[inline]
    fn peek(&self, count: u32) -> u32 {
        let upcoming = &self.bytes[self.position / 8..];
        let window = match upcoming.first_chunk() {
            Some(&bytes) => u32::from_le_bytes(bytes),
            None => (upcoming.iter()).rfold(0, |window, &byte| window << 8 | u32::from(byte)),
        };
        low_bits(window >> (self.position % 8), count)
    }

    #[inline]
    fn advance(&mut self, count: u32) -> Result<(), Error> {
        let end = self.position + count as usize;
        if end.div_ceil(8) > self.bytes.len() {
            return Err(Error::Truncated(self.bytes.len()));
        }
        self.position = end;
        Ok(())
    }
}
