//! TOML values that know where they were written.

use super::error::{Mistake, Place, quoted};
use std::{fmt::Display, str::FromStr};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub place: Place,
    /// The key that it, or the list that it is in, has.
    pub key: &'a str,
    value: &'a DeValue<'a>,
}

/// The values of a table, in the order of their keys.
pub(super) struct Table<'a> {
    place: Place,
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    fn new(key: &'a str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self {
            place: Place(Some(value.span().start)),
            key,
            value: value.get_ref(),
        }
    }

    pub fn is_not(self, wanted: &str) -> Mistake {
        let (key, found) = (quoted(self.key), self.value.type_str());
        let cause = format!("{key} needs {wanted}, not this {found}");
        self.place.mistake(cause)
    }

    pub fn is_text(self) -> bool {
        self.value.is_str()
    }

    pub fn is_list(self) -> bool {
        self.value.is_array()
    }

    pub fn text(self) -> Result<&'a str, Mistake> {
        self.value.as_str().ok_or_else(|| self.is_not("a string"))
    }

    /// A string, as `parse` reads it.
    pub fn parsed<T>(self, parse: impl FnOnce(&'a str) -> Result<T, String>) -> Result<T, Mistake> {
        self.place.blame(parse(self.text()?))
    }

    /// A string that is one of a few names.
    pub fn choice<T: FromStr<Err: Display>>(self) -> Result<T, Mistake> {
        let text = self.text()?.trim();
        text.parse().map_err(|error| self.place.mistake(error))
    }

    pub fn flag(self) -> Result<bool, Mistake> {
        let flag = self.value.as_bool();
        flag.ok_or_else(|| self.is_not("true or false"))
    }

    pub fn integer<T: TryFrom<i64>>(self) -> Result<T, Mistake> {
        let integer = self.value.as_integer();
        let integer = integer.ok_or_else(|| self.is_not("an integer"))?;
        let wide = i64::from_str_radix(integer.as_str(), integer.radix()).ok();
        let fitting = wide.and_then(|wide| T::try_from(wide).ok());
        fitting.ok_or_else(|| {
            let key = quoted(self.key);
            self.place
                .mistake(format!("this number is out of range for {key}"))
        })
    }

    /// An integer of 32 bits, with or without a sign.
    pub fn word(self) -> Result<i32, Mistake> {
        let unsigned = self.integer().map(u32::cast_signed);
        unsigned.or_else(|_| self.integer())
    }

    pub fn list(self) -> Result<Vec<Self>, Mistake> {
        let items = self.value.as_array().ok_or_else(|| self.is_not("a list"))?;
        Ok(items.iter().map(|item| Self::new(self.key, item)).collect())
    }

    pub fn table(self) -> Result<Table<'a>, Mistake> {
        let table = self
            .value
            .as_table()
            .ok_or_else(|| self.is_not("a table"))?;
        Ok(Table::new(self.place, table))
    }
}

impl<'a> Table<'a> {
    pub fn new(place: Place, table: &'a DeTable<'a>) -> Self {
        let nodes = table.iter().map(|(key, it)| Node::new(key.get_ref(), it));
        Self {
            place,
            nodes: nodes.collect(),
        }
    }

    /// Refuses any key but these.
    pub fn with_only(self, keys: &[&str]) -> Result<Self, Mistake> {
        let Some(stray) = self.nodes.iter().find(|node| !keys.contains(&node.key)) else {
            return Ok(self);
        };
        let (key, keys) = (quoted(stray.key), keys.join(", "));
        let cause = format!("{key} is no key here: write one of {keys}");
        Err(stray.place.mistake(cause))
    }

    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        self.nodes.iter().find(|node| node.key == key).copied()
    }

    pub fn need(&self, key: &str) -> Result<Node<'a>, Mistake> {
        let missing = || self.place.mistake(format!("`{key}` is missing"));
        self.get(key).ok_or_else(missing)
    }

    /// The items of a list, or none if the key is absent.
    pub fn items(&self, key: &str) -> Result<Vec<Node<'a>>, Mistake> {
        self.get(key).map_or(Ok(Vec::new()), Node::list)
    }

    /// The values of a table, or none if the key is absent.
    pub fn entries(&self, key: &str) -> Result<Vec<Node<'a>>, Mistake> {
        self.get(key)
            .map_or(Ok(Vec::new()), |it| Ok(it.table()?.nodes))
    }
}
