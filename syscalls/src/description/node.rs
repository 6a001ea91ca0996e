//! TOML values that know where they were written.

use super::error::{Mistake, Place, quoted};
use std::{fmt::Display, ops::Range, str::FromStr};
use toml_edit::{ArrayOfTables, Item, TableLike, Value};

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub place: Place,
    /// The key that it, or the list that it is in, has.
    pub key: &'a str,
    content: Content<'a>,
}

#[derive(Clone, Copy)]
enum Content<'a> {
    Value(&'a Value),
    /// A `[table]`, or one that a dotted key implies.
    Table(&'a toml_edit::Table),
    /// A list that is written as `[[tables]]`.
    Tables(&'a ArrayOfTables),
}

/// The values of a table, in the order in which they were written.
pub(super) struct Table<'a> {
    place: Place,
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    fn value(self) -> Option<&'a Value> {
        match self.content {
            Content::Value(value) => Some(value),
            Content::Table(_) | Content::Tables(_) => None,
        }
    }

    fn type_name(self) -> &'static str {
        match self.content {
            Content::Value(value) => value.type_name(),
            Content::Table(_) => "table",
            Content::Tables(_) => "array",
        }
    }

    pub fn is_not(self, wanted: &str) -> Mistake {
        let (key, found) = (quoted(self.key), self.type_name());
        let cause = format!("{key} needs {wanted}, not this {found}");
        self.place.mistake(cause)
    }

    pub fn is_text(self) -> bool {
        self.value().is_some_and(Value::is_str)
    }

    pub fn is_list(self) -> bool {
        matches!(
            self.content,
            Content::Value(Value::Array(_)) | Content::Tables(_)
        )
    }

    pub fn text(self) -> Result<&'a str, Mistake> {
        let text = self.value().and_then(Value::as_str);
        text.ok_or_else(|| self.is_not("a string"))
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
        let flag = self.value().and_then(Value::as_bool);
        flag.ok_or_else(|| self.is_not("true or false"))
    }

    pub fn integer<T: TryFrom<i64>>(self) -> Result<T, Mistake> {
        let integer = self.value().and_then(Value::as_integer);
        let integer = integer.ok_or_else(|| self.is_not("an integer"))?;
        T::try_from(integer).map_err(|_| {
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
        let item = |span, content| Self {
            place: place_of(span),
            key: self.key,
            content,
        };
        match self.content {
            Content::Value(Value::Array(values)) => Ok(values
                .iter()
                .map(|it| item(it.span(), Content::Value(it)))
                .collect()),
            Content::Tables(tables) => Ok(tables
                .iter()
                .map(|it| item(it.span(), Content::Table(it)))
                .collect()),
            _ => Err(self.is_not("a list")),
        }
    }

    pub fn table(self) -> Result<Table<'a>, Mistake> {
        match self.content {
            Content::Value(Value::InlineTable(table)) => Ok(Table::new(self.place, table)),
            Content::Table(table) => Ok(Table::new(self.place, table)),
            _ => Err(self.is_not("a table")),
        }
    }
}

pub(super) fn place_of(span: Option<Range<usize>>) -> Place {
    Place(span.map(|span| span.start))
}

impl<'a> Table<'a> {
    pub fn new(place: Place, table: &'a dyn TableLike) -> Self {
        let mut nodes = Vec::new();
        for (key, item) in table.iter() {
            let content = match item {
                Item::None => continue,
                Item::Value(value) => Content::Value(value),
                Item::Table(table) => Content::Table(table),
                Item::ArrayOfTables(tables) => Content::Tables(tables),
            };
            let place = place_of(table.key(key).and_then(|key| key.span()));
            nodes.push(Node {
                place,
                key,
                content,
            });
        }
        Self { place, nodes }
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
