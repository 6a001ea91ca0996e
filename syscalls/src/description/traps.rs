//! Works out a dialect's traps: their arguments, and their way to those of a declaration.

use super::outline::Item;
use super::pool::Pool;
use super::structs::Structs;
use super::syntax::{MOST_BYTES, Parameter};
use crate::adapter::{Adapter, DeclaredWord, Origin, int_to_float};
use crate::layout::{Conversion, Scalar, is_same_name};
use crate::precaution::Precaution;
use crate::{Argument, ArgumentKind, Direction, Extent, ModuleKind, Provider, Returns, Trap};
use qvm_core::TrapNumber;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

static ARGUMENTS: Pool<[Argument]> = Pool::new();

static DECLARED: LazyLock<BTreeMap<&str, &Trap>> =
    LazyLock::new(|| Trap::all().map(|trap| (trap.name, trap)).collect());

/// One item of a module's numbering, and the structs that its arguments may hold.
pub(super) struct Written<'a> {
    pub module: ModuleKind,
    pub number: TrapNumber,
    pub item: &'a Item,
    pub structs: &'a Structs,
}

impl Written<'_> {
    pub fn trap(&self) -> Result<Trap, String> {
        let Some(name) = self.item.standard else {
            return self.new_trap();
        };
        let Some(&standard) = DECLARED.get(name) else {
            return Err(format!(
                "no standard trap is called {name}: a new one needs its arguments and `->`"
            ));
        };
        let mut trap = Trap {
            module: self.module,
            number: self.number,
            name: self.item.heading.name,
            adapter: None,
            ..*standard
        };
        let is_rewritten = self.item.heading.parameters.is_some() || !self.item.defaults.is_empty();
        if is_rewritten
            || standard
                .arguments
                .iter()
                .any(|it| self.conversion(it).is_some())
        {
            let matching = Matching::new(self, standard)?;
            trap.arguments = matching.arguments()?;
            let adapter = matching.adapter(trap.arguments)?;
            trap.adapter = (!adapter.is_identity()).then(|| Box::new(adapter));
        }
        if trap.adapter.is_some() && matches!(trap.provider, Provider::Builtin(_)) {
            return Err(format!(
                "{name} is built in, so its arguments cannot change"
            ));
        }
        Ok(trap)
    }

    fn new_trap(&self) -> Result<Trap, String> {
        let Item {
            heading,
            null,
            forward,
            ..
        } = self.item;
        let returns = heading.returns.unwrap_or(Returns::Void);
        let provider = match (returns, *null) {
            (Returns::OptionalString, _) => return Err("only a command returns a string".into()),
            (Returns::Unhandled, None) if !forward => Provider::Nothing,
            (Returns::Unhandled, _) => {
                return Err("an unhandled trap cannot have `null` or `forward`".into());
            }
            (_, None) => Provider::Engine,
            (Returns::Float, Some(result)) => Provider::Null(int_to_float(result)),
            (_, Some(result)) => Provider::Null(result),
        };
        let arguments = heading.parameters.iter().flatten().map(|it| self.sized(it));
        Ok(Trap {
            module: self.module,
            number: self.number,
            name: heading.name,
            returns,
            arguments: checked(arguments.collect::<Result<_, _>>()?)?,
            provider,
            standard: None,
            // Nothing says what else the engine does for it.
            precautions: &[Precaution::WritesGameData],
            adapter: None,
            is_forwarded: *forward,
        })
    }

    /// The way to the dialect's layout of what a declared argument holds, if that is another.
    fn conversion(&self, argument: &Argument) -> Option<&Arc<Conversion>> {
        // The game's arrays are measured by their strides, and converted as they are read.
        let buffer = argument
            .as_buffer()
            .filter(|it| it.direction != Direction::Keep)?;
        self.structs.conversion(buffer.holds)
    }

    /// A parameter that has a type, with its extent in bytes and no longer in elements.
    fn sized(&self, Parameter { name, typed }: &Parameter) -> Result<Argument, String> {
        let argument = typed.ok_or_else(|| format!("{name} needs a type, as in `{name}: int`"))?;
        let Some(mut buffer) = argument.as_buffer() else {
            return Ok(argument);
        };
        if buffer.direction == Direction::Keep && self.module == ModuleKind::Qagame {
            return Err("a server keeps only the game's entities and clients".into());
        }
        if buffer.is_text() && buffer.direction == Direction::In {
            return Err("write `str` for a string that the engine reads".into());
        }
        let element_bytes;
        (buffer.holds, element_bytes) = self.element(buffer.holds)?;
        buffer.extent = within_limit(
            buffer
                .extent
                .resized(|count| count.saturating_mul(element_bytes)),
        )?;
        Ok(argument.with(buffer))
    }

    /// The name and size of an element.
    fn element(&self, name: &'static str) -> Result<(&'static str, usize), String> {
        if let Some(scalar) = Scalar::named(name) {
            return Ok((name, scalar.size()));
        }
        match (name, self.structs.layout(name)) {
            ("bytes" | "text", _) => Ok((name, 1)),
            ("vec3", _) => Ok((name, size_of::<crate::abi::Vec3>())),
            (_, Some(layout)) => Ok((layout.name(), layout.size())),
            (_, None) => Err(format!("there is no type or struct called {name}")),
        }
    }
}

fn within_limit(extent: Extent) -> Result<Extent, String> {
    match extent {
        Extent::Fixed(bytes) if bytes > MOST_BYTES => {
            Err(format!("a fixed buffer has from 1 to {MOST_BYTES} bytes"))
        }
        _ => Ok(extent),
    }
}

/// Keeps a trap's arguments, if each word that sizes a buffer is an integer.
fn checked(arguments: Vec<Argument>) -> Result<&'static [Argument], String> {
    for argument in &arguments {
        let Some(mut buffer) = argument.as_buffer() else {
            continue;
        };
        let mut counts = buffer.sizing_words().map(|position| &arguments[*position]);
        if let Some(count) = counts.find(|count| count.kind != ArgumentKind::Int) {
            let (count, buffer) = (count.name, argument.name);
            return Err(format!("{count} sizes {buffer}, so it must be an int"));
        }
    }
    Ok(ARGUMENTS.keep(&arguments))
}

/// Pairs the words that a dialect's module passes with those of the declaration.
struct Matching<'a> {
    written: &'a Written<'a>,
    standard: &'static Trap,
    parameters: Vec<Parameter>,
    /// For each of the declaration's words, where the module passes it.
    passed_at: Vec<Option<usize>>,
}

impl<'a> Matching<'a> {
    fn new(written: &'a Written<'a>, standard: &'static Trap) -> Result<Self, String> {
        let names = Vec::from_iter(standard.arguments.iter().map(|it| it.name));
        let as_declared = || {
            names
                .iter()
                .map(|name| Parameter { name, typed: None })
                .collect()
        };
        let parameters = written
            .item
            .heading
            .parameters
            .clone()
            .unwrap_or_else(as_declared);

        let mut passed_at = vec![None; names.len()];
        for (position, &Parameter { name, typed }) in parameters.iter().enumerate() {
            let mut slots = names.iter().zip(&mut passed_at);
            if let Some((_, at)) = slots.find(|(it, at)| at.is_none() && is_same_name(it, name)) {
                *at = Some(position);
            } else if typed.is_none() {
                let (trap, names) = (standard.name, names.join(", "));
                return Err(format!(
                    "{name} is not one of {trap}({names}), and an extra argument needs a type"
                ));
            }
        }
        for name in written.item.defaults.keys() {
            let mut slots = standard.arguments.iter().zip(&passed_at);
            if !slots.any(|(it, at)| at.is_none() && is_number(it) && is_same_name(it.name, name)) {
                return Err(format!(
                    "{name} has a default, but is no int or float that is left out"
                ));
            }
        }
        Ok(Self {
            written,
            standard,
            parameters,
            passed_at,
        })
    }

    /// The declaration's word that the module passes at this position.
    fn declared_at(&self, position: usize) -> Option<&'static Argument> {
        let index = self.passed_at.iter().position(|&at| at == Some(position))?;
        Some(&self.standard.arguments[index])
    }

    /// The value of a word that the module does not pass.
    fn default_of(&self, declared: &Argument) -> i32 {
        let mut defaults = self.written.item.defaults.iter();
        let found = defaults.find(|(name, _)| is_same_name(name, declared.name));
        found.map_or(0, |(_, value)| *value)
    }

    /// The words as the module passes them.
    fn arguments(&self) -> Result<&'static [Argument], String> {
        let mut arguments = Vec::new();
        for (position, parameter) in self.parameters.iter().enumerate() {
            arguments.push(match (self.declared_at(position), &parameter.typed) {
                (Some(declared), None) => self.moved(declared)?,
                (Some(declared), Some(typed)) if !is_number(declared) || !is_number(typed) => {
                    return Err(format!(
                        "{} is a standard argument, and only an int or a float can change its type",
                        typed.name
                    ));
                }
                _ => self.written.sized(parameter)?,
            });
        }
        checked(arguments)
    }

    /// A declared argument, with the dialect's positions and struct size in its extent.
    fn moved(&self, declared: &Argument) -> Result<Argument, String> {
        let Some(mut buffer) = declared.as_buffer() else {
            return Ok(*declared);
        };
        if let Some(conversion) = self.written.conversion(declared) {
            buffer.extent = buffer.extent.resized(|bytes| conversion.their_bytes(bytes));
        }
        if let Extent::Counted {
            count,
            element_bytes,
        } = buffer.extent
            && self.passed_at[count].is_none()
        {
            let count = &self.standard.arguments[count];
            let Ok(fixed @ 1..) = usize::try_from(self.default_of(count)) else {
                let (buffer, count) = (declared.name, count.name);
                return Err(format!(
                    "{buffer} cannot do without {count} or a default for it"
                ));
            };
            buffer.extent = within_limit(Extent::Fixed(fixed.saturating_mul(element_bytes)))?;
        }
        for position in buffer.sizing_words() {
            let (buffer, needed) = (declared.name, self.standard.arguments[*position].name);
            let passed = self.passed_at[*position];
            *position = passed.ok_or_else(|| format!("{buffer} cannot do without {needed}"))?;
        }
        Ok(declared.with(buffer))
    }

    fn adapter(&self, arguments: &[Argument]) -> Result<Adapter, String> {
        let mut words = Vec::new();
        for (declared, at) in self.standard.arguments.iter().zip(&self.passed_at) {
            let origin = match (*at, declared.kind) {
                (Some(at), kind) => match (arguments[at].kind, kind) {
                    (ArgumentKind::Int, ArgumentKind::Float) => Origin::IntAt(at),
                    (ArgumentKind::Float, ArgumentKind::Int) => Origin::FloatAt(at),
                    _ => Origin::At(at),
                },
                (None, ArgumentKind::Int) => Origin::Fixed(self.default_of(declared)),
                (None, ArgumentKind::Float) => {
                    Origin::Fixed(int_to_float(self.default_of(declared)))
                }
                (None, _) if declared.nullable => Origin::Fixed(0),
                (None, _) => {
                    let (trap, needed) = (self.standard.name, declared.name);
                    return Err(format!("{trap} cannot do without {needed}"));
                }
            };
            let conversion = self.written.conversion(declared).cloned();
            words.push(DeclaredWord { origin, conversion });
        }
        let extras = (0..arguments.len()).filter(|&at| self.declared_at(at).is_none());
        Ok(Adapter {
            declared: self.standard.arguments,
            extras: extras.collect(),
            words,
        })
    }
}

fn is_number(argument: &Argument) -> bool {
    matches!(argument.kind, ArgumentKind::Int | ArgumentKind::Float)
}
