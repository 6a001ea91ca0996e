//! Which words of a state are sent, in what order, and in how many bits.

use crate::state::{ENTITY_WORDS, PLAYER_WORDS};

/// The words in each of a player's arrays, such as its stats.
pub(crate) const ARRAY_WORDS: usize = 16;
/// The most fields in a table, without its arrays. Their places are the bits of one word.
pub(crate) const MAX_FIELDS: usize = 63;

/// How a word travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// As a small integer if it is one, or else whole.
    Float,
    /// As its low bits, from 1 to 32 of them.
    Unsigned(u8),
    /// The same, with the highest of them copied upwards on arrival.
    Signed(u8),
}

impl Format {
    /// What arrives of a word, but for the sign of a float's zero.
    pub(crate) fn cut(self, word: u32) -> u32 {
        match self {
            Self::Float => word,
            Self::Unsigned(width) => word << (32 - width) >> (32 - width),
            Self::Signed(width) => ((word << (32 - width)) as i32 >> (32 - width)) as u32,
        }
    }
}

/// A word of a state, or the first of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its place in the state.
    pub word: u8,
    /// How it travels.
    pub format: Format,
}

/// A dialect's tables for entities and players.
#[derive(Debug)]
pub struct Fields {
    pub(crate) entity: Table<ENTITY_WORDS>,
    pub(crate) player: Table<PLAYER_WORDS>,
}

#[derive(Debug)]
pub(crate) struct Table<const WORDS: usize> {
    pub fields: &'static [Field],
    pub arrays: &'static [Field],
    /// For each word, its bit among a delta's changed fields.
    pub field_bits: [u64; WORDS],
}

impl Fields {
    /// Quake 3's, from protocol 66 on.
    #[rustfmt::skip]
    pub const Q3: &'static Self = &Self::new(
        &[
            bits(4, 32), float(6), float(7), float(9), float(10), float(8),
            float(16), float(11), float(15), bits(45, 10), float(33), bits(1, 8),
            bits(50, 8), bits(46, 8), bits(49, 8), bits(37, 10), bits(3, 8), bits(2, 19),
            bits(35, 10), bits(48, 8), bits(42, 8), float(30), bits(5, 32), bits(12, 8),
            float(23), float(24), float(25), bits(44, 24), bits(47, 16), bits(40, 8),
            bits(36, 10), bits(39, 8), bits(51, 8), float(28), float(26), float(27),
            bits(41, 8), float(29), bits(21, 32), bits(13, 32), bits(14, 32), float(17),
            float(18), float(19), float(20), bits(22, 32), float(31), float(32),
            float(34), bits(38, 32), bits(43, 16),
        ],
        &[
            bits(0, 32), float(5), float(6), bits(2, 8), float(8), float(9),
            float(39), float(38), signed(11, 16), float(7), float(10), bits(18, 8),
            signed(4, 16), bits(27, 16), bits(21, 8), bits(22, 4), bits(28, 8), bits(19, 8),
            bits(29, 8), bits(3, 16), bits(17, 10), bits(37, 4), bits(26, 16), bits(32, 10),
            bits(12, 16), bits(13, 16), bits(15, 16), bits(33, 8), signed(41, 8), bits(42, 8),
            bits(43, 8), bits(44, 8), bits(45, 8), bits(110, 8), bits(1, 8), bits(14, 16),
            bits(16, 16), bits(20, 12), bits(30, 8), bits(31, 8), bits(35, 8), bits(36, 5),
            float(40), float(23), float(24), float(25), bits(112, 10), bits(111, 16),
        ],
        // Stats, persistant, ammo and powerups.
        &[signed(46, 16), signed(62, 16), signed(94, 16), bits(78, 32)],
    );

    /// Tables from fields in their order on the wire. Each array has 16 words.
    ///
    /// # Panics
    /// If a table has over 63 fields, or a field lies outside its state.
    pub const fn new(
        entity: &'static [Field],
        player: &'static [Field],
        player_arrays: &'static [Field],
    ) -> Self {
        Self {
            entity: Table::new(entity, &[]),
            player: Table::new(player, player_arrays),
        }
    }
}

impl<const WORDS: usize> Table<WORDS> {
    const fn new(fields: &'static [Field], arrays: &'static [Field]) -> Self {
        assert!(fields.len() <= MAX_FIELDS);
        let mut field_bits = [0; WORDS];
        let mut place = 0;
        while place < fields.len() {
            field_bits[fields[place].word as usize] = 1 << place;
            place += 1;
        }
        Self {
            fields,
            arrays,
            field_bits,
        }
    }
}

const fn float(word: u8) -> Field {
    let format = Format::Float;
    Field { word, format }
}

const fn bits(word: u8, width: u8) -> Field {
    let format = Format::Unsigned(width);
    Field { word, format }
}

const fn signed(word: u8, width: u8) -> Field {
    let format = Format::Signed(width);
    Field { word, format }
}
