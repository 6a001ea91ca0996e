//! Reads a scenario's files, and gives the parser their lines, with `include` and `repeat` obeyed.

use super::error::Mistake;
use super::parser::Parser;
use super::words::{Parsed, Words, without_comment};
use bstr::ByteSlice;
use qvm_filesystem::host;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 256 << 10;
/// Of includes and repeats within each other.
const MAX_DEPTH: usize = 8;
/// A line counts each time that it is repeated or included.
const MAX_LINES: usize = 300_000;

struct Line {
    number: usize,
    text: String,
}

/// Where some lines come from.
#[derive(Clone, Copy)]
struct Origin<'a> {
    path: &'a Path,
    /// The scenario's own line that has included them, if they are not its own.
    including_line: Option<usize>,
    /// That of the innermost `repeat` around them, from 1.
    round: Option<u32>,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Reader {
    pub parser: Parser,
    pub included: Vec<PathBuf>,
    lines_read: usize,
}

impl Reader {
    pub fn read_scenario(&mut self, path: &Path) -> Result<(), Mistake> {
        let bytes = host::read(path, MAX_FILE_BYTES);
        let bytes = bytes.map_err(|error| mistake(path, None, error.to_string()))?;
        let origin = Origin {
            path,
            including_line: None,
            round: None,
            depth: 0,
        };
        self.read_lines(&split(path, &bytes)?, origin)
    }

    fn read_lines(&mut self, mut lines: &[Line], origin: Origin<'_>) -> Result<(), Mistake> {
        while let Some((line, rest)) = lines.split_first() {
            let refuse = |message| mistake(origin.path, Some(line.number), message);
            self.count_line(origin).map_err(refuse)?;
            lines = rest;
            let mut words = Words::new(&line.text);
            if words.take("include") {
                let path = included_path(origin.path, words).map_err(refuse)?;
                let bytes = host::read(&path, MAX_FILE_BYTES);
                let bytes =
                    bytes.map_err(|error| refuse(format!("cannot read {path:?}: {error}")))?;
                let inner = Origin {
                    path: &path,
                    including_line: origin.including_line.or(Some(line.number)),
                    depth: origin.depth + 1,
                    ..origin
                };
                self.read_lines(&split(&path, &bytes)?, inner)?;
                self.included.push(path);
            } else if words.take("repeat") {
                let rounds = self.parser.rounds(words).map_err(refuse)?;
                let length = length_of_block(rest).map_err(refuse)?;
                for round in 1..=rounds {
                    let inner = Origin {
                        round: Some(round),
                        depth: origin.depth + 1,
                        ..origin
                    };
                    self.count_line(origin).map_err(refuse)?;
                    self.read_lines(&rest[..length], inner)?;
                }
                lines = &rest[length + 1..];
            } else if words.take("end") {
                return Err(refuse("this `end` has no `repeat`".into()));
            } else {
                self.parse(line, origin).map_err(refuse)?;
            }
        }
        Ok(())
    }

    fn count_line(&mut self, origin: Origin<'_>) -> Parsed<()> {
        self.lines_read += 1;
        if origin.depth > MAX_DEPTH {
            return Err(format!(
                "`include` and `repeat` go at most {MAX_DEPTH} deep"
            ));
        }
        if self.lines_read > MAX_LINES {
            return Err(format!("a scenario comes to at most {MAX_LINES} lines"));
        }
        Ok(())
    }

    /// A step is known by a line of the scenario's own file, and a remark says the rest.
    fn parse(&mut self, line: &Line, origin: Origin<'_>) -> Parsed<()> {
        let earlier_steps = self.parser.plan.steps.len();
        let own_line = origin.including_line.unwrap_or(line.number);
        self.parser.read_line(own_line, &line.text)?;
        if let Some(step) = self.parser.plan.steps.get_mut(earlier_steps) {
            if origin.including_line.is_some() {
                let name = origin.path.file_name().unwrap_or_default().display();
                step.text += &format!("  # {name}:{}", line.number);
            }
            if let Some(round) = origin.round {
                step.text += &format!("  # round {round}");
            }
        }
        Ok(())
    }
}

fn split(path: &Path, bytes: &[u8]) -> Result<Vec<Line>, Mistake> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let bytes = bytes.replace("\r\n", "\n");
    let numbered = (1..).zip(bytes.split(|byte| b"\r\n".contains(byte)));
    let line = |(number, bytes)| match text_of(bytes) {
        Ok(text) => Ok(Line { number, text }),
        Err(message) => Err(mistake(path, Some(number), message)),
    };
    numbered.map(line).collect()
}

/// A line's text. Its comment may be in any encoding, and the no-break spaces that come with
/// copying from a web page are spaces.
fn text_of(line: &[u8]) -> Parsed<String> {
    let text = line
        .to_str_lossy()
        .replace(['\u{a0}', '\u{2007}', '\u{202f}'], " ");
    let is_garbled =
        !line.is_utf8() && without_comment(&text).contains(char::REPLACEMENT_CHARACTER);
    if is_garbled || text.contains('\0') {
        return Err("this is not UTF-8 text: save the scenario as UTF-8".into());
    }
    Ok(text)
}

fn included_path(including: &Path, mut words: Words<'_>) -> Parsed<PathBuf> {
    let name = words.text("the file's name")?.replace('\\', "/");
    words.finish()?;
    Ok(beside(including, name.as_ref()))
}

/// How many of the lines after a `repeat` come before its `end`.
fn length_of_block(lines: &[Line]) -> Parsed<usize> {
    let mut open_blocks = 1;
    let is_end = |line: &Line| {
        let mut words = Words::new(&line.text);
        open_blocks += i32::from(words.take("repeat")) - i32::from(words.take("end"));
        open_blocks == 0
    };
    let found = lines.iter().position(is_end);
    found.ok_or("this `repeat` has no `end`".into())
}

/// A path from a file's folder, with its last name in the case that it really has.
pub(super) fn beside(file: &Path, path: &Path) -> PathBuf {
    let mut path = file.with_file_name(path);
    let found = host::file_in_any_case(&Path::new(".").join(&path));
    if let Some(name) = found.as_deref().and_then(Path::file_name) {
        path.set_file_name(name);
    }
    path
}

pub(super) fn mistake(path: &Path, line: Option<usize>, message: String) -> Mistake {
    Mistake {
        path: path.into(),
        line,
        message,
    }
}
