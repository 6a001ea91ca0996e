use proptest::collection::vec;
use proptest::prelude::*;
use qvm_filesystem::OpenMode::{Append, Read, Write};
use qvm_filesystem::{Dialect, Filesystem, Handle, Limits, OpenMode, SeekOrigin};

use crate::tree::{DIALECTS, Tree, assert_refused, recorded_pak, save};

/// `three.bin` in a pak and `loose.bin` beside it both hold the bytes 0 to 255.
fn tree() -> Tree {
    let tree = Tree::new();
    tree.put("base/mod/pak0.pk3", recorded_pak("deflated"));
    tree.put("base/mod/loose.bin", Vec::from_iter(0..=255));
    tree
}

fn limited(tree: &Tree, lower: impl Fn(&mut Limits)) -> Filesystem {
    let mut config = tree.config(Dialect::Q3);
    lower(&mut config.limits);
    Filesystem::mount(config).unwrap()
}

fn next_four(files: &mut Filesystem, handle: Handle) -> [u8; 4] {
    let mut bytes = [0xee; 4];
    files.read(handle, &mut bytes).unwrap();
    bytes
}

fn seek_and_read(
    files: &mut Filesystem,
    handle: Handle,
    offset: i32,
    origin: i32,
) -> (i32, [u8; 4]) {
    let result = files
        .seek(handle, offset, SeekOrigin::from_raw(origin).unwrap())
        .unwrap();
    (result, next_four(files, handle))
}

/// The calls that a probe module made in both engines, with the results that it printed.
#[test]
fn the_file_traps_match_the_engines() {
    let relative_seeks = [(*b"QRST", [16, 17, 18, 19]), (*b"STUV", [18, 19, 20, 21])];
    for (dialect, (loose_after, packed_after)) in DIALECTS.into_iter().zip(relative_seeks) {
        let tree = tree();
        let files = &mut tree.mount(dialect);
        let [read, write, append] = [0, 1, 2].map(|mode| OpenMode::from_raw(mode).unwrap());
        save(files, "probe/out.txt", write, b"ABCDEFGHIJKLMNOP").unwrap();
        save(files, "probe/out.txt", append, b"QRSTUVWXYZ").unwrap();

        let (loose, length) = files.open("probe/out.txt", read).unwrap();
        assert_eq!((length, next_four(files, loose)), (26, *b"ABCD"));
        assert_eq!(seek_and_read(files, loose, 10, 2), (0, *b"KLMN"));
        assert_eq!(seek_and_read(files, loose, 2, 0), (0, loose_after));
        assert_eq!(seek_and_read(files, loose, -2, 1), (0, *b"YZ\xee\xee"));

        let (packed, length) = files.open("three.bin", read).unwrap();
        assert_eq!((length, next_four(files, packed)), (256, [0, 1, 2, 3]));
        assert_eq!(seek_and_read(files, packed, 10, 2), (10, [10, 11, 12, 13]));
        assert_eq!(seek_and_read(files, packed, 2, 0), (2, packed_after));
        assert_eq!(
            seek_and_read(files, packed, 254, 2),
            (254, [254, 255, 0xee, 0xee])
        );
        assert_refused(files.open("absent", read), "not found");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]
    #[test]
    fn a_seek_ends_at_the_same_place_in_a_member_and_a_loose_file(
        seeks in vec((prop_oneof![9 => -300..300, 1 => any::<i32>()], 0..3), 1..60),
    ) {
        let tree = tree();
        for dialect in DIALECTS {
            let files = &mut tree.mount(dialect);
            let handles = ["three.bin", "loose.bin"].map(|name| files.open(name, Read).unwrap().0);
            for &(offset, origin) in &seeks {
                let [packed, loose] = handles.map(|handle| seek_and_read(files, handle, offset, origin).1);
                prop_assert_eq!(packed, loose);
            }
        }
    }
}

#[test]
fn misused_handles_are_errors() {
    let tree = tree();
    let files = &mut tree.mount(Dialect::Q3);
    let (input, _) = files.open("three.bin", Read).unwrap();
    let (output, _) = files.open("out.txt", Write).unwrap();
    assert_refused(files.write(input, b"x"), "not open for writing");
    assert_refused(files.read(output, &mut [0]), "not open for reading");
    assert_eq!(seek_and_read(files, input, -1, 2), (-1, [0, 1, 2, 3]));
    files.close_all();
    for handle in [i32::MIN, -1, 0, input.0, 64, i32::MAX].map(Handle) {
        assert_refused(files.read(handle, &mut [0]), "is not open");
        assert_refused(files.close(handle), "is not open");
    }
}

#[test]
fn an_open_file_outlives_a_restart() {
    let tree = tree();
    let files = &mut tree.mount(Dialect::Q3);
    let (handle, _) = files.open("three.bin", Read).unwrap();
    files.restart(7).unwrap();
    assert_eq!(next_four(files, handle), [0, 1, 2, 3]);
}

#[test]
fn handles_run_out_without_harm_and_are_reused() {
    let tree = tree();
    tree.put("home/mod/kept.txt", "kept");
    let files = &mut tree.mount(Dialect::Q3);
    for number in 1..=63 {
        assert_eq!(files.open("three.bin", Read).unwrap().0, Handle(number));
    }
    assert_refused(files.open("kept.txt", Write), "limit of 63 open files");
    assert_eq!(tree.get("home/mod/kept.txt"), b"kept");
    files.close(Handle(5)).unwrap();
    assert_eq!(files.open("kept.txt", Read).unwrap(), (Handle(5), 4));
}

#[test]
fn sizes_are_limited() {
    let tree = tree();
    let mut files = limited(&tree, |limits| limits.file_bytes = 255);
    assert_refused(
        files.open("three.bin", Read),
        "256 bytes; the limit for a file is 255",
    );
    assert_refused(files.read_file("loose.bin"), "the limit for a file is 255");

    let mut files = limited(&tree, |limits| limits.open_member_bytes = 256);
    let (first, _) = files.open("three.bin", Read).unwrap();
    assert_refused(files.open("one.txt", Read), "256 bytes in open pak members");
    files.close(first).unwrap();
    files.open("one.txt", Read).unwrap();
}

#[test]
fn writing_is_limited_and_gaps_count() {
    let tree = tree();
    let files = &mut limited(&tree, |limits| {
        (limits.written_bytes, limits.created_files) = (10, 2)
    });
    let (handle, _) = files.open("logs/a.log", Write).unwrap();
    files.write(handle, b"abcd").unwrap();
    files.seek(handle, 6, SeekOrigin::End).unwrap();
    assert_refused(files.write(handle, b"x"), "limit of 10 bytes written");
    files.seek(handle, 1, SeekOrigin::Start).unwrap();
    files.write(handle, b"BC").unwrap();
    assert_refused(save(files, "logs/a.log", Append, b"12345"), "bytes written");
    save(files, "logs/a.log", Append, b"1234").unwrap();
    assert_eq!(tree.get("home/mod/logs/a.log"), b"aBCd1234");
    assert_refused(files.open("b.log", Write), "limit of 2 files and folders");
}

#[test]
fn loose_files_and_folders_are_listed_in_byte_order() {
    let tree = Tree::new();
    for name in ["b.skin", "a.SKIN", "c.txt", "sub.skin/d.skin"] {
        tree.put(&format!("base/mod/models/{name}"), "");
    }
    let files = tree.mount(Dialect::Q3);
    let mut buffer = [0xee; 16];
    assert_eq!(files.list("models", ".skin").write_to(&mut buffer), 2);
    assert_eq!(&buffer, b"a.SKIN\0b.skin\0\xee\xee");
    assert_eq!(files.list("models/", "/").write_to(&mut buffer), 3);
    assert_eq!(&buffer, b".\0..\0sub.skin\0\xee\xee");
    assert_eq!(files.list("models", "").write_to(&mut []), 0);
}

#[test]
fn a_clone_has_its_own_positions_and_shares_the_disk() {
    fn snapshot<T: Clone + Send + Sync>(state: &T) -> T {
        state.clone()
    }
    let tree = tree();
    for name in ["three.bin", "loose.bin"] {
        let mut files = tree.mount(Dialect::Q3);
        let (input, _) = files.open(name, Read).unwrap();
        let (output, _) = files.open("log.txt", Write).unwrap();
        assert_eq!(next_four(&mut files, input), [0, 1, 2, 3]);
        let mut saved = snapshot(&files);

        assert_eq!(next_four(&mut files, input), [4, 5, 6, 7]);
        files.write(output, b"first").unwrap();
        files.close_all();
        assert_eq!(next_four(&mut saved, input), [4, 5, 6, 7]);
        saved.write(output, b"F").unwrap();
        assert_eq!(tree.get("home/mod/log.txt"), b"First");
    }
}
