//! Numbers: their forms, and their values as the engines work them out.

use crate::token::{Kind, Token};

const DECIMAL: i32 = 0x8;
const HEXADECIMAL: i32 = 0x100;
const OCTAL: i32 = 0x200;
const BINARY: i32 = 0x400;
const FLOAT: i32 = 0x800;
pub(crate) const INTEGER: i32 = 0x1000;
const LONG: i32 = 0x2000;
const UNSIGNED: i32 = 0x4000;

/// The number that `text` starts with, and how many bytes it takes with its suffixes.
pub(crate) fn read(text: &[u8]) -> (Token, usize) {
    let run = |start: usize, is_digit: fn(&u8) -> bool| {
        let count = text[start..].iter().take_while(|&c| is_digit(c)).count();
        &text[..start + count]
    };
    let (spelling, form, radix, prefix) = match text {
        [b'0', b'x' | b'X', ..] => (run(2, u8::is_ascii_hexdigit), HEXADECIMAL, 16, 2),
        [b'0', b'b' | b'B', ..] => (run(2, |c| b"01".contains(c)), BINARY, 2, 2),
        _ => match run(0, |c| c.is_ascii_digit() || *c == b'.') {
            all @ [b'0', ..] if all.iter().all(|&c| c < b'8') => (all, OCTAL, 8, 0),
            all => (all, DECIMAL, 10, 0),
        },
    };

    let mut token = Token::new(Kind::Number, form, spelling);
    if spelling.contains(&b'.') {
        token.subtype |= FLOAT;
        (token.float, token.integer) = fraction(spelling);
    } else {
        let digits = spelling[prefix..].iter();
        let digits = digits.filter_map(|&c| char::from(c).to_digit(16));
        let value = digits.fold(0u64, |sum, digit| {
            sum.wrapping_mul(radix).wrapping_add(digit.into())
        });
        token.subtype |= INTEGER;
        token.integer = value.cast_signed();
        token.float = value as f32;
    }

    let mut length = spelling.len();
    for letter in text[length..].iter().take(2) {
        token.subtype |= match letter {
            b'l' | b'L' if token.subtype & LONG == 0 => LONG,
            b'u' | b'U' if token.subtype & (UNSIGNED | FLOAT) == 0 => UNSIGNED,
            _ => break,
        };
        length += 1;
    }
    (token, length)
}

/// Rounds after each digit, so the result can differ from the nearest float.
fn fraction(spelling: &[u8]) -> (f32, i64) {
    let digit = |c: u8| f32::from(c) - f32::from(b'0');
    let point = spelling.iter().take_while(|&&c| c != b'.').count();
    let whole = spelling[..point].iter().fold(0.0, |sum: f32, &c| {
        (f64::from(sum) * 10.0 + f64::from(digit(c))) as f32
    });
    // The byte after the point counts as a digit whatever it is, so `1.` is -3.8. A later point
    // ends the number, and leaves its integer value 0.
    let (&first, rest) = spelling[point + 1..].split_first().unwrap_or((&0, &[]));
    let decimals = rest.iter().copied().take_while(|&c| c != b'.');
    let mut scale = 1u64;
    let value = [first].into_iter().chain(decimals).fold(whole, |sum, c| {
        scale = scale.wrapping_mul(10);
        sum + digit(c) / scale as f32
    });
    let is_cut_short = rest.contains(&b'.');
    (value, if is_cut_short { 0 } else { whole_part(value) })
}

/// Converts to an unsigned long as x86-64 does.
fn whole_part(value: f32) -> i64 {
    match value {
        ..0.0 => value as i64,
        _ if value >= u64::MAX as f32 => 0,
        _ => (value as u64).cast_signed(),
    }
}

/// The token for the size of an evaluated integer.
pub(crate) fn from_integer(size: u64) -> Token {
    let spelling = size.to_string();
    Token {
        integer: size.cast_signed(),
        float: size as f32,
        ..Token::new(Kind::Number, DECIMAL | INTEGER | LONG, spelling.as_bytes())
    }
}

/// The token for the size of an evaluated float. Only its text is rounded to two decimals.
pub(crate) fn from_float(size: f32) -> Token {
    let spelling = format!("{size:.2}").to_ascii_lowercase();
    Token {
        integer: whole_part(size),
        float: size,
        ..Token::new(Kind::Number, DECIMAL | FLOAT | LONG, spelling.as_bytes())
    }
}
