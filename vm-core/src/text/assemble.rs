//! Text to an [`Image`].

use super::syntax::{self, Expression};
use crate::{Image, Instruction, Opcode, OperandKind, Version};
use std::collections::HashMap;

/// The most bytes that `.zero` can add to a file.
const MAX_FILLER: u64 = 1 << 28;

/// A line of assembly that cannot be understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
#[non_exhaustive]
pub struct SyntaxError {
    /// The line, counting from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

/// Assembles a module without verifying it.
pub fn assemble(source: &str) -> Result<Image, SyntaxError> {
    let mut assembler = Assembler::default();
    for (index, text) in syntax::lines(source).enumerate() {
        let line = index + 1;
        assembler
            .line(line, text)
            .map_err(|message| SyntaxError { line, message })?;
    }
    assembler.link()
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Code,
    Data,
    Literals,
    Bss,
    JumpTargets,
    Trailer,
}

/// A word that is filled in once every label is known.
struct Fixup<'a> {
    line: usize,
    section: Section,
    position: usize,
    value: Expression<'a>,
}

#[derive(Default)]
struct Assembler<'a> {
    image: Image,
    section: Section,
    filler: u64,
    labels: HashMap<&'a str, (Section, usize)>,
    fixups: Vec<Fixup<'a>>,
}

impl<'a> Assembler<'a> {
    fn line(&mut self, line: usize, text: &'a str) -> Result<(), String> {
        if text.contains('\0') {
            return Err("it holds a NUL byte: assembly is ASCII or UTF-8 text".into());
        }
        let mut text = syntax::without_comment(text).trim();
        while let Some((label, rest)) = text
            .split_once(':')
            .filter(|split| syntax::is_name(split.0))
        {
            if self
                .labels
                .insert(label, (self.section, self.position()))
                .is_some()
            {
                return Err(format!("the label {label:?} is defined twice"));
            }
            text = rest.trim_start();
        }
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match word.strip_prefix('.') {
            Some(name) => self.directive(line, &name.to_ascii_lowercase(), rest.trim()),
            None if word.is_empty() => Ok(()),
            None => self.instruction(line, word, rest.trim()),
        }
    }

    fn position(&self) -> usize {
        match self.section {
            Section::Code => self.image.instructions.len(),
            Section::Data => self.image.data.len(),
            Section::Literals => self.image.literals.len(),
            Section::Bss => self.image.bss as usize,
            Section::JumpTargets => self.image.jump_targets.len(),
            Section::Trailer => self.image.trailer.len(),
        }
    }

    fn bytes(&mut self, section: Section) -> Result<&mut Vec<u8>, String> {
        match section {
            Section::Data => Ok(&mut self.image.data),
            Section::Literals => Ok(&mut self.image.literals),
            Section::Trailer => Ok(&mut self.image.trailer),
            _ => Err("data belongs after .data or .lit".into()),
        }
    }

    fn defer(&mut self, line: usize, text: &'a str) -> Result<(), String> {
        let value = Expression::parse(text)?;
        self.fixups.push(Fixup {
            line,
            section: self.section,
            position: self.position(),
            value,
        });
        Ok(())
    }

    fn instruction(&mut self, line: usize, word: &str, operand: &'a str) -> Result<(), String> {
        let opcode =
            Opcode::from_mnemonic(word).ok_or_else(|| format!("unknown opcode {word:?}"))?;
        let name = opcode.mnemonic();
        if self.section != Section::Code {
            return Err(format!("{name} belongs after .code"));
        }
        let operand = match (opcode.operand(), operand) {
            (OperandKind::None, "") => 0,
            (OperandKind::None, _) => return Err(format!("{name} takes no operand")),
            (_, "") => return Err(format!("{name} needs an operand")),
            (OperandKind::Byte, _) => ranged(operand, 0, 255)?,
            _ => self.defer(line, operand).map(|()| 0)?,
        };
        self.image
            .instructions
            .push(Instruction { opcode, operand });
        Ok(())
    }

    fn directive(&mut self, line: usize, name: &str, rest: &'a str) -> Result<(), String> {
        let section = self.section;
        match (name, rest) {
            ("code", "") => self.section = Section::Code,
            ("data", "") => self.section = Section::Data,
            ("lit", "") => self.section = Section::Literals,
            ("bss", "") => self.section = Section::Bss,
            ("trailer", "") => self.section = Section::Trailer,
            ("targets", "") if self.image.version == Version::V2 => {
                self.section = Section::JumpTargets
            }
            ("targets", "") => return Err(".targets needs .version 2 before it".into()),
            ("version", _) if !self.image.jump_targets.is_empty() => {
                return Err(".version belongs before .targets".into());
            }
            ("version", "1") => self.image.version = Version::V1,
            ("version", "2") => self.image.version = Version::V2,
            ("version", _) => return Err("the version must be 1 or 2".into()),
            ("padding", _) => self.image.code_padding = Some(ranged(rest, 0, 3)? as u8),
            ("zero", _) => self.zero(ranged(rest, 0, i32::MAX)? as u32)?,
            ("ascii", _) => self.bytes(section)?.extend(syntax::string(rest)?),
            ("string", _) => self
                .bytes(section)?
                .extend(syntax::string(rest)?.into_iter().chain([0])),
            ("byte", _) => {
                for item in rest.split(',') {
                    self.bytes(section)?
                        .push(ranged(item.trim(), -128, 255)? as u8);
                }
            }
            ("word", _) => {
                for item in rest.split(',') {
                    self.defer(line, item)?;
                    match section {
                        Section::JumpTargets => self.image.jump_targets.push(0),
                        _ => self.bytes(section)?.extend([0; 4]),
                    }
                }
            }
            _ => {
                return Err(format!(
                    "unknown directive {:?}",
                    format!(".{name} {rest}").trim_end()
                ));
            }
        }
        Ok(())
    }

    fn zero(&mut self, count: u32) -> Result<(), String> {
        if self.section == Section::Bss {
            let total = self
                .image
                .bss
                .checked_add(count)
                .filter(|&total| total <= i32::MAX as u32);
            self.image.bss = total.ok_or("bss is over the format's limit of 2 GiB")?;
            return Ok(());
        }
        self.filler += u64::from(count);
        if self.filler > MAX_FILLER {
            return Err(format!(
                ".zero adds more than the limit of {MAX_FILLER} bytes to the file"
            ));
        }
        self.bytes(self.section)?
            .extend(std::iter::repeat_n(0, count as usize));
        Ok(())
    }

    fn link(mut self) -> Result<Image, SyntaxError> {
        for fixup in std::mem::take(&mut self.fixups) {
            self.fill(&fixup).map_err(|message| SyntaxError {
                line: fixup.line,
                message,
            })?;
        }
        Ok(self.image)
    }

    fn fill(&mut self, fixup: &Fixup<'_>) -> Result<(), String> {
        let base = match fixup
            .value
            .label
            .map(|label| self.labels.get(label).ok_or(label))
        {
            None => 0,
            Some(Err(label)) => return Err(format!("the label {label:?} is not defined")),
            Some(Ok((Section::Literals, at))) => self.image.data.len() + at,
            Some(Ok((Section::Bss, at))) => self.image.data.len() + self.image.literals.len() + at,
            Some(Ok((_, at))) => *at,
        };
        let value = (base as i32).wrapping_add(fixup.value.offset);
        match fixup.section {
            Section::Code => self.image.instructions[fixup.position].operand = value,
            Section::JumpTargets => self.image.jump_targets[fixup.position] = value,
            section => {
                self.bytes(section)?[fixup.position..][..4].copy_from_slice(&value.to_le_bytes())
            }
        }
        Ok(())
    }
}

fn ranged(text: &str, least: i32, greatest: i32) -> Result<i32, String> {
    let value = syntax::integer(text).filter(|value| (least..=greatest).contains(value));
    value.ok_or_else(|| format!("{text:?} is not a number from {least} to {greatest}"))
}
