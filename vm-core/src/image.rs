//! The file format: bytes to an [`Image`] and back.

use crate::{InstructionIndex, Limits, LoadError, Opcode, Refusal, rules};
use std::ops::Range;

const MAGIC_V1: u32 = 0x1272_1444;
const MAGIC_V2: u32 = 0x1272_1445;
const MAGIC_SPEARMINT: u32 = 0x1272_1443;

/// The header's words after the magic number. Version 1 lacks the last.
const FIELDS: [&str; 8] = [
    "instruction count",
    "code offset",
    "code length",
    "data offset",
    "data length",
    "literal length",
    "bss length",
    "jump-target list length",
];
pub(crate) const COUNT_OFFSET: usize = 4;
pub(crate) const BSS_OFFSET: usize = 28;

/// The header's version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Version {
    /// The original header.
    #[default]
    V1 = 1,
    /// Adds a list of jump targets.
    V2 = 2,
}

impl Version {
    fn header_bytes(self) -> usize {
        match self {
            Self::V1 => 32,
            Self::V2 => 36,
        }
    }
}

/// An opcode and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The operation.
    pub opcode: Opcode,
    /// The operand, or 0 if the opcode has none.
    pub operand: i32,
}

/// Where a file keeps its sections, as byte ranges.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The header's version.
    pub version: Version,
    /// How many instructions the code holds.
    pub instructions: u32,
    /// The code.
    pub code: Range<usize>,
    /// Initialised words.
    pub data: Range<usize>,
    /// Initialised bytes, mostly strings.
    pub literals: Range<usize>,
    /// The jump-target list; empty in version 1.
    pub jump_targets: Range<usize>,
    /// Bytes of zeroed memory, the stack included.
    pub bss: u32,
}

impl Layout {
    /// Reads and checks a file's header.
    pub fn read(file: &[u8]) -> Result<Self, LoadError> {
        let version = read_magic(file).map_err(|cause| cause.at_offset(0))?;
        let header = file
            .get(4..version.header_bytes())
            .ok_or_else(|| Refusal::TruncatedHeader.at_offset(file.len()))?;
        let mut fields = [0; FIELDS.len()];
        for (at, word) in header.as_chunks().0.iter().enumerate() {
            fields[at] = u64::try_from(i32::from_le_bytes(*word))
                .map_err(|_| Refusal::NegativeField(FIELDS[at]).at_offset(4 + 4 * at))?;
        }
        let [
            instructions,
            code_at,
            code_length,
            data_at,
            data_length,
            literals,
            bss,
            targets,
        ] = fields;
        let section = |name, start: u64, length: u64| {
            if start + length > file.len() as u64 {
                return Err(Refusal::SectionOutsideFile(name).at_offset(file.len()));
            }
            Ok(start as usize..(start + length) as usize)
        };
        let code = section("code section", code_at, code_length)?;
        let data = section("data section", data_at, data_length)?;
        let literals = section("literal section", data.end as u64, literals)?;
        let jump_targets = section("jump-target list", literals.end as u64, targets)?;
        if targets % 4 != 0 {
            return Err(Refusal::RaggedJumpList.at_offset(32));
        }
        let header = ("header", 0..version.header_bytes());
        let named_code = ("code section", code.clone());
        let named_data = ("data section", data.start..jump_targets.end);
        for (a, b) in [
            (&named_code, &header),
            (&named_data, &header),
            (&named_data, &named_code),
        ] {
            let shared = a.1.start.max(b.1.start)..a.1.end.min(b.1.end);
            if !shared.is_empty() {
                return Err(Refusal::SectionsOverlap(a.0, b.0).at_offset(shared.start));
            }
        }
        let (instructions, bss) = (instructions as u32, bss as u32);
        Ok(Self {
            version,
            instructions,
            code,
            data,
            literals,
            jump_targets,
            bss,
        })
    }
}

fn read_magic(file: &[u8]) -> Result<Version, Refusal> {
    let magic = file.first_chunk::<4>().ok_or(Refusal::TruncatedHeader)?;
    match (u32::from_le_bytes(*magic), magic) {
        (MAGIC_V1, _) => Ok(Version::V1),
        (MAGIC_V2, _) => Ok(Version::V2),
        (word, _) if matches!(word.swap_bytes(), MAGIC_V1 | MAGIC_V2) => Err(Refusal::ByteSwapped),
        (MAGIC_SPEARMINT, _) => Err(Refusal::Spearmint),
        (_, b"NTVE") => Err(Refusal::Placeholder),
        (_, b"\x7fELF") => Err(Refusal::NativeLibrary("ELF")),
        (_, [b'M', b'Z', ..]) => Err(Refusal::NativeLibrary("Windows DLL")),
        (0xfeed_face | 0xfeed_facf | 0xbeba_feca, _) => Err(Refusal::NativeLibrary("Mach-O")),
        (word, _) => {
            Err(other_format(file).map_or(Refusal::WrongMagic(word), Refusal::OtherFormat))
        }
    }
}

/// What a file is, if it is of a kind that people take for a module.
fn other_format(file: &[u8]) -> Option<&'static str> {
    const STARTS: [(&[u8], &str); 11] = [
        (b"PK\x03\x04", "a zip or pk3 archive"),
        (b"\0asm", "a WebAssembly module"),
        (b"IBSP", "a map"),
        (b"QVMTAPE\n", "a recording, which `qvm replay` runs"),
        (b"QVMSNAP\n", "a snapshot"),
        (
            b"\x00\x05\x16\x07",
            "the metadata that macOS keeps beside a file",
        ),
        (b"\x1f\x8b", "a gzip archive"),
        (b"Rar!", "a RAR archive"),
        (b"7z\xbc\xaf", "a 7z archive"),
        (
            b"version https://git-lfs",
            "a Git LFS pointer to the real file",
        ),
        (b"<!DOCTYPE html", "a web page"),
    ];
    let file = file.trim_ascii_start();
    let found = STARTS.iter().find(|(start, _)| file.starts_with(start));
    found.map(|&(_, what)| what)
}

/// A decoded file, not yet verified.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The header's version.
    pub version: Version,
    /// The code.
    pub instructions: Vec<Instruction>,
    /// Zero bytes after the code; `None` pads to a whole word.
    pub code_padding: Option<u8>,
    /// Initialised words, loaded at address 0.
    pub data: Vec<u8>,
    /// Initialised bytes, loaded after the data.
    pub literals: Vec<u8>,
    /// Bytes of zeroed memory, the stack included.
    pub bss: u32,
    /// The version 2 list of jump targets. Nothing relies on it: assemblers get it wrong.
    pub jump_targets: Vec<i32>,
    /// Whatever follows the last section.
    pub trailer: Vec<u8>,
}

impl Image {
    /// Decodes a file. Sizes are checked against `limits` before anything is allocated.
    pub fn decode(file: &[u8], limits: &Limits) -> Result<Self, LoadError> {
        let layout = Layout::read(file)?;
        let initialised = layout.data.len() + layout.literals.len();
        check_sizes(
            layout.instructions as usize,
            initialised,
            layout.bss,
            &limits.capped(),
        )?;
        let (instructions, padding) = decode_code(file, &layout)?;
        let targets = file[layout.jump_targets.clone()].as_chunks().0;
        Ok(Self {
            version: layout.version,
            instructions,
            code_padding: (layout.code.len() % 4 != 0).then_some(padding),
            data: file[layout.data].to_vec(),
            literals: file[layout.literals].to_vec(),
            bss: layout.bss,
            jump_targets: targets
                .iter()
                .map(|word| i32::from_le_bytes(*word))
                .collect(),
            trailer: file[layout.jump_targets.end.max(layout.code.end)..].to_vec(),
        })
    }

    /// Writes the file, with its sections in the usual order and no gaps between them.
    pub fn encode(&self) -> Vec<u8> {
        let mut code = Vec::new();
        for Instruction { opcode, operand } in &self.instructions {
            code.push(*opcode as u8);
            code.extend(&operand.to_le_bytes()[..opcode.operand().size()]);
        }
        let padded = self
            .code_padding
            .map(|padding| code.len() + usize::from(padding));
        code.resize(padded.unwrap_or(code.len().next_multiple_of(4)), 0);
        let (magic, targets) = match self.version {
            Version::V1 => (MAGIC_V1, &[][..]),
            Version::V2 => (MAGIC_V2, &self.jump_targets[..]),
        };
        let start = self.version.header_bytes();
        let header = [
            magic as usize,
            self.instructions.len(),
            start,
            code.len(),
            start + code.len(),
            self.data.len(),
            self.literals.len(),
            self.bss as usize,
            4 * targets.len(),
        ];
        let words = header[..start / 4]
            .iter()
            .flat_map(|word| (*word as u32).to_le_bytes());
        let mut file: Vec<u8> = words.collect();
        file.extend(code);
        file.extend(&self.data);
        file.extend(&self.literals);
        file.extend(targets.iter().flat_map(|target| target.to_le_bytes()));
        file.extend(&self.trailer);
        file
    }
}

/// Returns the size of guest memory and the lowest address that the stack may use.
pub(crate) fn check_sizes(
    instructions: usize,
    initialised: usize,
    bss: u32,
    limits: &Limits,
) -> Result<(u32, u32), LoadError> {
    Refusal::check_limit("instructions", instructions as u64, limits.instructions)
        .map_err(|cause| cause.at_offset(COUNT_OFFSET))?;
    let declared = initialised as u64 + u64::from(bss.max(rules::STACK_BYTES));
    let size = declared.next_power_of_two();
    Refusal::check_limit("bytes of memory", size, limits.memory_bytes)
        .map_err(|cause| cause.at_offset(BSS_OFFSET))?;
    Ok((size as u32, declared as u32 - rules::STACK_BYTES))
}

fn decode_code(file: &[u8], layout: &Layout) -> Result<(Vec<Instruction>, u8), LoadError> {
    let mut rest = &file[layout.code.clone()];
    let offset = |rest: &[u8]| layout.code.end - rest.len();
    let mut instructions = Vec::with_capacity(rest.len().min(layout.instructions as usize));
    for index in 0..layout.instructions {
        let truncated = || Refusal::TruncatedCode(InstructionIndex(index)).at_offset(offset(rest));
        let (&byte, after) = rest.split_first().ok_or_else(truncated)?;
        let opcode = Opcode::from_byte(byte)
            .ok_or_else(|| Refusal::UnknownOpcode(byte).at_offset(offset(rest)))?;
        let (bytes, after) = after
            .split_at_checked(opcode.operand().size())
            .ok_or_else(truncated)?;
        let operand = match *bytes {
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]),
            [byte] => i32::from(byte),
            _ => 0,
        };
        instructions.push(Instruction { opcode, operand });
        rest = after;
    }
    if rest.len() > 3 || rest.iter().any(|&byte| byte != 0) {
        return Err(Refusal::BadCodeTail.at_offset(offset(rest)));
    }
    Ok((instructions, rest.len() as u8))
}
