//! The words of assembly text.

use crate::TrapNumber;

/// The lines of a text file, whichever system saved it, without a byte-order mark.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

pub(super) fn is_name(text: &str) -> bool {
    let part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.');
    text.starts_with(|c: char| !c.is_ascii_digit() && c != '.') && text.chars().all(part)
}

/// A number, or a label plus a number.
pub(super) struct Expression<'a> {
    pub label: Option<&'a str>,
    pub offset: i32,
}

impl<'a> Expression<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let text = text.trim();
        let bad = || format!("{text:?} is not a 32-bit number, a float, trap(N) or a label");
        if let Some(offset) = number(text) {
            return Ok(Self {
                label: None,
                offset,
            });
        }
        let (label, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
        let offset = match offset.split_at_checked(1) {
            Some(("-", digits)) => integer(digits.trim()).ok_or_else(bad)?.wrapping_neg(),
            Some((_, digits)) => integer(digits.trim()).ok_or_else(bad)?,
            None => 0,
        };
        is_name(label.trim())
            .then_some(Self {
                label: Some(label.trim()),
                offset,
            })
            .ok_or_else(bad)
    }
}

fn number(text: &str) -> Option<i32> {
    if text
        .get(..5)
        .is_some_and(|start| start.eq_ignore_ascii_case("trap("))
    {
        let number = integer(text[5..].strip_suffix(')')?.trim()).filter(|&number| number >= 0)?;
        return Some(TrapNumber(number as u32).call_target());
    }
    let float = || text.parse::<f32>().ok().filter(|_| text.contains('.'));
    integer(text).or_else(|| Some(float()?.to_bits() as i32))
}

pub(super) fn integer(text: &str) -> Option<i32> {
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let value = sign * i64::from(magnitude.ok()?);
    (value >= i32::MIN.into()).then_some(value as i32)
}

/// The line up to a `;` or `#` that is not inside a string.
pub(super) fn without_comment(line: &str) -> &str {
    let (mut quoted, mut escaped) = (false, false);
    for (at, c) in line.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = quoted,
            '"' => quoted = !quoted,
            ';' | '#' if !quoted => return &line[..at],
            _ => {}
        }
    }
    line
}

/// The bytes of a quoted string, with the escapes that `escape_ascii` writes and `\0`.
pub(super) fn string(text: &str) -> Result<Vec<u8>, String> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("the string is not UTF-8: write other bytes as \\xNN".into());
    }
    let inside = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let mut rest = inside.ok_or("a string must be in double quotes")?.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        bytes.push(
            match (byte, (byte == b'\\').then(|| rest.next()).flatten()) {
                (b'\\', Some(b'n')) => b'\n',
                (b'\\', Some(b'r')) => b'\r',
                (b'\\', Some(b't')) => b'\t',
                (b'\\', Some(b'0')) => 0,
                (b'\\', Some(literal @ (b'\\' | b'"' | b'\''))) => literal,
                (b'\\', Some(b'x')) => {
                    let mut digit = || char::from(rest.next()?).to_digit(16);
                    let (high, low) = digit().zip(digit()).ok_or("\\x needs two hex digits")?;
                    (high * 16 + low) as u8
                }
                (b'\\', _) => return Err("unknown escape in a string".into()),
                (b'"', _) => return Err("a quote inside a string needs a backslash".into()),
                _ => byte,
            },
        );
    }
    Ok(bytes)
}
