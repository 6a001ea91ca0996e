//! One pk3 archive.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::DeflateDecoder;
use rawzip::{
    CompressionMethod, FileReader, RangeReader, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder,
    ZipLocator,
};

use crate::error::check_file_size;
use crate::open_file::{Contents, Unpacking};
use crate::{Checksum, Error, Limits, name};

/// A zip's closing record and the longest comment after it.
const DIRECTORY_END_SEARCH: u64 = 22 + u16::MAX as u64;

type Archive = ZipArchive<Box<dyn ReaderAt + Send + Sync>>;

/// A pak's directory. It holds no file open.
#[derive(Clone)]
pub struct Pak {
    path: PathBuf,
    name: String,
    /// The whole archive, if it did not come from `path`.
    bytes: Option<Arc<Vec<u8>>>,
    members: Vec<Member>,
    by_folded_name: HashMap<Vec<u8>, usize>,
    checksum: Checksum,
}

/// An entry of a pak's directory.
#[derive(Clone, Debug)]
pub struct Member {
    name: Box<[u8]>,
    crc: u32,
    method: CompressionMethod,
    encrypted: bool,
    place: ZipArchiveEntryWayfinder,
}

impl Member {
    /// The name as stored. It is untrusted: escape it before showing it or making a path of it.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The size that the directory states, unpacked.
    pub fn size(&self) -> u64 {
        self.place.uncompressed_size_hint()
    }
}

impl Pak {
    /// Reads the directory of the pak at `path`, which may be a link.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        Self::load(path.into(), None)
    }

    /// Reads the directory of a pak in memory. `path` only names it.
    pub fn from_bytes(path: impl Into<PathBuf>, bytes: Vec<u8>) -> Result<Self, Error> {
        Self::load(path.into(), Some(Arc::new(bytes)))
    }

    /// Where the pak was found.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's name without `.pk3`, as in a server's lists.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The checksum of the stored CRCs of the non-empty members.
    pub fn checksum(&self) -> Checksum {
        self.checksum
    }

    /// The checksum with a level's feed put first.
    pub fn pure_checksum(&self, feed: i32) -> Checksum {
        checksum(&feed.to_le_bytes(), &self.members)
    }

    /// Every entry in directory order, with folders and duplicates.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The last member of this name, ignoring case and slash direction.
    pub fn member(&self, name: impl AsRef<[u8]>) -> Option<&Member> {
        self.member_by_folded_name(&name::folded(name.as_ref()))
    }

    /// Unpacks a member of up to the default [`Limits::file_bytes`].
    /// As in the engines, its CRC is not checked.
    pub fn read(&self, name: impl AsRef<[u8]>) -> Result<Vec<u8>, Error> {
        let name = name.as_ref();
        let member = self.member(name).ok_or_else(|| Error::not_found(name))?;
        check_file_size(name, member.size(), Limits::default().file_bytes)?;
        self.open_member(member)?.into_bytes()
    }

    pub(crate) fn member_by_folded_name(&self, folded: &[u8]) -> Option<&Member> {
        self.by_folded_name
            .get(folded)
            .map(|&index| &self.members[index])
    }

    pub(crate) fn open_member(&self, member: &Member) -> Result<Contents, Error> {
        let name = String::from_utf8_lossy(&member.name);
        let unusable =
            |cause: &dyn Display| bad_pak(&self.path, format!("member {name:?}: {cause}"));
        if member.encrypted {
            return Err(unusable(&"it is encrypted"));
        }
        let archive = open_archive(&self.path, self.bytes.as_ref())?;
        let entry = archive
            .get_entry(member.place)
            .map_err(|error| unusable(&error))?;
        let (start, end) = entry.compressed_data_range();
        let stored = RangeReader::new(archive.into_inner(), start..end);
        let stream: Box<dyn Read + Send + Sync> = match member.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
            other => {
                return Err(unusable(&format!(
                    "compression {other} is not store or deflate"
                )));
            }
        };
        let label = self.path.join(name.trim_start_matches('/'));
        Ok(Contents::packed(
            label,
            member.size(),
            Unpacking::new(stream),
        ))
    }

    fn load(path: PathBuf, bytes: Option<Arc<Vec<u8>>>) -> Result<Self, Error> {
        let archive = open_archive(&path, bytes.as_ref())?;
        let members = read_directory(&archive).map_err(|error| bad_pak(&path, error))?;
        if members.is_empty() {
            return Err(bad_pak(&path, "it has no members"));
        }
        let folded_names = members.iter().map(|member| name::folded(&member.name));
        Ok(Self {
            name: path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            by_folded_name: folded_names.zip(0..).collect(),
            checksum: checksum(&[], &members),
            path,
            bytes,
            members,
        })
    }
}

impl fmt::Debug for Pak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pak")
            .field("path", &self.path)
            .field("checksum", &self.checksum)
            .finish_non_exhaustive()
    }
}

fn bad_pak(path: &Path, cause: impl Display) -> Error {
    Error::BadPak {
        path: path.into(),
        cause: cause.to_string(),
    }
}

fn open_archive(path: &Path, bytes: Option<&Arc<Vec<u8>>>) -> Result<Archive, Error> {
    let (reader, length): (Box<dyn ReaderAt + Send + Sync>, u64) = match bytes {
        Some(bytes) => (Box::new(Arc::clone(bytes)), bytes.len() as u64),
        None => {
            let (file, length) = open_regular_file(path).map_err(Error::io(path))?;
            (Box::new(FileReader::from(file)), length)
        }
    };
    ZipLocator::new()
        .max_search_space(DIRECTORY_END_SEARCH)
        .locate_in_reader(reader, &mut [0; 4096], length)
        .map_err(|(_, error)| bad_pak(path, format!("it is not a zip, or is cut short ({error})")))
}

/// Looks before opening, because opening a pipe would block.
fn open_regular_file(path: &Path) -> io::Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}

fn read_directory(archive: &Archive) -> Result<Vec<Member>, rawzip::Error> {
    // No record is longer than the directory, which keeps a tiny pak cheap.
    let directory_size = archive
        .end_offset()
        .saturating_sub(archive.directory_offset());
    let mut buffer =
        vec![0; directory_size.min(rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE as u64) as usize];
    let mut entries = archive.entries(&mut buffer);
    let mut members = Vec::new();
    while let Some(entry) = entries.next_entry()? {
        members.push(Member {
            name: entry.file_path().as_ref().into(),
            crc: entry.crc32(),
            method: entry.compression_method(),
            encrypted: entry.flags().is_encrypted(),
            place: entry.wayfinder(),
        });
    }
    Ok(members)
}

fn checksum(prefix: &[u8], members: &[Member]) -> Checksum {
    let counted = members.iter().filter(|member| member.size() > 0);
    let mut block = prefix.to_vec();
    block.extend(counted.flat_map(|member| member.crc.to_le_bytes()));
    Checksum::of(&block)
}
