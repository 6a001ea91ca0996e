//! An [`Image`] to text that assembles to the same image.

use super::syntax;
use crate::{Image, InstructionIndex, Opcode, OperandKind, TrapNumber, Version};
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Formatter};
use std::ops::Range;

/// Names and comments for a listing. `()` gives none.
pub trait Annotations {
    /// The label for an instruction. One that is not a valid or unique label is not used.
    fn name(&self, _at: InstructionIndex) -> Option<String> {
        None
    }

    /// A comment for an instruction. Control characters in it are escaped.
    fn comment(&self, _at: InstructionIndex) -> Option<String> {
        None
    }
}

impl Annotations for () {}

/// The whole module as text.
pub fn disassemble<'a>(image: &'a Image, notes: &'a dyn Annotations) -> impl Display + 'a {
    fmt::from_fn(move |f| {
        writeln!(f, ".version {}", image.version as u8)?;
        if let Some(padding) = image.code_padding {
            writeln!(f, ".padding {padding}")?;
        }
        writeln!(f, ".code")?;
        write_code(f, image, notes, 0..image.instructions.len())?;
        write_data(f, &image.data)?;
        write_text(f, "lit", &image.literals)?;
        writeln!(f, "\n.bss\n    .zero {}", image.bss)?;
        if image.version == Version::V2 && !image.jump_targets.is_empty() {
            writeln!(f, "\n.targets")?;
            write_words(f, &image.jump_targets, None)?;
        }
        write_text(f, "trailer", &image.trailer)
    })
}

/// Some instructions as text, such as one function's.
pub fn disassemble_range<'a>(
    image: &'a Image,
    notes: &'a dyn Annotations,
    range: Range<InstructionIndex>,
) -> impl Display + 'a {
    fmt::from_fn(move |f| write_code(f, image, notes, range.start.index()..range.end.index()))
}

/// The instruction that the one at `at` names, if its operand is a code address.
fn target(image: &Image, at: usize) -> Option<usize> {
    let this = image.instructions[at];
    let next = image.instructions.get(at + 1).map(|next| next.opcode);
    let names_code = this.opcode.is_branch()
        || (this.opcode == Opcode::Const && matches!(next, Some(Opcode::Jump | Opcode::Call)));
    usize::try_from(this.operand)
        .ok()
        .filter(|&to| names_code && to < image.instructions.len())
}

fn labels(image: &Image, notes: &dyn Annotations) -> HashMap<usize, String> {
    let count = image.instructions.len();
    let targets: HashSet<_> = (0..count).filter_map(|at| target(image, at)).collect();
    let numbered = |name: &str| {
        let digits = name.strip_prefix("fn_").or(name.strip_prefix("L"));
        digits.is_some_and(|digits| digits.parse::<u32>().is_ok())
    };
    let mut taken = HashSet::new();
    let label = |at: usize| {
        let is_entry = image.instructions[at].opcode == Opcode::Enter;
        let given = notes.name(InstructionIndex(at as u32));
        let wanted = is_entry || given.is_some() || targets.contains(&at);
        let given = given.or_else(|| (at == 0).then(|| "vmMain".to_owned()));
        let given = given.filter(|n| syntax::is_name(n) && !numbered(n) && taken.insert(n.clone()));
        let prefix = if is_entry { "fn_" } else { "L" };
        wanted.then(|| (at, given.unwrap_or_else(|| format!("{prefix}{at}"))))
    };
    (0..count).filter_map(label).collect()
}

fn write_code(
    f: &mut Formatter<'_>,
    image: &Image,
    notes: &dyn Annotations,
    range: Range<usize>,
) -> fmt::Result {
    let labels = labels(image, notes);
    for (at, this) in image
        .instructions
        .iter()
        .enumerate()
        .take(range.end)
        .skip(range.start)
    {
        if this.opcode == Opcode::Enter && at > range.start {
            writeln!(f)?;
        }
        if let Some(label) = labels.get(&at) {
            writeln!(f, "{label}:")?;
        }
        let called = image
            .instructions
            .get(at + 1)
            .is_some_and(|next| next.opcode == Opcode::Call);
        let trap = TrapNumber::from_call_target(this.operand).filter(|_| called);
        let name = this.opcode.mnemonic();
        let text = match (target(image, at), trap) {
            _ if this.opcode.operand() == OperandKind::None => name.to_owned(),
            (Some(to), _) => format!("{name} {}", labels[&to]),
            (_, Some(trap)) if this.opcode == Opcode::Const => format!("{name} trap({trap})"),
            _ => format!("{name} {}", this.operand),
        };
        write!(f, "    {text:<28} ; {at}")?;
        if let Some(comment) = notes.comment(InstructionIndex(at as u32)) {
            write!(f, "  {}", crate::fault::without_controls(&comment))?;
        }
        writeln!(f)?;
    }
    Ok(())
}

fn write_data(f: &mut Formatter<'_>, data: &[u8]) -> fmt::Result {
    if data.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n.data")?;
    let (words, rest) = data.as_chunks();
    write_words(
        f,
        &Vec::from_iter(words.iter().map(|word| i32::from_le_bytes(*word))),
        Some(0),
    )?;
    rest.iter()
        .try_for_each(|byte| writeln!(f, "    .byte {byte}"))
}

fn write_words(f: &mut Formatter<'_>, words: &[i32], address: Option<usize>) -> fmt::Result {
    const PER_LINE: usize = 8;
    for (line, words) in words.chunks(PER_LINE).enumerate() {
        write!(
            f,
            "    .word {}",
            Vec::from_iter(words.iter().map(i32::to_string)).join(", ")
        )?;
        match address {
            Some(start) => writeln!(f, " ; {:#x}", start + 4 * PER_LINE * line)?,
            None => writeln!(f)?,
        }
    }
    Ok(())
}

fn write_text(f: &mut Formatter<'_>, section: &str, bytes: &[u8]) -> fmt::Result {
    if !bytes.is_empty() {
        writeln!(f, "\n.{section}")?;
    }
    bytes
        .split_inclusive(|&byte| byte == 0)
        .try_for_each(|piece| match piece.strip_suffix(&[0]) {
            Some(text) => writeln!(f, "    .string \"{}\"", text.escape_ascii()),
            None => writeln!(f, "    .ascii \"{}\"", piece.escape_ascii()),
        })
}
