//! What the renderer and the sound system keep in place of pixels and samples.

use bstr::{BStr, ByteSlice};
use qvm_syscalls::services::Served;
use std::collections::HashMap;
use xxhash_rust::xxh3::Xxh3Default;

/// The engines give no handle for a longer name.
const MAX_NAME_BYTES: usize = 63;
const MAX_HANDLES: usize = 16384;

/// The handle of something that could not be registered.
pub const NO_HANDLE: i32 = 0;

/// A hash of a series of requests.
#[derive(Default)]
pub struct Log(Box<Xxh3Default>);

impl Log {
    pub fn note(&mut self, request: &str, arguments: &[&[u8]]) -> Served {
        self.0.update(request.as_bytes());
        for bytes in arguments {
            self.0.update(&(bytes.len() as u32).to_le_bytes());
            self.0.update(bytes);
        }
        Ok(())
    }

    pub fn hash(&self) -> u64 {
        self.0.digest()
    }
}

/// Handles for names, from 1. Case and the kind of slash do not matter.
#[derive(Default)]
pub struct Handles(HashMap<Vec<u8>, i32>);

impl Handles {
    /// A new name goes into the log, so that the hash covers what each handle stands for.
    pub fn register(&mut self, name: &BStr, log: &mut Log) -> Served<i32> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Ok(NO_HANDLE);
        }
        let name = name.to_ascii_lowercase().replace("\\", "/");
        if let Some(&handle) = self.0.get(&name) {
            return Ok(handle);
        }
        if self.0.len() == MAX_HANDLES {
            return Ok(NO_HANDLE);
        }
        log.note("register", &[&name])?;
        let handle = self.0.len() as i32 + 1;
        self.0.insert(name, handle);
        Ok(handle)
    }
}
