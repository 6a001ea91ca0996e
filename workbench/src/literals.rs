//! Where a module's literals lie in guest memory.

use qvm_core::Layout;
use std::ops::Range;

/// Where q3asm has put the strings, and every array of bytes that has an initial value.
pub(crate) fn addresses(layout: &Layout) -> Range<u32> {
    let start = layout.data.len() as u32;
    start..start + layout.literals.len() as u32
}
