//! Numbers in text, as C reads them.

/// C's `atof`: the number that a text starts with, or 0.
pub fn leading_float(text: &[u8]) -> f32 {
    let parsed = fast_float2::parse_partial::<f64, _>(text.trim_ascii_start());
    parsed.map_or(0.0, |(value, _length)| value as f32)
}

/// C's `atoi`: the integer that a text starts with, or 0.
pub fn leading_integer(text: &[u8]) -> i32 {
    let (sign, digits) = match text.trim_ascii_start() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let digits = digits
        .iter()
        .map_while(|&byte| char::from(byte).to_digit(10));
    digits.fold(0i64, |sum, digit| {
        sum.saturating_mul(10)
            .saturating_add(sign * i64::from(digit))
    }) as i32
}
