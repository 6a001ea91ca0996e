//! Prints each trap as it happens, as `strace` does system calls.

use crate::{Symbols, escape::quoted};
use qvm_runtime::traps::abi::{Trace, Usercmd};
use qvm_runtime::traps::{
    ArgumentKind, Catalog, Description, Direction, Extent, Returns, Trap, Value,
};
use qvm_runtime::{Guest, Memory, Observer, TrapNumber};
use std::{collections::BTreeSet, error::Error, io::Write};
use wildmatch::WildMatch;

/// A word of a filter that names no trap.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} matches no trap: give names such as G_TRACE or 'G_CVAR_*', numbers, or vmMain")]
pub struct FilterError(String);

/// Which traps a [`Tracer`] shows. The default shows all, and the calls of `vmMain`.
#[derive(Clone, Debug, Default)]
pub struct TrapFilter {
    // `None` stands for `vmMain`.
    only: BTreeSet<Option<TrapNumber>>,
    except: BTreeSet<Option<TrapNumber>>,
}

impl TrapFilter {
    /// Parses a comma-separated list of trap numbers, names and `vmMain`. A name may be in any
    /// case, lack its `G_`, and hold `*`. A word that starts with `!` or `-` is left out.
    pub fn parse(list: &str, catalog: &Catalog) -> Result<Self, FilterError> {
        let mut filter = Self::default();
        for word in list
            .split(',')
            .map(str::trim)
            .filter(|word| !word.is_empty())
        {
            let (set, word) = match word.strip_prefix(['!', '-']) {
                Some(word) => (&mut filter.except, word),
                None => (&mut filter.only, word),
            };
            let pattern = WildMatch::new_case_insensitive(word);
            let is_named = |trap: &&Trap| {
                let short = trap
                    .name
                    .split_once('_')
                    .map_or(trap.name, |(_, short)| short);
                pattern.matches(trap.name) || pattern.matches(short)
            };
            let named = catalog.iter().filter(is_named).map(|trap| trap.number);
            let traps = named.chain(word.parse().map(TrapNumber)).map(Some);
            let found: Vec<_> = traps
                .chain(pattern.matches("vmMain").then_some(None))
                .collect();
            if found.is_empty() {
                return Err(FilterError(word.into()));
            }
            set.extend(found);
        }
        Ok(filter)
    }

    fn admits(&self, trap: Option<TrapNumber>) -> bool {
        (self.only.is_empty() || self.only.contains(&trap)) && !self.except.contains(&trap)
    }
}

/// An [`Observer`] that writes a line for each trap once it ends, with the calling function, the
/// decoded arguments and the result. It stops writing after an error from its writer.
pub struct Tracer<W> {
    to: Option<W>,
    catalog: Catalog,
    symbols: Symbols,
    filter: TrapFilter,
    /// The arguments of each trap in progress, as they were when it started.
    inputs: Vec<Vec<String>>,
    calls: usize,
}

impl<W: Write> Tracer<W> {
    /// A tracer that decodes traps by `catalog`.
    pub fn new(to: W, catalog: Catalog, symbols: Symbols, filter: TrapFilter) -> Self {
        Self {
            to: Some(to),
            catalog,
            symbols,
            filter,
            inputs: Vec::new(),
            calls: 0,
        }
    }

    fn write(&mut self, depth: usize, text: &str) {
        let line = format!("{}{text}\n", "  ".repeat(depth));
        self.to.take_if(|to| to.write_all(line.as_bytes()).is_err());
    }
}

impl<W: Write + Send> Observer for Tracer<W> {
    fn call_started(&mut self, arguments: &[i32]) {
        let Some((&command, words)) = arguments.split_first() else {
            return;
        };
        if self.filter.admits(None) {
            let export = self.catalog.export(command);
            let given = words
                .iter()
                .rposition(|&word| word != 0)
                .map_or(0, |last| last + 1);
            let count = given.max(export.map_or(0, |export| export.arguments.len()));
            let name = export.map_or(command.to_string(), |export| export.name.into());
            let words = words.iter().take(count).map(|word| format!(", {word}"));
            self.write(
                self.calls,
                &format!("vmMain({name}{})", String::from_iter(words)),
            );
        }
        self.calls += 1;
    }

    fn call_ended(&mut self, result: Result<i32, &dyn Error>) {
        self.calls = self.calls.saturating_sub(1);
        if self.filter.admits(None) {
            self.write(
                self.calls,
                &format!("vmMain{}", outcome(Returns::Int, result)),
            );
        }
    }

    fn trap_started(&mut self, guest: Guest<'_>, trap: TrapNumber, arguments: &[i32]) {
        if self.filter.admits(Some(trap)) {
            self.inputs
                .push(decode(&self.catalog, trap, guest.memory(), arguments, 0));
        }
    }

    fn trap_ended(
        &mut self,
        guest: Guest<'_>,
        number: TrapNumber,
        arguments: &[i32],
        result: Result<i32, &dyn Error>,
    ) {
        if !self.filter.admits(Some(number)) {
            return;
        }
        let trap = self.catalog.get(number);
        let mut shown = self.inputs.pop().unwrap_or_default();
        let after = decode(
            &self.catalog,
            number,
            guest.memory(),
            arguments,
            result.unwrap_or(0),
        );
        let declared = trap.map_or(&[][..], |trap| trap.arguments);
        for (((shown, after), argument), word) in
            shown.iter_mut().zip(after).zip(declared).zip(arguments)
        {
            let ArgumentKind::Buffer(buffer) = argument.kind else {
                continue;
            };
            match buffer.direction {
                Direction::Out if result.is_err() => *shown = format!("{word:#x}"),
                Direction::Out if !after.starts_with("0x") && *word != 0 => {
                    *shown = format!("{word:#x} <- {after}");
                }
                Direction::InOut if after != *shown => *shown = format!("{shown} <- {after}"),
                _ => {}
            }
        }
        let caller = guest
            .backtrace()
            .frames()
            .first()
            .map_or(String::new(), |frame| {
                format!("{}: ", self.symbols.place(*frame))
            });
        let name = trap.map_or(format!("trap_{number}"), |trap| trap.name.into());
        let result = outcome(trap.map_or(Returns::Int, |trap| trap.returns), result);
        let depth = if self.filter.admits(None) {
            self.calls
        } else {
            0
        };
        self.write(
            depth,
            &format!("{caller}{name}({}){result}", shown.join(", ")),
        );
    }
}

fn outcome(returns: Returns, result: Result<i32, &dyn Error>) -> String {
    match (returns, result) {
        (_, Err(error)) => format!(
            " failed: {}",
            quoted(error.to_string().as_bytes(), usize::MAX)
        ),
        (Returns::Void, _) => String::new(),
        (Returns::Float, Ok(word)) => format!(" = {:?}", f32::from_bits(word.cast_unsigned())),
        (Returns::Pointer | Returns::OptionalString, Ok(word)) => format!(" = {word:#x}"),
        (_, Ok(word)) => format!(" = {word}"),
    }
}

/// Each argument as text. The words of an unknown or ill-formed call are shown in hexadecimal.
/// Of a list that the trap fills, as many items are shown as its `result` says.
fn decode(
    catalog: &Catalog,
    number: TrapNumber,
    memory: Memory<'_>,
    words: &[i32],
    result: i32,
) -> Vec<String> {
    let trap = catalog.get(number);
    let resolved = trap.and_then(|trap| Some((trap, trap.resolve(memory, words, 0).ok()?)));
    let Some((trap, values)) = resolved else {
        return words.iter().map(|word| format!("{word:#x}")).collect();
    };
    let show = |((value, argument), word): ((&Value, &qvm_runtime::traps::Argument), &i32)| {
        let decoded = match (value, argument.kind) {
            (Value::Int(value), _) => Some(value.to_string()),
            (Value::Float(value), _) => Some(format!("{value:?}")),
            (Value::Null, _) => Some("NULL".into()),
            (Value::String(at), _) => Some(quoted(&memory.all()[at.clone()], usize::MAX)),
            (Value::Buffer(at), ArgumentKind::Buffer(buffer))
                if buffer.direction != Direction::Keep =>
            {
                let bytes = &memory.all()[at.clone()];
                let is_list = buffer.direction == Direction::Out
                    && buffer.holds == "i32"
                    && matches!(buffer.extent, Extent::Counted { .. });
                let filled = usize::try_from(result).unwrap_or(0).saturating_mul(4);
                let shown = if is_list { filled } else { usize::MAX };
                contents(
                    catalog.description(),
                    buffer.holds,
                    &bytes[..bytes.len().min(shown)],
                )
            }
            _ => None,
        };
        decoded.unwrap_or_else(|| format!("{word:#x}"))
    };
    values
        .iter()
        .zip(trap.arguments)
        .zip(words)
        .map(show)
        .collect()
}

/// What a buffer holds, for the types that fit on a line.
fn contents(dialect: Description, holds: &str, bytes: &[u8]) -> Option<String> {
    let text = |bytes: &[u8]| {
        quoted(
            bytes.split(|&byte| byte == 0).next().unwrap_or(&[]),
            usize::MAX,
        )
    };
    let words = bytes.as_chunks::<4>().0;
    let int = |at: usize| words.get(at).map(|word| i32::from_le_bytes(*word));
    let floats = |words: &[[u8; 4]]| list(words, |word| format!("{:?}", f32::from_le_bytes(word)));
    Some(match holds {
        "text" | "strn" => text(bytes),
        "vec3" | "f32" => floats(words),
        "i32" => list(words, |word| i32::from_le_bytes(word).to_string()),
        "vmCvar_t" => format!("{{handle={}, string={}}}", int(0)?, text(bytes.get(16..)?)),
        "sharedEntity_t" => format!("{{number={}}}", int(0)?),
        "trace_t" if bytes.len() >= dialect.layout_of::<Trace>().size() => {
            let trace: Trace = dialect.decode(bytes);
            format!(
                "{{allsolid={}, startsolid={}, fraction={:?}, endpos={:?}, normal={:?}, entity={}}}",
                trace.allsolid,
                trace.startsolid,
                trace.fraction,
                trace.endpos,
                trace.plane.normal,
                trace.entity_num,
            )
        }
        "usercmd_t" if bytes.len() >= dialect.layout_of::<Usercmd>().size() => {
            let command: Usercmd = dialect.decode(bytes);
            format!(
                "{{time={}, angles={:?}, buttons={:#x}, weapon={}, move={:?}}}",
                command.server_time,
                command.angles,
                command.buttons,
                command.weapon,
                [command.forwardmove, command.rightmove, command.upmove],
            )
        }
        _ => return None,
    })
}

fn list(words: &[[u8; 4]], show: impl Fn([u8; 4]) -> String) -> String {
    let shown: Vec<_> = words.iter().copied().map(show).collect();
    format!("[{}]", shown.join(", "))
}
