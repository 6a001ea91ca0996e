//! Works out the arguments of a dialect's traps, and how they reach the standard handlers.

use super::outline::Item;
use super::pool::Pool;
use super::structs::Structs;
use super::syntax::{Length, MOST_BYTES, Parameter, Word};
use crate::adapter::{Adapter, Origin, StandardWord, Words, int_to_float};
use crate::layout::{Conversion, Scalar, is_same_name};
use crate::{
    Argument, ArgumentKind, Buffer, Dialects, Direction, Extent, ModuleKind, Provider, Returns,
    Trap,
};
use qvm_core::TrapNumber;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

static ARGUMENTS: Pool<[Argument]> = Pool::new();

/// The declarations by name. Two share one if engines give its struct two layouts.
static DECLARED: LazyLock<BTreeMap<&str, Vec<&Trap>>> = LazyLock::new(|| {
    let mut declared = BTreeMap::<_, Vec<_>>::new();
    for trap in Trap::all() {
        declared.entry(trap.name).or_default().push(trap);
    }
    declared
});

/// A trap of a dialect.
#[derive(Debug)]
pub(crate) struct Described {
    /// As the dialect's modules call it.
    pub trap: Trap,
    /// The declaration that it stands for. A new trap has none.
    pub standard: Option<&'static Trap>,
    /// The way to the declaration's arguments, if its own are not the same.
    pub adapter: Option<Adapter>,
    /// Whether a stock engine may be given it.
    pub is_forwarded: bool,
}

impl Described {
    pub(super) fn new(
        module: ModuleKind,
        number: TrapNumber,
        item: &Item,
        structs: &Structs,
    ) -> Result<Self, String> {
        let Some(standard) = item.standard else {
            return Self::new_trap(module, number, item, structs);
        };
        let standard = declaration(standard, structs)?;
        let mut trap = Trap {
            module,
            number,
            name: item.heading.name,
            ..*standard
        };
        let is_rewritten = item.heading.parameters.is_some() || !item.defaults.is_empty();
        let mut adapter = None;
        if is_rewritten || has_converted_struct(standard, structs) {
            let matching = Matching::new(module, item, standard, structs)?;
            trap.arguments = ARGUMENTS.keep(&matching.arguments()?);
            adapter = Some(matching.adapter(trap.arguments)?).filter(|it| !it.is_identity());
        }
        if adapter.is_some() && matches!(trap.provider, Provider::Builtin(_)) {
            let name = standard.name;
            return Err(format!(
                "{name} is built in, so its arguments cannot change"
            ));
        }
        let is_forwarded = match trap.provider {
            Provider::Service(_) => true,
            // Engines round vectors in their own ways. An error is a fault, for its backtrace.
            Provider::Helper => trap.returns != Returns::Never,
            _ => false,
        };
        Ok(Self {
            trap,
            standard: Some(standard),
            adapter,
            is_forwarded,
        })
    }

    /// The declaration's words, given the module's.
    pub fn standard_words(&self, given: &Words) -> Words {
        let adapter = self.adapter.as_ref();
        adapter.map_or(*given, |adapter| adapter.standard_words(given))
    }

    fn new_trap(
        module: ModuleKind,
        number: TrapNumber,
        item: &Item,
        structs: &Structs,
    ) -> Result<Self, String> {
        let parameters = item.heading.parameters.as_deref().unwrap_or_default();
        let returns = item.heading.returns.unwrap_or(Returns::Void);
        let provider = match (returns, item.null) {
            (Returns::OptionalString, _) => return Err("only a command returns a string".into()),
            (Returns::Unhandled, None) if !item.forward => Provider::Nothing,
            (Returns::Unhandled, _) => {
                return Err("an unhandled trap cannot have `null` or `forward`".into());
            }
            (_, None) => Provider::Engine,
            (Returns::Float, Some(result)) => Provider::Null(int_to_float(result)),
            (_, Some(result)) => Provider::Null(result),
        };
        let typing = Typing {
            module,
            parameters,
            structs,
        };
        let arguments = parameters.iter().map(|it| typing.argument(it));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        check_counts(&arguments)?;
        let trap = Trap {
            module,
            dialects: Dialects::Other,
            number,
            name: item.heading.name,
            returns,
            arguments: ARGUMENTS.keep(&arguments),
            provider,
        };
        Ok(Self {
            trap,
            standard: None,
            adapter: None,
            is_forwarded: item.forward,
        })
    }
}

/// The declaration with this name, and of two, the one whose structs are the dialect's.
fn declaration(name: &str, structs: &Structs) -> Result<&'static Trap, String> {
    let Some(candidates) = DECLARED.get(name) else {
        return Err(format!(
            "no standard trap is called {name}: a new one needs its arguments and `->`"
        ));
    };
    let mut fitting = candidates.iter().copied();
    let fitting = fitting.find(|trap| !has_converted_struct(trap, structs));
    Ok(fitting.unwrap_or(candidates[0]))
}

fn has_converted_struct(trap: &Trap, structs: &Structs) -> bool {
    let mut arguments = trap.arguments.iter();
    arguments.any(|argument| conversion_of(argument, structs).is_some())
}

fn conversion_of<'s>(argument: &Argument, structs: &'s Structs) -> Option<&'s Arc<Conversion>> {
    let ArgumentKind::Buffer(buffer) = argument.kind else {
        return None;
    };
    structs.conversion(buffer.holds, buffer.extent.element_bytes()?)
}

/// Checks that each word that sizes a buffer is an integer.
fn check_counts(arguments: &[Argument]) -> Result<(), String> {
    for argument in arguments {
        let ArgumentKind::Buffer(buffer) = argument.kind else {
            continue;
        };
        for count in buffer.sizing_words().map(|position| &arguments[position]) {
            if count.kind != ArgumentKind::Int {
                let (count, buffer) = (count.name, argument.name);
                return Err(format!("{count} sizes {buffer}, so it must be an int"));
            }
        }
    }
    Ok(())
}

/// Turns the parameters that have a type into arguments.
struct Typing<'a> {
    module: ModuleKind,
    parameters: &'a [Parameter],
    structs: &'a Structs,
}

impl Typing<'_> {
    fn argument(&self, parameter: &Parameter) -> Result<Argument, String> {
        let name = parameter.name;
        let (kind, nullable) = match &parameter.word {
            None => return Err(format!("{name} needs a type, as in `{name}: int`")),
            Some(Word::Int) => (ArgumentKind::Int, false),
            Some(Word::Float) => (ArgumentKind::Float, false),
            Some(Word::String { nullable }) => (ArgumentKind::String, *nullable),
            Some(Word::Buffer {
                direction,
                nullable,
                element,
                length,
            }) => {
                let buffer = self.buffer(*direction, element, length)?;
                (ArgumentKind::Buffer(buffer), *nullable)
            }
        };
        Ok(Argument {
            name,
            kind,
            nullable,
        })
    }

    fn buffer(
        &self,
        direction: Direction,
        element: &'static str,
        length: &Length,
    ) -> Result<Buffer, String> {
        if direction == Direction::Keep && self.module == ModuleKind::Qagame {
            return Err("a server keeps only the game's entities and clients".into());
        }
        if element == "text" && direction == Direction::In {
            return Err("write `str` for a string that the engine reads".into());
        }
        let (holds, element_bytes) = self.element(element)?;
        let extent = match *length {
            Length::Fixed(count) => fixed_extent(count, element_bytes)?,
            Length::Argument(count) => Extent::Counted {
                count: self.position(count)?,
                element_bytes,
            },
            Length::Product([first, second]) => Extent::Product {
                factors: [self.position(first)?, self.position(second)?],
                element_bytes,
            },
        };
        Ok(Buffer {
            direction,
            extent,
            holds,
            file: None,
        })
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

    fn position(&self, name: &str) -> Result<usize, String> {
        let mut parameters = self.parameters.iter();
        let position = parameters.position(|it| is_same_name(it.name, name));
        position.ok_or_else(|| format!("no argument is called {name}"))
    }
}

fn fixed_extent(count: usize, element_bytes: usize) -> Result<Extent, String> {
    match count.saturating_mul(element_bytes) {
        bytes @ 1..=MOST_BYTES => Ok(Extent::Fixed(bytes)),
        _ => Err(format!("a fixed buffer has from 1 to {MOST_BYTES} bytes")),
    }
}

/// Pairs the words that a dialect's module passes with those of the declaration.
struct Matching<'a> {
    module: ModuleKind,
    item: &'a Item,
    standard: &'static Trap,
    structs: &'a Structs,
    parameters: Vec<Parameter>,
    /// For each of the declaration's words, where the module passes it.
    passed_at: Vec<Option<usize>>,
}

impl<'a> Matching<'a> {
    fn new(
        module: ModuleKind,
        item: &'a Item,
        standard: &'static Trap,
        structs: &'a Structs,
    ) -> Result<Self, String> {
        let as_declared = |argument: &Argument| Parameter {
            name: argument.name,
            word: None,
        };
        let parameters = item.heading.parameters.clone();
        let parameters =
            parameters.unwrap_or_else(|| standard.arguments.iter().map(as_declared).collect());

        let mut passed_at = vec![None; standard.arguments.len()];
        for (position, parameter) in parameters.iter().enumerate() {
            let mut slots = standard.arguments.iter().zip(&mut passed_at);
            let free = slots.find(|(it, at)| at.is_none() && is_same_name(it.name, parameter.name));
            if let Some((_, at)) = free {
                *at = Some(position);
            } else if parameter.word.is_none() {
                let names = Vec::from_iter(standard.arguments.iter().map(|it| it.name));
                return Err(format!(
                    "{} is not one of {}({}), and an extra argument needs a type",
                    parameter.name,
                    standard.name,
                    names.join(", ")
                ));
            }
        }
        for name in item.defaults.keys() {
            let mut slots = standard.arguments.iter().zip(&passed_at);
            if !slots.any(|(it, at)| at.is_none() && is_number(it) && is_same_name(it.name, name)) {
                return Err(format!(
                    "{name} has a default, but is no int or float that is left out"
                ));
            }
        }
        Ok(Self {
            module,
            item,
            standard,
            structs,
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
        let mut defaults = self.item.defaults.iter();
        let found = defaults.find(|(name, _)| is_same_name(name, declared.name));
        found.map_or(0, |(_, value)| *value)
    }

    /// The words as the module passes them.
    fn arguments(&self) -> Result<Vec<Argument>, String> {
        let typing = Typing {
            module: self.module,
            parameters: &self.parameters,
            structs: self.structs,
        };
        let mut arguments = Vec::new();
        for (position, parameter) in self.parameters.iter().enumerate() {
            let declared = self.declared_at(position);
            if let (Some(declared), None) = (declared, &parameter.word) {
                arguments.push(self.moved(declared)?);
                continue;
            }
            let typed = typing.argument(parameter)?;
            if declared.is_some_and(|declared| !is_number(declared) || !is_number(&typed)) {
                return Err(format!(
                    "{} is a standard argument, and only an int or a float can change its type",
                    typed.name
                ));
            }
            arguments.push(typed);
        }
        check_counts(&arguments)?;
        Ok(arguments)
    }

    /// A declared argument, with the dialect's positions and struct size in its extent.
    fn moved(&self, declared: &Argument) -> Result<Argument, String> {
        let ArgumentKind::Buffer(mut buffer) = declared.kind else {
            return Ok(*declared);
        };
        let passed = |index: usize| {
            let (needed, buffer) = (self.standard.arguments[index].name, declared.name);
            self.passed_at[index].ok_or_else(|| format!("{buffer} cannot do without {needed}"))
        };
        let conversion = conversion_of(declared, self.structs);
        let resized = |bytes| conversion.map_or(bytes, |it| it.their_size);
        buffer.file = buffer.file.map(passed).transpose()?;
        buffer.extent = match buffer.extent {
            Extent::Fixed(bytes) => Extent::Fixed(resized(bytes)),
            Extent::Counted {
                count,
                element_bytes,
            } => match usize::try_from(self.default_of(&self.standard.arguments[count])) {
                Ok(fixed @ 1..) if self.passed_at[count].is_none() => {
                    fixed_extent(fixed, resized(element_bytes))?
                }
                _ => Extent::Counted {
                    count: passed(count).map_err(|cause| cause + " or a default for it")?,
                    element_bytes: resized(element_bytes),
                },
            },
            Extent::Product {
                factors: [first, second],
                element_bytes,
            } => Extent::Product {
                factors: [passed(first)?, passed(second)?],
                element_bytes: resized(element_bytes),
            },
            Extent::PerClient { stride } => Extent::PerClient {
                stride: passed(stride)?,
            },
            extent @ (Extent::Stated(_) | Extent::StringLength) => extent,
        };
        Ok(Argument {
            kind: ArgumentKind::Buffer(buffer),
            ..*declared
        })
    }

    fn adapter(&self, arguments: &'static [Argument]) -> Result<Adapter, String> {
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
            let conversion = conversion_of(declared, self.structs).cloned();
            words.push(StandardWord { origin, conversion });
        }
        let extras = (0..arguments.len()).filter(|&at| self.declared_at(at).is_none());
        Ok(Adapter {
            arguments,
            extras: extras.collect(),
            words,
        })
    }
}

fn is_number(argument: &Argument) -> bool {
    matches!(argument.kind, ArgumentKind::Int | ArgumentKind::Float)
}
