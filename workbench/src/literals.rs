//! Where a module's literals lie in guest memory.

use qvm_core::Layout;
use std::ops::Range;

/// Where q3asm has put the strings, and every array of bytes that has an initial value.
pub(crate) fn addresses(layout: &Layout) -> Range<u32> {
    let start = layout.data.len() as u32;
    start..start + layout.literals.len() as u32
}

/// A string, an empty one and the padding at the end of a file's literals come to fewer zeros.
const SPARE_ROOM: usize = 8;

/// The rising addresses of what seem to be strings. Text with room behind it is an array that is
/// meant to be written to, such as `char name[64] = "none"`.
pub(crate) fn strings(initialised: &[u8], literals: &Range<u32>) -> Vec<u32> {
    let mut starts = Vec::new();
    let mut start = literals.start as usize;
    let bytes = &initialised[start..literals.end as usize];
    for text in bytes.split_inclusive(|&byte| byte == 0) {
        let next = start + text.len();
        let has_room = initialised[next - 1..].starts_with(&[0; SPARE_ROOM]);
        if !has_room {
            starts.push(start as u32);
        }
        start = next;
    }
    starts
}
