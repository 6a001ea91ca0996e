//! The formats that the command writes, and how a file of each is known.

use qvm_core::{Opcode, text};
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// How much of a file is looked at.
const START_BYTES: u64 = 64 << 10;

const MODULE_MAGICS: [&[u8]; 2] = [b"\x44\x14\x72\x12", b"\x45\x14\x72\x12"];
const RECORDING_MAGIC: &[u8] = b"QVMTAPE\n";

/// What an output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Module,
    Recording,
    Demo,
    Assembly,
    /// What the JIT makes of a module, as text.
    Listing,
    Lcov,
    Svg,
}

impl Format {
    /// Whether a file that starts so has this format.
    pub fn matches(self, start: &[u8]) -> bool {
        let text = String::from_utf8_lossy(start);
        let text = text.trim_start_matches('\u{feff}');
        match self {
            Self::Module => MODULE_MAGICS.iter().any(|magic| start.starts_with(magic)),
            Self::Recording => start.starts_with(RECORDING_MAGIC),
            Self::Demo => qvm_server::is_demo(start),
            Self::Assembly => is_disassembly(text) || assembles(text),
            Self::Listing => is_listing(text),
            Self::Lcov => is_lcov(text),
            Self::Svg => is_svg(text),
        }
    }

    /// Whether the file at `path` has this format.
    pub fn is_of(self, path: &Path) -> bool {
        let is_same = |contents| contents == Contents::SameFormat;
        path.is_file() && self.judge(path).is_ok_and(is_same)
    }

    /// What the regular file at `path` holds.
    pub(super) fn judge(self, path: &Path) -> io::Result<Contents> {
        let mut start = Vec::new();
        File::open(path)?
            .take(START_BYTES)
            .read_to_end(&mut start)?;
        Ok(if start.is_empty() {
            Contents::Empty
        } else if self.matches(&start) {
            Contents::SameFormat
        } else {
            Contents::Foreign
        })
    }
}

/// What a file holds, to an output that would replace it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Empty,
    SameFormat,
    Foreign,
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Module => "a module",
            Self::Recording => "a recording",
            Self::Demo => "a demo",
            Self::Assembly => "assembly text",
            Self::Listing => "a listing",
            Self::Lcov => "lcov coverage",
            Self::Svg => "an SVG picture",
        })
    }
}

/// The start of a long module's text, or one function's, has labels that lead nowhere.
fn is_disassembly(text: &str) -> bool {
    let mut lines = text::lines(text);
    let Some((first, second)) = lines.next().zip(lines.next()) else {
        return false;
    };
    let is_whole = matches!(first, ".version 1" | ".version 2");
    let is_function = first.ends_with(':') && assembles(second);
    is_whole || is_function
}

fn assembles(text: &str) -> bool {
    let Ok(image) = text::assemble(text) else {
        return false;
    };
    let first = image.instructions.first();
    first.is_some_and(|first| first.opcode == Opcode::Enter)
}

/// A function's name, and then the JIT's IR, Cranelift's, or machine code.
fn is_listing(text: &str) -> bool {
    let Some((name, code)) = text.split_once('\n') else {
        return false;
    };
    let starts = ["b0:", "b0(", "function u", "     0  "];
    let is_known_start = starts.iter().any(|start| code.starts_with(start));
    // Cranelift lists the code of other CPUs than x86-64, and puts a prologue first.
    let is_cranelifts = code.lines().any(|line| line == "block0:");
    name.ends_with(':') && (is_known_start || is_cranelifts)
}

/// A record names its source file, perhaps after its test, and goes on with counts.
fn is_lcov(text: &str) -> bool {
    let mut lines = text.lines().skip_while(|line| line.starts_with("TN:"));
    let names_file = lines.next().is_some_and(|line| line.starts_with("SF:"));
    let is_count = |line: &str| line.starts_with("FN") || line.starts_with("DA:");
    names_file && lines.any(|line| is_count(line) || line == "end_of_record")
}

/// XML whose root is `svg`.
fn is_svg(text: &str) -> bool {
    let preambles = [("<?", "?>"), ("<!--", "-->"), ("<!DOCTYPE", ">")];
    let mut rest = text.trim_start();
    while let Some((_, end)) = preambles.iter().find(|(start, _)| rest.starts_with(start)) {
        let Some((_, after)) = rest.split_once(end) else {
            return false;
        };
        rest = after.trim_start();
    }
    let after_name = rest.strip_prefix("<svg");
    after_name.is_some_and(|it| it.starts_with(|c: char| c.is_whitespace() || "/>".contains(c)))
}
