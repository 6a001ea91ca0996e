//! The shadow of guest memory.

use super::value::{Origin, Shadow, Value};
use std::ops::Range;

const PAGE_WORDS: usize = 1024;

/// Each word as the guest last stored it. A page that has nothing to say takes no room.
pub(super) struct ShadowMemory {
    pages: Vec<Option<Box<[Value; PAGE_WORDS]>>>,
    mask: u32,
}

/// The bits of a word that one of its bytes has.
fn shift_of(address: u32) -> u32 {
    8 * (address % 4)
}

#[cold]
#[inline(never)]
fn empty_page() -> Box<[Value; PAGE_WORDS]> {
    Box::new([Value::default(); PAGE_WORDS])
}

impl ShadowMemory {
    /// For a memory whose size is a power of two.
    pub fn new(size: u32) -> Self {
        let pages = (size as usize / 4).div_ceil(PAGE_WORDS);
        Self {
            pages: vec![None; pages],
            mask: size - 1,
        }
    }

    /// The word that holds an address.
    #[inline(always)]
    pub fn word(&self, address: u32) -> Value {
        let index = (address & self.mask) as usize / 4;
        match &self.pages[index / PAGE_WORDS] {
            Some(page) => page[index % PAGE_WORDS],
            None => Value::default(),
        }
    }

    #[inline(always)]
    fn set_word(&mut self, address: u32, value: Value) {
        let index = (address & self.mask) as usize / 4;
        let page = &mut self.pages[index / PAGE_WORDS];
        if page.is_some() || value.shadow != Shadow::default() {
            page.get_or_insert_with(empty_page)[index % PAGE_WORDS] = value;
        }
    }

    /// The shadow of up to four bytes. Only a whole, aligned word keeps its origin.
    #[inline(always)]
    pub fn load(&self, address: u32, width: u32) -> Shadow {
        if width == 4 && address.is_multiple_of(4) {
            return self.word(address).shadow;
        }
        self.load_bytes(address, width)
    }

    #[inline]
    fn load_bytes(&self, address: u32, width: u32) -> Shadow {
        let mut loaded = Shadow::of(if width < 4 {
            Origin::Number
        } else {
            Origin::Unknown
        });
        for byte in 0..width {
            let at = address.wrapping_add(byte);
            let word = self.word(at).shadow;
            let undefined = (word.undefined >> shift_of(at)) & 0xff;
            if undefined != 0 {
                loaded.undefined |= undefined << (8 * byte);
                loaded.first_read = word.first_read;
            }
        }
        loaded
    }

    #[inline(always)]
    pub fn store(&mut self, address: u32, width: u32, value: Value) {
        if width == 4 && address.is_multiple_of(4) {
            return self.set_word(address, value);
        }
        self.store_bytes(address, width, value);
    }

    #[inline]
    fn store_bytes(&mut self, address: u32, width: u32, value: Value) {
        for byte in 0..width {
            let at = address.wrapping_add(byte);
            let undefined = (value.shadow.undefined >> (8 * byte)) & 0xff;
            let mut word = self.word(at);
            word.shadow.origin = Origin::Unknown;
            word.shadow.undefined &= !(0xff << shift_of(at));
            word.shadow.undefined |= undefined << shift_of(at);
            if undefined != 0 {
                word.shadow.first_read = value.shadow.first_read;
            }
            self.set_word(at, word);
        }
    }

    pub fn fill(&mut self, range: Range<u32>, shadow: Shadow) {
        let value = Value { bits: 0, shadow };
        let mut rest = range;
        while let Some((address, width)) = pieces(rest.clone()).next() {
            self.store(address, width, value);
            rest.start += width;
            if width == 4 {
                rest.start += 4 * self.repeat_word(address, rest.len() / 4);
            }
        }
    }

    /// Copies a word over at most `count` that follow it in its page, and says how many.
    fn repeat_word(&mut self, address: u32, count: usize) -> u32 {
        let index = (address & self.mask) as usize / 4;
        let at = index % PAGE_WORDS;
        let count = count.min(PAGE_WORDS - 1 - at);
        if let Some(page) = &mut self.pages[index / PAGE_WORDS] {
            let word = page[at];
            page[at + 1..][..count].fill(word);
        }
        count as u32
    }

    /// As `memmove` does.
    pub fn copy(&mut self, to: Range<u32>, from: u32) {
        let distance = from.wrapping_sub(to.start);
        let read = |(address, width): (u32, u32)| {
            let source = address.wrapping_add(distance);
            let bits = self.word(source).bits;
            let shadow = self.load(source, width);
            (address, width, Value { bits, shadow })
        };
        for (address, width, value) in Vec::from_iter(pieces(to).map(read)) {
            self.store(address, width, value);
        }
    }

    /// The shadow of the first piece of the range that is undefined.
    pub fn find_undefined(&self, range: Range<u32>) -> Option<Shadow> {
        let mut shadows = pieces(range).map(|(address, width)| self.load(address, width));
        shadows.find(|shadow| shadow.is_undefined())
    }
}

/// The address and width of the part of each word that a range covers.
fn pieces(range: Range<u32>) -> impl Iterator<Item = (u32, u32)> {
    let mut address = range.start;
    std::iter::from_fn(move || {
        let width = range.end.saturating_sub(address).min(4 - address % 4);
        let piece = (address, width);
        address += width;
        (width > 0).then_some(piece)
    })
}
