//! One file of a cache: a [`Header`], and then whatever the JIT has put there.

use super::{CodeCache, MAX_BYTES, sys};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use xxhash_rust::xxh3::xxh3_128;
use zerocopy::little_endian::{U32, U128};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// It ends with the format's version. What follows the header is read only by the build that wrote it.
const MAGIC: [u8; 8] = *b"QVMCODE1";

/// No engine lets a module write a file with this extension, wherever its home is.
const SUFFIX: &str = ".native.qvm";
const UNFINISHED_PREFIX: &str = "unfinished-";

/// A larger one would push too much else out.
const MAX_ENTRY_BYTES: u64 = MAX_BYTES / 4;

type Sha = [u8; 32];

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    key: Sha,
    /// Of all that follows the header.
    checksum: U128,
    /// These two are only for listing.
    module: Sha,
    functions: U32,
}

/// The code of one module under one configuration, from one build, for one kind of CPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// Its file.
    pub path: PathBuf,
    /// The file's size.
    pub bytes: u64,
    /// When it was last loaded or written.
    pub last_used: SystemTime,
    /// The module's SHA-256, unless the file is damaged.
    pub module: Option<[u8; 32]>,
    /// How many functions it has code for.
    pub functions: u32,
}

impl CacheEntry {
    /// `None` for a file that is not named as an entry is.
    pub(super) fn read(path: PathBuf) -> Option<Self> {
        let key = path.file_name()?.to_str()?.strip_suffix(SUFFIX)?;
        let is_key =
            key.len() == 2 * size_of::<Sha>() && key.bytes().all(|it| it.is_ascii_hexdigit());
        let metadata = fs::symlink_metadata(&path).ok()?;
        if !is_key || metadata.is_dir() {
            return None;
        }
        let header = sys::open(&path).and_then(Header::read_from_io).ok();
        let header = header.filter(|header| header.magic == MAGIC);
        Some(Self {
            bytes: metadata.len(),
            last_used: metadata.modified().ok()?,
            module: header.as_ref().map(|header| header.module),
            functions: header.map_or(0, |header| header.functions.get()),
            path,
        })
    }
}

pub(super) fn is_unfinished(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(UNFINISHED_PREFIX) && name.ends_with(SUFFIX)
}

/// Where one module's entry is, or would be.
pub(crate) struct Place {
    cache: CodeCache,
    path: PathBuf,
    key: Sha,
    module: Sha,
}

impl Place {
    /// `conditions` must spell out all else that the code depends on.
    pub fn new(cache: &CodeCache, file: &[u8], conditions: &str) -> Self {
        let module = Sha256::digest(file);
        let key = Sha256::new_with_prefix(module)
            .chain_update(conditions)
            .finalize();
        Self {
            cache: cache.clone(),
            path: cache.folder.join(format!("{key:x}{SUFFIX}")),
            key: key.into(),
            module: module.into(),
        }
    }

    /// Gives what was last written, if that is whole and nobody else could have changed it.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.cache.check_privacy()?;
        let mut file = sys::open(&self.path)?;
        let metadata = file.metadata()?;
        sys::check_privacy(&metadata)?;
        let header = Header::read_from_io(&mut file)?;
        let is_ours = header.magic == MAGIC && header.key == self.key;
        if !is_ours || !metadata.is_file() || metadata.len() > MAX_ENTRY_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut contents = Vec::new();
        file.read_to_end(&mut contents)?;
        if xxh3_128(&contents) != header.checksum.get() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        note_use(&file);
        Ok(contents)
    }

    /// Replaces the entry in one step.
    pub fn write(&self, contents: &[u8], functions: u32) -> io::Result<()> {
        let bytes = (size_of::<Header>() + contents.len()) as u64;
        if bytes > MAX_ENTRY_BYTES.min(sys::largest_file()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.cache.prepare()?;
        self.cache.make_room(bytes)?;
        let header = Header {
            magic: MAGIC,
            key: self.key,
            checksum: xxh3_128(contents).into(),
            module: self.module,
            functions: functions.into(),
        };
        let mut unfinished = tempfile::Builder::new();
        unfinished.prefix(UNFINISHED_PREFIX).suffix(SUFFIX);
        let mut file = unfinished.tempfile_in(&self.cache.folder)?;
        file.write_all(header.as_bytes())?;
        file.write_all(contents)?;
        // It is not synced: what a crash damages, the checksum finds.
        file.persist(&self.path)?;
        Ok(())
    }
}

/// A read-only cache is used all the same.
fn note_use(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}
