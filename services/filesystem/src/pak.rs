//! One pk3 archive.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::DeflateDecoder;

use crate::error::check_file_size;
use crate::open_file::{Contents, Unpacking};
use crate::{Checksum, Error, Limits, host, name, zip};

/// A pak's bytes, in a file or in memory.
trait Archive: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Archive for T {}

/// A pak's directory. It holds no file open.
#[derive(Clone)]
pub struct Pak {
    path: PathBuf,
    name: String,
    /// The whole archive, if it did not come from `path`.
    bytes: Option<Arc<[u8]>>,
    members: Vec<Member>,
    by_folded_name: HashMap<Vec<u8>, usize>,
    checksum: Checksum,
}

/// An entry of a pak's directory.
#[derive(Clone, Debug)]
pub struct Member(zip::Entry);

impl Member {
    /// The name as stored. It is untrusted: escape it before showing it or making a path of it.
    pub fn name(&self) -> &[u8] {
        &self.0.name
    }

    /// The size that the directory states, unpacked.
    pub fn size(&self) -> u64 {
        self.0.size
    }
}

impl Pak {
    /// Reads the directory of the pak at `path`, which may be a link.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        Self::load(path.into(), None)
    }

    /// Reads the directory of a pak in memory. `path` only names it.
    pub fn from_bytes(path: impl Into<PathBuf>, bytes: Vec<u8>) -> Result<Self, Error> {
        Self::load(path.into(), Some(bytes.into()))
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
        let name = String::from_utf8_lossy(member.name());
        let unusable =
            |cause: &dyn Display| bad_pak(&self.path, format!("member {name:?}: {cause}"));
        let entry = &member.0;
        let packed = || {
            let archive = open_archive(&self.path, self.bytes.as_ref())?;
            zip::packed_bytes(archive, entry).map_err(|error| unusable(&error))
        };
        let stream: Box<dyn Read + Send + Sync> = match entry.method {
            _ if entry.size == 0 => Box::new(io::empty()),
            zip::STORED => Box::new(packed()?),
            zip::DEFLATED => Box::new(DeflateDecoder::new(packed()?)),
            other => {
                return Err(unusable(&format!(
                    "compression method {other} is not store or deflate"
                )));
            }
        };
        let label = self.path.join(name.trim_start_matches('/'));
        let unpacking = Unpacking::new(stream, entry.is_flagged_encrypted);
        Ok(Contents::packed(label, entry.size, unpacking))
    }

    fn load(path: PathBuf, bytes: Option<Arc<[u8]>>) -> Result<Self, Error> {
        let archive = open_archive(&path, bytes.as_ref())?;
        let entries = zip::read_directory(archive).map_err(|error| bad_pak(&path, error))?;
        let members = Vec::from_iter(entries.into_iter().map(Member));
        let folded_names = members.iter().map(|member| name::folded(member.name()));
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

fn open_archive(path: &Path, bytes: Option<&Arc<[u8]>>) -> Result<Box<dyn Archive>, Error> {
    Ok(match bytes {
        Some(bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
        None => Box::new(open_regular_file(path).map_err(Error::io(path))?),
    })
}

/// Looks before opening, because opening a pipe would block.
fn open_regular_file(path: &Path) -> io::Result<File> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    host::open(path)
}

fn checksum(prefix: &[u8], members: &[Member]) -> Checksum {
    let counted = members.iter().filter(|member| member.size() > 0);
    let mut block = prefix.to_vec();
    block.extend(counted.flat_map(|member| member.0.crc.to_le_bytes()));
    Checksum::of(&block)
}
