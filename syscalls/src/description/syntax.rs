//! Reads and writes the one-line forms of traps, commands and fields.
//!
//! ```text
//! G_TRACE(result, start, mins, maxs, end, pass, mask, detail: int)
//! G_MODEL_NAME(model: int, name: out text[size], size: int) -> int
//! deltaAngles: i32[3]
//! ```

use super::error::quoted;
use super::pool::keep;
use crate::layout::{Scalar, is_same_name};
use crate::{Argument, ArgumentKind, Direction, Extent, MAX_TRAP_WORDS, Returns};
use std::{fmt, str::FromStr};

const NAME_BYTES: usize = 64;

/// The largest struct, and the largest buffer of a fixed size.
pub(super) const MOST_BYTES: usize = 1 << 20;

/// A trap or a command. With a result it is new; without one it stands for a known one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Heading {
    pub name: &'static str,
    pub parameters: Option<Vec<Parameter>>,
    pub returns: Option<Returns>,
}

/// One argument word. Without a type, it is the standard argument of that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Parameter {
    pub name: &'static str,
    /// Its extent counts elements, whose size is not yet known.
    pub typed: Option<Argument>,
}

/// A field of a struct. The element is a [`Scalar`] or a struct, by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FieldLine {
    pub name: &'static str,
    pub element: &'static str,
    pub count: usize,
}

/// A C identifier, without the space around it.
pub(super) fn identifier(text: &str) -> Result<&str, String> {
    let name = text.trim();
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.len() <= NAME_BYTES && name.chars().all(is_part) {
        return Ok(name);
    }
    Err(format!(
        "{} is not a name of up to {NAME_BYTES} letters, digits and underscores",
        quoted(name)
    ))
}

/// The name of a trap, a command or a constant.
pub(super) fn capitalised(text: &str) -> Result<&'static str, String> {
    Ok(keep(&identifier(text)?.to_ascii_uppercase()))
}

/// The name of a dialect.
pub(super) fn dialect_name(text: &str) -> Result<&'static str, String> {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if (1..=NAME_BYTES).contains(&text.len()) && text.chars().all(is_part) {
        return Ok(keep(text));
    }
    Err(format!(
        "{} is not a name of up to {NAME_BYTES} letters, digits, dots, dashes and underscores",
        quoted(text)
    ))
}

impl FromStr for Heading {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (call, returns) = match text.split_once("->") {
            Some((call, result)) => (call, Some(parse_result(result)?)),
            None => (text, None),
        };
        let (name, list) = split_enclosed(call, '(', ')')?;
        Ok(Self {
            name: capitalised(name)?,
            parameters: list.map(parse_parameters).transpose()?,
            returns,
        })
    }
}

/// Takes `before(inside)` apart.
fn split_enclosed(text: &str, open: char, close: char) -> Result<(&str, Option<&str>), String> {
    let Some((before, rest)) = text.split_once(open) else {
        return Ok((text, None));
    };
    match rest.trim_end().strip_suffix(close) {
        Some(inside) => Ok((before, Some(inside))),
        None => Err(format!("{} must end with `{close}`", quoted(text.trim()))),
    }
}

const RESULTS: [(&str, Returns); 5] = [
    ("void", Returns::Void),
    ("int", Returns::Int),
    ("float", Returns::Float),
    ("str?", Returns::OptionalString),
    ("unhandled", Returns::Unhandled),
];

fn parse_result(text: &str) -> Result<Returns, String> {
    let text = text.trim();
    let found = RESULTS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|&(_, returns)| returns).ok_or_else(|| {
        let names = RESULTS.map(|(name, _)| name).join(", ");
        format!("{} is no result: write one of {names}", quoted(text))
    })
}

fn parse_parameters(list: &str) -> Result<Vec<Parameter>, String> {
    if list.trim().is_empty() {
        return Ok(Vec::new());
    }
    if list.split(',').count() > MAX_TRAP_WORDS {
        return Err(format!("there can be at most {MAX_TRAP_WORDS} arguments"));
    }
    let mut names = Vec::new();
    let mut types = Vec::new();
    for text in list.split(',') {
        let mut parts = text.splitn(2, ':');
        names.push(keep(identifier(parts.next().unwrap_or_default())?));
        types.push(parts.next().map(str::trim));
    }
    let parse = |(&name, text): (&&'static str, Option<&str>)| {
        let typed = text.map(|text| parse_type(text, &names)).transpose()?;
        let typed = typed.map(|argument| argument.named(name));
        Ok(Parameter { name, typed })
    };
    names.iter().zip(types).map(parse).collect()
}

/// `names` are those of all the trap's arguments.
fn parse_type(text: &str, names: &[&str]) -> Result<Argument, String> {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let nullable = first.ends_with('?');
    let first = first.strip_suffix('?').unwrap_or(first);
    let is_alone = rest.is_empty();
    let direction = match &*first.to_ascii_lowercase() {
        "int" if is_alone && !nullable => return Ok(Argument::of(ArgumentKind::Int)),
        "float" if is_alone && !nullable => return Ok(Argument::of(ArgumentKind::Float)),
        "str" if is_alone => {
            return Ok(Argument {
                nullable,
                ..Argument::of(ArgumentKind::String)
            });
        }
        "in" if !is_alone => Direction::In,
        "out" if !is_alone => Direction::Out,
        "inout" if !is_alone => Direction::InOut,
        "keep" if !is_alone => Direction::Keep,
        _ => {
            return Err(format!(
                "{} is no type of argument: write int, float, str, or in, out, inout or keep \
                 and what the buffer holds",
                quoted(text)
            ));
        }
    };
    let (element, length) = split_enclosed(rest, '[', ']')?;
    let one = Argument::buffer(direction, parse_element(element)?, 1);
    let position = |name| {
        let name = identifier(name)?;
        let position = names.iter().position(|it| is_same_name(it, name));
        position.ok_or_else(|| format!("no argument is called {name}"))
    };
    let is_number = |length: &str| length.trim().starts_with(|it: char| it.is_ascii_digit());
    let argument = match length {
        None => one,
        Some(count) if is_number(count) => one.fixed(parse_count(count)?),
        Some(length) => match length.split_once('*') {
            Some((first, second)) => one.product(position(first)?, position(second)?),
            None => one.counted_by(position(length)?),
        },
    };
    Ok(Argument {
        nullable,
        ..argument
    })
}

/// The name of a type. Those that are not structs are given in lower case.
fn parse_element(text: &str) -> Result<&'static str, String> {
    let name = identifier(text)?;
    let lower = name.to_ascii_lowercase();
    Ok(keep(if is_primitive(&lower) { &lower } else { name }))
}

pub(super) fn is_primitive(name: &str) -> bool {
    Scalar::named(name).is_some() || matches!(name, "vec3" | "bytes" | "text" | "strn")
}

fn parse_count(text: &str) -> Result<usize, String> {
    let count = text.trim().parse().ok();
    count
        .filter(|count| (1..=MOST_BYTES).contains(count))
        .ok_or_else(|| format!("{} is not a length from 1 to {MOST_BYTES}", quoted(text)))
}

impl FromStr for FieldLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((name, rest)) = text.split_once(':') else {
            return Err(format!("{} must be a name, `:` and a type", quoted(text)));
        };
        let (element, lengths) = split_enclosed(rest, '[', ']')?;
        let (element, mut count): (_, usize) = match parse_element(element)? {
            "vec3" => ("f32", 3),
            element => (element, 1),
        };
        for length in lengths.into_iter().flat_map(|lengths| lengths.split("][")) {
            count = count.saturating_mul(parse_count(length)?);
        }
        Ok(Self {
            name: keep(identifier(name)?),
            element,
            count,
        })
    }
}

impl fmt::Display for FieldLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name;
        match (self.element, self.count) {
            ("f32", 3) => write!(f, "{name}: vec3"),
            (element, 1) => write!(f, "{name}: {element}"),
            (element, count) => write!(f, "{name}: {element}[{count}]"),
        }
    }
}

impl fmt::Display for Heading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        if let Some(parameters) = &self.parameters {
            let list = Vec::from_iter(parameters.iter().map(|it| it.written(parameters)));
            write!(f, "({})", list.join(", "))?;
        }
        match RESULTS.iter().find(|(_, it)| Some(*it) == self.returns) {
            Some((result, _)) => write!(f, " -> {result}"),
            None => Ok(()),
        }
    }
}

impl Parameter {
    /// As a file has it, among `all` of its trap's.
    fn written(&self, all: &[Self]) -> String {
        let name = self.name;
        let Some(argument) = self.typed else {
            return name.into();
        };
        let Some(buffer) = argument.as_buffer() else {
            return format!("{name}: {argument}");
        };
        let length = match buffer.extent {
            Extent::Fixed(count @ 2..) => format!("[{count}]"),
            Extent::Counted { count, .. } => format!("[{}]", all[count].name),
            Extent::Product { factors, .. } => {
                format!("[{}]", factors.map(|at| all[at].name).join("*"))
            }
            _ => String::new(),
        };
        let null = if argument.nullable { "?" } else { "" };
        format!(
            "{name}: {}{null} {}{length}",
            buffer.direction, buffer.holds
        )
    }
}
