//! A dialect's file, as serde reads it: the differences from its base.

use super::error::{Mistake, quoted};
use super::outline::Rule;
use super::syntax::{FieldLine, Heading, capitalised};
use crate::Dialect;
use indexmap::IndexMap;
use qvm_core::{FloatToInt, MemsetResult, NanBranches};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};
use serde_spanned::Spanned;
use serde_untagged::UntaggedEnumVisitor;
use std::{fmt::Display, ops::RangeInclusive, str::FromStr};

/// The version of the format.
pub(super) const FORMAT: i64 = 1;

pub(super) const MOST_FILE_BYTES: usize = 1 << 20;
const MOST_ABOUT_BYTES: usize = 1024;

/// What fits in a module's copy of a cvar.
const MOST_CVAR_BYTES: usize = 255;

/// A table's values in the order in which they were written.
pub(super) type Table<T> = IndexMap<Spanned<String>, T>;
pub(super) type List<T> = Vec<Spanned<T>>;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub format: Option<i64>,
    pub name: Option<Spanned<String>>,
    pub base: Option<Spanned<Parsed<Dialect>>>,
    pub rules: RuleChanges,
    pub constants: Table<Bits>,
    pub cvars: Table<CvarText>,
    pub structs: Table<StructChanges>,
    pub qagame: ModuleChanges,
    pub cgame: ModuleChanges,
    pub ui: ModuleChanges,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RuleChanges {
    pub snapping: Option<Parsed<Rule>>,
    pub usercmds: Option<Parsed<Rule>>,
    pub files: Option<Parsed<Rule>>,
    pub nan_branches: Option<Parsed<NanBranches>>,
    pub float_to_int: Option<Parsed<FloatToInt>>,
    pub memset_result: Option<Parsed<MemsetResult>>,
}

/// Removals and shifts use the base's numbers.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ModuleChanges {
    pub remove: List<Removal>,
    pub shift: List<Shift>,
    pub traps: Table<Run>,
    pub remove_commands: List<Removal>,
    pub commands: Table<Run>,
}

pub(super) enum Removal {
    Name(&'static str),
    Numbers(RangeInclusive<u32>),
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shift {
    pub from: u32,
    pub to: u32,
    pub by: i32,
}

/// What is numbered from a key on.
pub(super) enum Run {
    One(Entry),
    Many(List<Entry>),
}

/// A trap or a command. It may be written as its heading alone.
#[derive(serde::Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(super) struct Entry {
    pub trap: Parsed<Heading>,
    pub r#as: Option<String>,
    #[serde(default)]
    pub defaults: Table<Bits>,
    pub null: Option<Bits>,
    #[serde(default)]
    pub forward: bool,
    pub about: Option<About>,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StructChanges {
    pub fields: Option<List<Parsed<FieldLine>>>,
    pub size: Option<Spanned<usize>>,
    pub remove: List<String>,
    pub retype: List<Parsed<FieldLine>>,
    pub after: Table<List<Parsed<FieldLine>>>,
    pub append: List<Parsed<FieldLine>>,
}

impl File {
    pub fn read(bytes: &[u8]) -> Result<Self, Mistake> {
        #[derive(serde::Deserialize)]
        struct Version {
            format: Option<Spanned<i64>>,
        }

        if bytes.len() > MOST_FILE_BYTES {
            let cause = format!("a dialect's file has at most {MOST_FILE_BYTES} bytes");
            return Err(Mistake::new(None, cause));
        }
        let text = str::from_utf8(bytes)
            .map_err(|error| Mistake::new(error.valid_up_to(), "the text is not UTF-8"))?;
        // A later format may have other keys, so this comes first.
        match from_toml::<Version>(text)?.format {
            Some(format) if *format.get_ref() != FORMAT => {
                let cause = format!(
                    "this version reads format {FORMAT}, not {}",
                    format.get_ref()
                );
                Err(Mistake::at(&format, cause))
            }
            _ => from_toml(text),
        }
    }

    pub fn modules(&self) -> [&ModuleChanges; 3] {
        [&self.qagame, &self.cgame, &self.ui]
    }
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    let start = |error: &toml_edit::de::Error| error.span().map(|span| span.start);
    toml_edit::de::from_str(text).map_err(|error| Mistake::new(start(&error), error.message()))
}

/// A string, as `T` reads it.
#[derive(Clone, Copy)]
pub(super) struct Parsed<T>(pub T);

fn parse<T: FromStr<Err: Display>, E: de::Error>(text: &str) -> Result<T, E> {
    text.trim().parse().map_err(E::custom)
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let visitor = UntaggedEnumVisitor::new().string(parse);
        visitor.deserialize(from).map(Self)
    }
}

/// An integer of 32 bits, with or without a sign.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(try_from = "i64")]
pub(super) struct Bits(pub i32);

impl TryFrom<i64> for Bits {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        let fits = (i32::MIN.into()..=u32::MAX.into()).contains(&number);
        let bits = fits.then_some(Self(number as i32));
        bits.ok_or("this number is out of range for 32 bits")
    }
}

#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub(super) struct About(pub String);

impl TryFrom<String> for About {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() > MOST_ABOUT_BYTES || text.contains(char::is_control) {
            return Err(format!(
                "`about` is one line of up to {MOST_ABOUT_BYTES} bytes"
            ));
        }
        Ok(Self(text))
    }
}

/// A cvar's value, which may be written as a whole number.
pub(super) struct CvarText(pub String);

impl FromStr for CvarText {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // An info string could not hold these.
        let is_refused = |letter: char| letter.is_control() || r#"\";"#.contains(letter);
        if text.len() > MOST_CVAR_BYTES || text.contains(is_refused) {
            return Err(format!(
                "a cvar has one line of up to {MOST_CVAR_BYTES} bytes, with no backslash, double \
                 quote or semicolon"
            ));
        }
        Ok(Self(text.into()))
    }
}

impl<'de> Deserialize<'de> for CvarText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let visitor = UntaggedEnumVisitor::new()
            .string(|text| text.parse().map_err(de::Error::custom))
            .i64(|number| Ok(Self(number.to_string())));
        visitor.deserialize(from)
    }
}

pub(super) fn parse_number(text: &str) -> Result<u32, String> {
    let number = text.trim().parse();
    number.map_err(|_| format!("{} is not the number of a trap or a command", quoted(text)))
}

impl FromStr for Removal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.starts_with(|first: char| first.is_ascii_digit()) {
            return capitalised(text).map(Self::Name);
        }
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Ok(Self::Numbers(parse_number(first)?..=parse_number(last)?))
    }
}

impl<'de> Deserialize<'de> for Removal {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let visitor = UntaggedEnumVisitor::new().string(parse);
        let visitor = visitor.u32(|number| Ok(Self::Numbers(number..=number)));
        visitor.deserialize(from)
    }
}

impl Entry {
    fn of_heading<E: de::Error>(text: &str) -> Result<Self, E> {
        Ok(Self {
            trap: Parsed(parse(text)?),
            r#as: None,
            defaults: Table::new(),
            null: None,
            forward: false,
            about: None,
        })
    }

    /// Reads either form, and gives it to `wrap`.
    fn visitor<'de, T: 'de>(wrap: fn(Self) -> T) -> UntaggedEnumVisitor<'de, 'de, T> {
        UntaggedEnumVisitor::new()
            .string(move |text| Self::of_heading(text).map(wrap))
            .map(move |table| {
                Self::deserialize(de::value::MapAccessDeserializer::new(table)).map(wrap)
            })
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::visitor(|entry| entry).deserialize(from)
    }
}

impl<'de> Deserialize<'de> for Run {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let visitor = Entry::visitor(Self::One).seq(|list| list.deserialize().map(Self::Many));
        visitor.deserialize(from)
    }
}
