//! The bit stream. A field of n bits is its low n mod 8 bits raw, then each remaining byte as a
//! Huffman codeword. Bits fill each byte from the lowest.

use crate::{Error, huffman};

fn low_bits(value: u32, count: u32) -> u32 {
    value & ((1 << count) - 1)
}

/// How many bits of a field travel raw, and the position of each byte that is coded.
fn layout(width: u32) -> (u32, impl Iterator<Item = u32>) {
    assert!(width <= 32, "a field has at most 32 bits, not {width}");
    (width % 8, (width % 8..width).step_by(8))
}

/// Writes fields to a compressed message.
#[derive(Clone, Debug, Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    pending: u32,
    pending_count: u32,
}

impl BitWriter {
    /// An empty message.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends the low `width` bits of `value`.
    ///
    /// # Panics
    /// If `width` is over 32.
    pub fn write(&mut self, value: u32, width: u32) {
        let (raw, coded) = layout(width);
        self.append(low_bits(value, raw), raw);
        for shift in coded {
            let (bits, length) = huffman::codeword(u16::from((value >> shift) as u8));
            self.append(bits, length);
        }
    }

    /// Appends one bit.
    pub fn write_flag(&mut self, flag: bool) {
        self.append(flag.into(), 1);
    }

    /// The number of bits in the message so far.
    pub fn position(&self) -> usize {
        self.bytes.len() * 8 + self.pending_count as usize
    }

    /// The message. As in the engines, one that ends on a byte boundary has a spare zero byte.
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(self.pending as u8);
        self.bytes
    }

    fn append(&mut self, bits: u32, count: u32) {
        self.pending |= bits << self.pending_count;
        self.pending_count += count;
        while self.pending_count >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_count -= 8;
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
    pub fn read_flag(&mut self) -> Result<bool, Error> {
        Ok(self.read(1)? != 0)
    }

    /// The number of bits read so far.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Up to 17 upcoming bits, padded with zeros past the end.
    fn peek(&self, count: u32) -> u32 {
        let upcoming = self.bytes[self.position / 8..].iter().take(3);
        let window = upcoming.rfold(0, |window, &byte| window << 8 | u32::from(byte));
        low_bits(window >> (self.position % 8), count)
    }

    fn advance(&mut self, count: u32) -> Result<(), Error> {
        let end = self.position + count as usize;
        if end.div_ceil(8) > self.bytes.len() {
            return Err(Error::Truncated(self.bytes.len()));
        }
        self.position = end;
        Ok(())
    }
}
