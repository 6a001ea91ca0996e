//! The difference between two states, and its bits.

use crate::error::{Error, require};
use crate::fields::{ARRAY_WORDS, Field, Fields, Format, Table};
use crate::state::{ENTITY_WORDS, EntityState, PLAYER_WORDS, PlayerState, set_bits};
use qvm_usercmd::{BitReader, BitWriter};

pub(crate) const NUMBER_BITS: u32 = 10;
/// A float that is an integer from -4096 to 4095 takes this many bits.
const SMALL_BITS: u32 = 13;
const SMALL_BIAS: i32 = 1 << (SMALL_BITS - 1);

/// The words of a state that have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta<const WORDS: usize> {
    /// A bit for each word that is sent.
    pub changed: u128,
    /// The new values of those words. Only the bits that their fields have arrive.
    pub words: [u32; WORDS],
}

/// What a message says of one entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntityDelta {
    /// The entity's number.
    pub number: usize,
    /// How it has changed, or nothing if it has left the view.
    pub delta: Option<Delta<ENTITY_WORDS>>,
}

/// A bit for each word that differs. Comparing into bytes, which are then packed, vectorises.
pub(crate) fn differences<const WORDS: usize>(old: &[u32; WORDS], new: &[u32; WORDS]) -> u128 {
    const GATHER_LOW_BITS: u64 = 0x0102_0408_1020_4080;
    let mut differs = [0; 128];
    for word in 0..WORDS {
        differs[word] = u8::from(old[word] != new[word]);
    }
    let mut packed = [0; 16];
    for (byte, eight) in packed
        .iter_mut()
        .zip(&differs.as_chunks().0[..WORDS.div_ceil(8)])
    {
        *byte = (u64::from_le_bytes(*eight).wrapping_mul(GATHER_LOW_BITS) >> 56) as u8;
    }
    u128::from_le_bytes(packed)
}

impl<const WORDS: usize> Delta<WORDS> {
    pub(crate) const NONE: Self = Self {
        changed: 0,
        words: [0; WORDS],
    };

    fn set(&mut self, word: usize, value: u32) {
        self.changed |= 1 << word;
        self.words[word] = value;
    }

    pub(crate) fn apply(&self, table: &Table<WORDS>, state: &mut [u32; WORDS]) {
        let mut copy = |word: usize, format: Format| state[word] = format.cut(self.words[word]);
        for place in set_bits(table.changed_fields(self.changed)) {
            copy(table.fields[place].word.into(), table.fields[place].format);
        }
        for array in table.arrays {
            for index in set_bits(changed_elements(array, self.changed)) {
                copy(usize::from(array.word) + index, array.format);
            }
        }
    }
}

fn changed_elements(array: &Field, changed: u128) -> u64 {
    (changed >> array.word) as u64 & ((1 << ARRAY_WORDS) - 1)
}

impl<const WORDS: usize> Table<WORDS> {
    /// From a bit for each word to a bit for each field.
    fn changed_fields(&self, words: u128) -> u64 {
        let high = set_bits((words >> 64) as u64).map(|word| word + 64);
        let changed = set_bits(words as u64).chain(high);
        changed.fold(0, |fields, word| {
            fields | self.field_bits.get(word).unwrap_or(&0)
        })
    }

    /// Writes how many fields reach to the last that changed, and a flag for each of those.
    fn write(&self, writer: &mut BitWriter, changed: u64, write: impl Fn(&mut BitWriter, Field)) {
        writer.write(u64::BITS - changed.leading_zeros(), 8);
        let mut next = 0;
        for place in set_bits(changed) {
            writer.write_run((place - next) as u32);
            write(writer, self.fields[place]);
            next = place + 1;
        }
    }

    fn read(
        &self,
        reader: &mut BitReader,
        read: impl Fn(&mut BitReader, Format) -> Result<u32, Error>,
    ) -> Result<Delta<WORDS>, Error> {
        let count = reader.read(8)? as usize;
        require(count <= self.fields.len(), "a delta has too many fields")?;
        let mut delta = Delta::NONE;
        for field in &self.fields[..count] {
            if reader.read_flag()? {
                delta.set(field.word.into(), read(reader, field.format)?);
            }
        }
        Ok(delta)
    }
}

#[inline]
fn write_value(writer: &mut BitWriter, format: Format, word: u32) {
    if let Format::Unsigned(width) | Format::Signed(width) = format {
        return writer.write(word, width.into());
    }
    let float = f32::from_bits(word);
    let whole = float as i32;
    let is_small = whole as f32 == float && (-SMALL_BIAS..SMALL_BIAS).contains(&whole);
    writer.write_flag(!is_small);
    if is_small {
        writer.write((whole + SMALL_BIAS) as u32, SMALL_BITS);
    } else {
        writer.write(word, 32);
    }
}

fn read_value(reader: &mut BitReader, format: Format) -> Result<u32, Error> {
    Ok(match format {
        Format::Unsigned(width) | Format::Signed(width) => format.cut(reader.read(width.into())?),
        Format::Float if reader.read_flag()? => reader.read(32)?,
        Format::Float => ((reader.read(SMALL_BITS)? as i32 - SMALL_BIAS) as f32).to_bits(),
    })
}

pub(crate) fn write_removal(writer: &mut BitWriter, number: usize) {
    writer.write(number as u32, NUMBER_BITS);
    writer.write_flag(true);
}

impl Fields {
    pub(crate) fn write_entity(
        &self,
        writer: &mut BitWriter,
        number: usize,
        changed: u128,
        state: &EntityState,
    ) {
        let changed = self.entity.changed_fields(changed);
        writer.write(number as u32, NUMBER_BITS);
        writer.write_flag(false);
        writer.write_flag(changed != 0);
        if changed == 0 {
            return;
        }
        self.entity.write(writer, changed, |writer, field| {
            let word = state[usize::from(field.word)];
            let is_zero = word == 0 || (field.format == Format::Float && word << 1 == 0);
            writer.write_flag(!is_zero);
            if !is_zero {
                write_value(writer, field.format, word);
            }
        });
    }

    /// Reads what follows an entity's number.
    pub(crate) fn read_entity(
        &self,
        reader: &mut BitReader,
        number: usize,
    ) -> Result<EntityDelta, Error> {
        let read_field = |reader: &mut BitReader, format| {
            if !reader.read_flag()? {
                return Ok(0);
            }
            Ok(match (read_value(reader, format)?, format) {
                // The sender's word had only higher bits. With one of those, this encodes alike.
                (0, Format::Unsigned(width @ ..32)) => 1 << width,
                (word, _) => word,
            })
        };
        let delta = if reader.read_flag()? {
            None
        } else if reader.read_flag()? {
            Some(self.entity.read(reader, read_field)?)
        } else {
            Some(Delta::NONE)
        };
        Ok(EntityDelta { number, delta })
    }

    pub(crate) fn write_player(&self, writer: &mut BitWriter, changed: u128, state: &PlayerState) {
        let table = &self.player;
        table.write(writer, table.changed_fields(changed), |writer, field| {
            write_value(writer, field.format, state[usize::from(field.word)]);
        });
        let has_arrays = table
            .arrays
            .iter()
            .any(|array| changed_elements(array, changed) != 0);
        writer.write_flag(has_arrays);
        for array in table.arrays.iter().filter(|_| has_arrays) {
            let elements = changed_elements(array, changed);
            writer.write_flag(elements != 0);
            if elements != 0 {
                writer.write(elements as u32, ARRAY_WORDS as u32);
            }
            for index in set_bits(elements) {
                write_value(writer, array.format, state[usize::from(array.word) + index]);
            }
        }
    }

    pub(crate) fn read_player(&self, reader: &mut BitReader) -> Result<Delta<PLAYER_WORDS>, Error> {
        let mut delta = self.player.read(reader, read_value)?;
        let has_arrays = reader.read_flag()?;
        for array in self.player.arrays {
            if has_arrays && reader.read_flag()? {
                let elements = reader.read(ARRAY_WORDS as u32)? as u16;
                for index in set_bits(elements.into()) {
                    delta.set(
                        usize::from(array.word) + index,
                        read_value(reader, array.format)?,
                    );
                }
            }
        }
        Ok(delta)
    }
}
