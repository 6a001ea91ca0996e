//! The zip format, read as the engines read it.
//!
//! A zip library checks far more than they do, and so refuses paks that are in use, or finds other
//! members in them. The engines trust the closing record's count, stop quietly at the first bad
//! entry, and never look at flags, comments or extra fields.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use bstr::ByteSlice;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, IntoBytes};

type Signature = [u8; 4];

const LOCAL_HEADER: Signature = *b"PK\x03\x04";
const ENTRY: Signature = *b"PK\x01\x02";
const END: Signature = *b"PK\x05\x06";
const ZIP64_END: Signature = *b"PK\x06\x06";
const ZIP64_LOCATOR: Signature = *b"PK\x06\x07";

pub(crate) const STORED: u16 = 0;
pub(crate) const DEFLATED: u16 = 8;
const ENCRYPTED_FLAG: u16 = 1;
const ZIP64_EXTRA_FIELD: u16 = 1;

/// The closing record and the longest comment after it.
const END_SEARCH_BYTES: u64 = 22 + u16::MAX as u64;

macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(FromBytes, IntoBytes)]
        #[repr(C)]
        struct $name { $($field: $type),* }
    )*};
}

records! {
    LocalHeader { signature: Signature, unused: [u8; 22], name_bytes: U16, extra_bytes: U16 }
    StoredEntry {
        signature: Signature, versions: [U16; 2], flags: U16, method: U16, time: U32, crc: U32,
        packed_size: U32, size: U32, name_bytes: U16, extra_bytes: U16, comment_bytes: U16,
        attributes: [u8; 8], header_offset: U32,
    }
    // The length of a comment follows.
    End {
        signature: Signature, disks: [U16; 2], count_on_disk: U16, count: U16, size: U32,
        offset: U32,
    }
    Zip64End {
        signature: Signature, unused: [u8; 28], count: U64, size: U64, offset: U64,
        locator: Signature, rest_of_locator: [u8; 16],
    }
    ExtraField { id: U16, bytes: U16 }
}

/// What the directory says of a member.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Up to any NUL.
    pub name: Box<[u8]>,
    pub crc: u32,
    pub method: u16,
    pub is_flagged_encrypted: bool,
    pub size: u64,
    packed_size: u64,
    /// Where its local header is in the file.
    position: u64,
}

struct Directory {
    count: u64,
    size: u64,
    /// From the start of the zip, which something else may precede in the file.
    offset: u64,
    /// Where in the file the record that follows it is.
    end: u64,
}

/// The entries, in the directory's order.
pub(crate) fn read_directory(mut file: impl Read + Seek) -> io::Result<Vec<Entry>> {
    let directory = find_directory(&mut file)?;
    let zip_start = directory
        .end
        .checked_sub(directory.offset.saturating_add(directory.size))
        .ok_or_else(|| io::Error::other("its directory lies outside the file"))?;
    let mut file = BufReader::new(file);
    // Stray bytes after the directory look like bytes before the zip, until it is read.
    for zip_start in [zip_start, 0] {
        file.seek(SeekFrom::Start(zip_start + directory.offset))?;
        let mut entries = Vec::new();
        while (entries.len() as u64) < directory.count {
            match read_entry(&mut file, zip_start) {
                Ok(Some(entry)) => entries.push(entry),
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
                _ => break,
            }
        }
        if !entries.is_empty() {
            return Ok(entries);
        }
    }
    Err(io::Error::other("it has no members"))
}

/// A member's bytes, still packed.
pub(crate) fn packed_bytes<F: Read + Seek>(mut file: F, entry: &Entry) -> io::Result<io::Take<F>> {
    file.seek(SeekFrom::Start(entry.position))?;
    let header: LocalHeader = read_record(&mut file)?;
    if header.signature != LOCAL_HEADER {
        return Err(io::Error::other("it is not where the directory says"));
    }
    file.seek_relative(i64::from(header.name_bytes.get()) + i64::from(header.extra_bytes.get()))?;
    Ok(file.take(entry.packed_size))
}

fn read_record<T: FromBytes + IntoBytes>(file: &mut impl Read) -> io::Result<T> {
    let mut record = T::new_zeroed();
    file.read_exact(record.as_mut_bytes())?;
    Ok(record)
}

fn find_directory(file: &mut (impl Read + Seek)) -> io::Result<Directory> {
    let length = file.seek(SeekFrom::End(0))?;
    // Nearly every pak ends in its closing record, so a short look comes first.
    for tail_bytes in [1024, END_SEARCH_BYTES] {
        let tail_start = file.seek(SeekFrom::Start(length.saturating_sub(tail_bytes)))?;
        let mut tail = vec![0; (length - tail_start) as usize];
        file.read_exact(&mut tail)?;
        let last_whole_record = tail.rfind_iter(&END).find_map(|at| {
            let (end, _) = End::read_from_prefix(&tail[at..]).ok()?;
            Some((tail_start + at as u64, end))
        });
        let Some((position, end)) = last_whole_record else {
            continue;
        };
        if let Some(directory) = zip64_directory(file, position)? {
            return Ok(directory);
        }
        if end.disks != [U16::ZERO; 2] || end.count_on_disk != end.count {
            return Err(io::Error::other("it is one part of a split zip"));
        }
        return Ok(Directory {
            count: end.count.get().into(),
            size: end.size.get().into(),
            offset: end.offset.get().into(),
            end: position,
        });
    }
    Err(io::Error::other("it is not a zip, or is cut short"))
}

/// What the zip64 records before the closing one say, if they are there. No engine reads them.
fn zip64_directory(file: &mut (impl Read + Seek), end: u64) -> io::Result<Option<Directory>> {
    let Some(position) = end.checked_sub(size_of::<Zip64End>() as u64) else {
        return Ok(None);
    };
    file.seek(SeekFrom::Start(position))?;
    let record: Zip64End = read_record(file)?;
    let is_there = record.signature == ZIP64_END && record.locator == ZIP64_LOCATOR;
    Ok(is_there.then(|| Directory {
        count: record.count.get(),
        size: record.size.get(),
        offset: record.offset.get(),
        end: position,
    }))
}

/// `None` if what comes next is not an entry.
fn read_entry(file: &mut BufReader<impl Read + Seek>, zip_start: u64) -> io::Result<Option<Entry>> {
    let stored: StoredEntry = read_record(file)?;
    if stored.signature != ENTRY {
        return Ok(None);
    }
    let mut name = vec![0; stored.name_bytes.get().into()];
    file.read_exact(&mut name)?;
    name.truncate(name.find_byte(0).unwrap_or(name.len()));
    let mut extra = Vec::new();
    file.take(stored.extra_bytes.get().into())
        .read_to_end(&mut extra)?;
    file.seek_relative(stored.comment_bytes.get().into())?;

    // The zip64 field has a value for each of these that is all ones, in this order.
    let mut wide_values = zip64_field(&extra).as_chunks().0.iter();
    let mut widen = |narrow: U32| match narrow.get() {
        u32::MAX => wide_values
            .next()
            .map_or(u32::MAX.into(), |wide| u64::from_le_bytes(*wide)),
        value => value.into(),
    };
    Ok(Some(Entry {
        name: name.into(),
        crc: stored.crc.get(),
        method: stored.method.get(),
        is_flagged_encrypted: stored.flags.get() & ENCRYPTED_FLAG != 0,
        size: widen(stored.size),
        packed_size: widen(stored.packed_size),
        position: widen(stored.header_offset).saturating_add(zip_start),
    }))
}

fn zip64_field(mut extra: &[u8]) -> &[u8] {
    while let Ok((field, rest)) = ExtraField::read_from_prefix(extra)
        && let Some((contents, rest)) = rest.split_at_checked(field.bytes.get().into())
    {
        if field.id.get() == ZIP64_EXTRA_FIELD {
            return contents;
        }
        extra = rest;
    }
    &[]
}
