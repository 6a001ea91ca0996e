//! Where a dialect keeps the fields of a struct.

mod conversion;

pub(crate) use conversion::Conversion;

use std::{ops::Range, sync::Arc};

/// A struct as the modules of one dialect lay it out.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) name: &'static str,
    pub(crate) size: usize,
    pub(crate) alignment: usize,
    pub(crate) members: Vec<Member>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub name: &'static str,
    pub offset: usize,
    pub element: Element,
    pub count: usize,
}

/// What a field, or each element of an array, holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Scalar(Scalar),
    Struct(Arc<Layout>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    I8,
    U8,
    /// A byte of a NUL-terminated string.
    Char,
    I16,
    U16,
    I32,
    F32,
}

/// Whether two names differ only in case and underscores, as `serverTime` and `server_time` do.
pub(crate) fn is_same_name(first: &str, second: &str) -> bool {
    first == second || essence(first).eq(essence(second))
}

/// What [`is_same_name`] compares.
pub(crate) fn essence(name: &str) -> impl Iterator<Item = char> {
    let letters = name.chars().filter(|&letter| letter != '_');
    letters.map(|letter| letter.to_ascii_lowercase())
}

impl Layout {
    /// Its C name, such as `trace_t`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its own fields, by rising offset.
    pub fn fields(&self) -> impl Iterator<Item = Field> + '_ {
        self.members.iter().map(Member::field)
    }

    /// The field with a name such as `origin`, or a path such as `s.pos.trBase`. Case and
    /// underscores do not matter. A path leads into the first element of an array.
    pub fn field(&self, path: &str) -> Option<Field> {
        let Some((first, rest)) = path.split_once('.') else {
            return Some(self.member(path)?.field());
        };
        let outer = self.member(first)?;
        let Element::Struct(layout) = &outer.element else {
            return None;
        };
        let mut field = layout.field(rest)?;
        field.offset += outer.offset;
        Some(field)
    }

    fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|it| is_same_name(it.name, name))
    }
}

impl Member {
    fn field(&self) -> Field {
        Field {
            name: self.name,
            offset: self.offset,
            count: self.count,
            element_size: self.element.size(),
            scalar: match self.element {
                Element::Scalar(scalar) => Some(scalar),
                Element::Struct(_) => None,
            },
        }
    }
}

impl Element {
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct(layout) => layout.size,
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct(layout) => layout.alignment,
        }
    }
}

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "i8" => Self::I8,
            "u8" => Self::U8,
            "char" => Self::Char,
            "i16" => Self::I16,
            "u16" => Self::U16,
            "i32" => Self::I32,
            "f32" => Self::F32,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Char => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::F32 => 4,
        }
    }

    /// The value at the start of `bytes`. A double holds every one exactly.
    fn read(self, bytes: &[u8]) -> f64 {
        let mut word = [0; 4];
        word[..self.size()].copy_from_slice(&bytes[..self.size()]);
        let bits = u32::from_le_bytes(word);
        match self {
            Self::I8 => (bits as i8).into(),
            Self::I16 => (bits as i16).into(),
            Self::I32 => (bits as i32).into(),
            Self::U8 | Self::Char | Self::U16 => bits.into(),
            Self::F32 => f32::from_bits(bits).into(),
        }
    }

    /// Stores a value at the start of `bytes`. A narrow integer keeps the low bits, as in C.
    fn write(self, bytes: &mut [u8], value: f64) {
        let word = match self {
            Self::F32 => (value as f32).to_le_bytes(),
            _ => (value as i32).to_le_bytes(),
        };
        bytes[..self.size()].copy_from_slice(&word[..self.size()]);
    }
}

/// A field of a [`Layout`]. One that is no array has a single element.
///
/// The methods that take `bytes` want the whole struct. They give `None`, and write nothing, if
/// the field holds structs, has no such element or does not lie within `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    name: &'static str,
    offset: usize,
    count: usize,
    element_size: usize,
    scalar: Option<Scalar>,
}

impl Field {
    /// Its name, as the dialect spells it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Where it starts in the struct.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.count * self.element_size
    }

    /// How many elements it has. A vector has three.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Where it lies in the struct.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.size()
    }

    /// Where one of its elements lies in the struct.
    pub fn element(&self, index: usize) -> Option<Range<usize>> {
        if index >= self.count {
            return None;
        }
        let start = self.offset + index * self.element_size;
        Some(start..start + self.element_size)
    }

    /// An element, as an integer.
    pub fn int(&self, bytes: &[u8], index: usize) -> Option<i32> {
        Some(self.read(bytes, index)? as i32)
    }

    /// An element, as a float.
    pub fn float(&self, bytes: &[u8], index: usize) -> Option<f32> {
        Some(self.read(bytes, index)? as f32)
    }

    /// Sets an element to an integer.
    pub fn set_int(&self, bytes: &mut [u8], index: usize, value: i32) -> Option<()> {
        self.write(bytes, index, value.into())
    }

    /// Sets an element to a float.
    pub fn set_float(&self, bytes: &mut [u8], index: usize, value: f32) -> Option<()> {
        self.write(bytes, index, value.into())
    }

    fn read(&self, bytes: &[u8], index: usize) -> Option<f64> {
        Some(self.scalar?.read(bytes.get(self.element(index)?)?))
    }

    fn write(&self, bytes: &mut [u8], index: usize, value: f64) -> Option<()> {
        let element = bytes.get_mut(self.element(index)?)?;
        self.scalar?.write(element, value);
        Some(())
    }
}
