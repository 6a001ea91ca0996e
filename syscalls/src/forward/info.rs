//! Edits what an engine has written to a module's buffer.

use bstr::ByteSlice;

/// The string at the start of a buffer.
pub(super) fn text_of(buffer: &mut [u8]) -> &mut [u8] {
    let length = buffer.find_byte(0).unwrap_or(buffer.len());
    &mut buffer[..length]
}

/// Edits an info string, which has keys and values in turn, each after a backslash. `edit` gives
/// the part of each value to keep, or `None` to remove its key too.
pub(super) fn edit_values(
    buffer: &mut [u8],
    edit: impl for<'a> Fn(&[u8], &'a [u8]) -> Option<&'a [u8]>,
) {
    let text = text_of(buffer);
    let lead = usize::from(text.starts_with(b"\\"));
    let fields = Vec::from_iter(text[lead..].split_str("\\"));
    let (pairs, last_key) = fields.as_chunks();
    let mut kept = Vec::new();
    for &[key, value] in pairs {
        if let Some(value) = edit(key, value) {
            kept.extend([key, value]);
        }
    }
    kept.extend(last_key);
    let edited = kept.join(&b'\\');
    let (written, freed) = text[lead..].split_at_mut(edited.len());
    written.copy_from_slice(&edited);
    freed.fill(0);
}
