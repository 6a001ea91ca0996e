//! Info strings, such as `\name\Sarge\rate\25000`.

use bstr::{BStr, BString, ByteSlice};

/// The longest userinfo or server info.
pub const MAX_BYTES: usize = 1023;
/// The longest system info.
pub const MAX_BIG_BYTES: usize = 8191;

/// Whether a text could be a key or a value, without breaking the string or a command around it.
pub fn can_hold(text: &[u8]) -> bool {
    text.find_byteset(b"\\\";").is_none()
}

/// Each key with its value.
pub fn pairs(info: &[u8]) -> impl Iterator<Item = (&BStr, &BStr)> {
    let unprefixed = info.strip_prefix(b"\\").unwrap_or(info);
    let mut parts = unprefixed.split_str("\\").map(BStr::new);
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}

/// The first value of a key, in any case.
pub fn value(info: &[u8], key: impl AsRef<[u8]>) -> Option<&BStr> {
    let found = pairs(info).find(|(other, _)| other.eq_ignore_ascii_case(key.as_ref()));
    found.map(|(_, value)| value)
}

/// The string with another value for a key, at its end. A value that is empty, or that it
/// [cannot hold](can_hold), only removes the key.
pub fn with_value(info: &[u8], key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> BString {
    let (key, value) = (BStr::new(&key), BStr::new(&value));
    let mut changed = BString::default();
    for (other, kept) in pairs(info).filter(|(other, _)| !other.eq_ignore_ascii_case(key)) {
        push(&mut changed, other, kept);
    }
    if !value.is_empty() && can_hold(key) && can_hold(value) {
        push(&mut changed, key, value);
    }
    changed
}

/// A string of at most `limit` bytes. It leaves out each pair that has no value, that it
/// [cannot hold](can_hold), or that does not fit.
pub fn from_pairs<K: AsRef<[u8]>, V: AsRef<[u8]>>(
    pairs: impl IntoIterator<Item = (K, V)>,
    limit: usize,
) -> BString {
    let mut info = BString::default();
    for (key, value) in pairs {
        let (key, value) = (key.as_ref(), value.as_ref());
        let fits = info.len() + key.len() + value.len() + 2 <= limit;
        if fits && !value.is_empty() && can_hold(key) && can_hold(value) {
            push(&mut info, key, value);
        }
    }
    info
}

fn push(info: &mut BString, key: &[u8], value: &[u8]) {
    for part in [key, value] {
        info.push(b'\\');
        info.extend_from_slice(part);
    }
}
