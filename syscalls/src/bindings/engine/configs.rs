//! The files that the console runs.

use bstr::ByteSlice;
use qvm_console::CommandBuffer;
use qvm_filesystem::{Filesystem, OpenMode};

/// Reads a file for [`Shell::run`](qvm_console::Shell::run), by its name in any case. Of one that
/// is too long for the command buffer, it reads just enough to show that.
pub fn read_config(files: &mut Filesystem, name: &[u8]) -> Option<Vec<u8>> {
    let stored = files.stored_name(&name.to_str_lossy());
    let name = stored.map_or(name.to_vec(), String::into_bytes);
    let (handle, length) = files.open(name, OpenMode::Read).ok()?;
    let length = usize::try_from(length).unwrap_or_default();
    let mut text = vec![0; length.min(CommandBuffer::MAX_BYTES)];
    let outcome = files.read(handle, &mut text);
    files.close(handle).ok()?;
    outcome.ok().map(|_| text)
}
