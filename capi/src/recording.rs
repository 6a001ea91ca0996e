//! The file that a recording is written to.

use same_file::Handle;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};

const MAGIC: &[u8] = b"QVMTAPE\n";

/// The regular files that instances are recording to.
static IN_USE: Mutex<Vec<Weak<Handle>>> = Mutex::new(Vec::new());

/// No other instance can record to it while it lives.
struct RecordingFile(Arc<Handle>);

/// Makes a file, or empties a finished recording in place, which keeps its mode and its links.
pub(crate) fn create(path: &str) -> io::Result<Box<dyn Write + Send>> {
    let is_stream = fs::metadata(path).is_ok_and(|found| !found.is_file());
    if is_stream {
        return Ok(Box::new(File::create(path)?));
    }
    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    let handle = Arc::new(Handle::from_file(options.open(path)?)?);

    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|file| file.strong_count() > 0);
    if in_use
        .iter()
        .filter_map(Weak::upgrade)
        .any(|it| it == handle)
    {
        return Err(io::Error::other("another instance is recording to it"));
    }
    let mut start = Vec::new();
    File::open(path)?
        .take(MAGIC.len() as u64)
        .read_to_end(&mut start)?;
    if !start.is_empty() && start != MAGIC {
        return Err(io::Error::other("it exists, and is not a recording"));
    }
    handle.as_file().set_len(0)?;
    in_use.push(Arc::downgrade(&handle));
    Ok(Box::new(RecordingFile(handle)))
}

impl Write for RecordingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.as_file().flush()
    }
}
