//! Builds paks for the tests and the benchmark.

use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchiveWriter};

/// A pak of deflated members.
pub fn pak(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, contents) in members {
        let file = archive.new_file(name.as_ref());
        let (mut entry, config) = file
            .compression_method(CompressionMethod::DEFLATE)
            .start()
            .unwrap();
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        writer.write_all(contents.as_ref()).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// Fills `folder` with paks whose member `PAK/MEMBER.bin` holds its own name.
pub fn many_paks(folder: &Path, paks: usize, members: usize) {
    fs::create_dir_all(folder).unwrap();
    for index in 0..paks {
        let names = (0..members).map(|member| format!("{index}/{member}.bin"));
        let members: Vec<_> = names.map(|name| (name.clone(), name)).collect();
        fs::write(folder.join(format!("map{index}.pk3")), pak(&members)).unwrap();
    }
}
