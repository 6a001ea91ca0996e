//! Shows words and regions of memory. q3lcc keeps no types, so each likely reading is given.

use super::subject::Subject;
use qvm_core::{Address, Memory};
use std::ops::Range;

const SHOWN_BYTES: usize = 200;
const SHOWN_WORDS: usize = 6;

/// A smaller number is far more often a count than the address of a global.
const LOWEST_LIKELY_POINTER: u32 = 4096;

/// How much of a frame is shown behind a pointer into the stack.
const POINTEE_BYTES: u32 = 256;

/// Some bytes of guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub address: Address,
    pub size: u32,
}

impl Region {
    pub fn word(address: Address) -> Self {
        Self { address, size: 4 }
    }

    /// As many of them as lie within memory.
    pub fn bytes(self, memory: Memory<'_>) -> &[u8] {
        &memory.all()[self.range(memory)]
    }

    /// The part of it that lies within memory.
    pub fn range(self, memory: Memory<'_>) -> Range<usize> {
        let start = memory.size().min(self.address.0 as usize);
        start..start + (memory.size() - start).min(self.size as usize)
    }
}

/// Where a value is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Memory(Region),
    /// An operand or a private slot, with this value.
    Register(u32),
    /// A private slot of a function that has not yet executed its ENTER.
    Absent,
}

impl Place {
    pub fn region(self) -> Option<Region> {
        match self {
            Self::Memory(region) => Some(region),
            _ => None,
        }
    }

    /// Its first word.
    pub fn bits(self, memory: Memory<'_>) -> Option<u32> {
        match self {
            Self::Memory(region) => Some(word_of(region.bytes(memory))),
            Self::Register(bits) => Some(bits),
            Self::Absent => None,
        }
    }

    pub fn show(self, subject: &Subject, memory: Memory<'_>) -> String {
        match (self.block(), self.bits(memory)) {
            (Some(region), _) => show_block(subject, region, memory),
            (_, Some(bits)) => show_word(subject, bits, memory),
            _ => "not there until the ENTER has run".into(),
        }
    }

    /// The words that it holds or, if it is one word, that it seems to point at.
    pub fn contents(self, subject: &Subject, memory: Memory<'_>) -> Option<Region> {
        self.block()
            .or_else(|| pointee(subject, Address(self.bits(memory)?)))
    }

    fn block(self) -> Option<Region> {
        self.region().filter(|region| region.size > 4)
    }
}

/// The first four bytes, or as many as there are.
pub(super) fn word_of(bytes: &[u8]) -> u32 {
    let mut word = [0; 4];
    let length = bytes.len().min(4);
    word[..length].copy_from_slice(&bytes[..length]);
    u32::from_le_bytes(word)
}

/// The integer, and the float too if that is of a size that games use.
pub(super) fn as_number(bits: u32) -> String {
    let (integer, float) = (bits.cast_signed(), f32::from_bits(bits));
    match (1e-6..1e9).contains(&float.abs()) {
        true => format!("{integer} ({float:?}f)"),
        false => integer.to_string(),
    }
}

fn show_word(subject: &Subject, bits: u32, memory: Memory<'_>) -> String {
    let (number, address) = (as_number(bits), Address(bits));
    let mut shown = number;
    if pointee(subject, address).is_some() {
        let name = subject.name_of(address);
        shown += &name.map_or(format!(" ({address})"), |name| format!(" (&{name})"));
    } else if !starts_literal(subject, address) {
        return shown;
    }
    let rest = Region {
        address,
        size: u32::MAX,
    };
    match text(rest.bytes(memory)) {
        Some(text) => format!("{shown} {text}"),
        None => shown,
    }
}

fn show_block(subject: &Subject, region: Region, memory: Memory<'_>) -> String {
    let bytes = region.bytes(memory);
    // In a struct, a small number and its zeros look like a very short string.
    let is_text =
        subject.literals.contains(&region.address.0) || !bytes.iter().take(3).any(|&it| it == 0);
    if let Some(text) = text(bytes).filter(|_| is_text) {
        return text;
    }
    let words = bytes.chunks(4).take(SHOWN_WORDS);
    let words = Vec::from_iter(words.map(|word| as_number(word_of(word)))).join(", ");
    let more = if bytes.len() > 4 * SHOWN_WORDS {
        ", ..."
    } else {
        ""
    };
    format!("{{{words}{more}}}")
}

/// What lies from an address to the end of its global, if it is likely to be a pointer.
fn pointee(subject: &Subject, address: Address) -> Option<Region> {
    let program = subject.program();
    if (program.stack_floor().0..program.memory_size()).contains(&address.0) {
        let size = POINTEE_BYTES.min(program.memory_size() - address.0);
        return Some(Region { address, size }).filter(|_| address.0 >= LOWEST_LIKELY_POINTER);
    }
    let variable = subject.variable_at(address)?;
    let size = variable.size - (address.0 - variable.address.0);
    let is_likely = address.0 >= LOWEST_LIKELY_POINTER && !variable.is_read_only;
    is_likely.then_some(Region { address, size })
}

fn starts_literal(subject: &Subject, address: Address) -> bool {
    let follows_nul = || subject.program().initialised().get(address.0 as usize - 1) == Some(&0);
    !address.is_null()
        && subject.literals.contains(&address.0)
        && (address.0 == subject.literals.start || follows_nul())
}

/// The string that these bytes start with, in quotes, if it is text.
fn text(bytes: &[u8]) -> Option<String> {
    let window = &bytes[..bytes.len().min(SHOWN_BYTES)];
    let text = window.split(|&byte| byte == 0).next()?;
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    if text.is_empty() || !text.iter().all(is_text) {
        return None;
    }
    let more = if text.len() == SHOWN_BYTES { "..." } else { "" };
    Some(format!("\"{}\"{more}", text.escape_ascii()))
}
