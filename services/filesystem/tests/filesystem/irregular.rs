//! Paks that break the zip format's rules, but that the engines read.

use qvm_filesystem::{Checksum, Pak};

use crate::archive::pak;
use crate::tree::{assert_refused, recorded_pak};

const MEMBERS: [(&str, &str); 3] = [("a.txt", "first"), ("b.txt", "second"), ("c.txt", "third")];

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const ENTRY: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";

#[derive(Clone)]
struct Zip(Vec<u8>);

impl Zip {
    fn new() -> Self {
        Self(pak(&MEMBERS))
    }

    /// Where the last record of a kind is.
    fn find(&self, signature: &[u8]) -> usize {
        self.0.windows(4).rposition(|it| it == signature).unwrap()
    }

    fn set(mut self, signature: &[u8], offset: usize, value: &[u8]) -> Self {
        let at = self.find(signature) + offset;
        self.0[at..at + value.len()].copy_from_slice(value);
        self
    }

    fn with_count(self, count: u8) -> Self {
        self.set(END, 8, &[count, 0, count, 0])
    }

    /// Puts bytes at the end of the directory, and counts them in its size.
    fn extend_directory(mut self, bytes: &[u8]) -> Self {
        let end = self.find(END);
        let size = u32::from_le_bytes(*self.0[end + 12..].first_chunk().unwrap());
        self.0.splice(end..end, bytes.iter().copied());
        self.set(END, 12, &(size + bytes.len() as u32).to_le_bytes())
    }

    fn open(self) -> Result<Pak, qvm_filesystem::Error> {
        Pak::from_bytes("a.pk3", self.0)
    }
}

fn checksum_of_first(count: usize) -> Checksum {
    Zip(pak(&MEMBERS[..count])).open().unwrap().checksum()
}

#[test]
fn what_the_engines_ignore_changes_nothing() {
    let zip = Zip::new;
    let whole = zip().0;
    let cases = [
        ("a short comment", zip().set(END, 20, &[50, 0])),
        ("no comment length", Zip(whole[..whole.len() - 2].into())),
        ("a long tail", Zip([&whole[..], &[0; 60_000]].concat())),
        ("a padded directory", zip().extend_directory(&[0; 4])),
        ("a signed directory", zip().extend_directory(&[b'P'; 100])),
        ("too high a count", zip().with_count(9)),
        ("the encryption flag", zip().set(ENTRY, 8, &[1])),
        ("every flag", zip().set(ENTRY, 8, &[0xff, 0xff])),
        ("a version from the future", zip().set(ENTRY, 6, &[0xff])),
        ("an entry on another disk", zip().set(ENTRY, 34, &[3])),
        ("an entry's missing extra", zip().set(ENTRY, 30, &[0, 9])),
        ("an entry's missing comment", zip().set(ENTRY, 32, &[0, 9])),
        ("too great a packed size", zip().set(ENTRY, 20, &[200])),
        ("another local name", zip().set(LOCAL_HEADER, 30, b"z")),
        (
            "a ragged extra field",
            zip().set(ENTRY, 30, &[3]).extend_directory(&[1, 0, 8]),
        ),
        (
            "a name that ends in NULs",
            zip().set(ENTRY, 28, &[8]).extend_directory(b"\0x\0"),
        ),
        (
            "a stub before a padded directory",
            Zip([&[7; 100], &zip().extend_directory(&[0; 4]).0[..]].concat()),
        ),
    ];
    for (what, zip) in cases {
        let pak = zip.open().unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_eq!(pak.checksum(), checksum_of_first(3), "{what}");
        assert_eq!(pak.members().len(), 3, "{what}");
        for (name, contents) in MEMBERS {
            assert_eq!(pak.read(name).unwrap(), contents.as_bytes(), "{what}");
        }
    }
}

#[test]
fn the_directory_ends_at_its_count_or_at_a_bad_entry() {
    for zip in [Zip::new().with_count(2), Zip::new().set(ENTRY, 0, b"XX")] {
        let pak = zip.open().unwrap();
        assert_eq!(pak.members().len(), 2);
        assert_eq!(pak.checksum(), checksum_of_first(2));
        assert_refused(pak.read("c.txt"), "not found");
    }
}

#[test]
fn an_empty_member_needs_no_known_method() {
    let zip = Zip::new().set(ENTRY, 10, &[14]).set(ENTRY, 24, &[0]);
    assert_eq!(zip.open().unwrap().read("c.txt").unwrap(), b"");
}

#[test]
fn what_the_engines_cannot_read_names_its_cause() {
    let zip = Zip::new;
    assert_refused(zip().with_count(0).open(), "no members");
    assert_refused(zip().set(END, 4, &[1]).open(), "split zip");
    assert_refused(zip().set(END, 19, &[1]).open(), "outside the file");
    let read = |zip: Zip| zip.open().unwrap().read("c.txt");
    assert_refused(read(zip().set(LOCAL_HEADER, 0, b"XX")), "not where");
    let scrambled = zip().set(ENTRY, 8, &[1]).set(LOCAL_HEADER, 35, &[0xff]);
    assert_refused(read(scrambled), "encrypted");
}

#[test]
fn zip64_is_read_though_no_engine_reads_it() {
    let pak = Pak::from_bytes("a.pk3", recorded_pak("../zip64")).unwrap();
    assert_eq!(pak.read("a.txt").unwrap(), b"first");
}
