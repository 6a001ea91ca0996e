//! The project's own file formats.

use crate::Settings;
use flate2::{Compression, write::GzEncoder};
use qvm_core::{Image, Limits, text};
use qvm_runtime::{Backend, FrameModel, Instance, Module, Replay, Snapshot, TrapTable};
use std::{io::Write, time::Duration};

/// Any bytes are loaded or refused in one line, and what loads runs safely.
pub fn loader(input: &[u8]) {
    for &frame_model in FrameModel::ALL {
        let config = Settings {
            frame_model,
            fuel: 1,
            ..Settings::default()
        }
        .config(Backend::Interp);
        match Module::with_config(input, &config) {
            Err(error) => {
                return assert!(!error.to_string().contains(char::is_control), "{error:?}");
            }
            Ok(module) => {
                let mut instance =
                    Instance::new(&module, &TrapTable::new(), ()).expect("an instance");
                instance.set_fuel(200).expect("a metered module");
                let _ = instance.call(0, &[]);
            }
        }
    }
}

/// Any text is assembled or refused, and any image survives a trip through text.
pub fn assembler(input: &[u8]) {
    let assembled = text::assemble(&String::from_utf8_lossy(input)).ok();
    let decoded = Image::decode(input, &Limits::default()).ok();
    // `.zero` can make a file far larger than its source.
    let small =
        |image: &Image| image.data.len() + image.literals.len() + image.trailer.len() < 1 << 16;
    for image in assembled.into_iter().chain(decoded).filter(small) {
        let listing = text::disassemble(&image, &()).to_string();
        let again =
            text::assemble(&listing).unwrap_or_else(|error| panic!("{error} in\n{listing}"));
        assert!(
            again.encode() == image.encode(),
            "the bytes differ after\n{listing}"
        );
    }
}

/// Any recording or snapshot is used or refused. Input that starts with neither magic is taken as
/// the uncompressed frames of both, so that mutations get past the compression.
pub fn recording(input: &[u8]) {
    let wrap = |magic: &[u8]| {
        if input.starts_with(b"QVM") {
            return input.to_vec();
        }
        let mut stream = GzEncoder::new([magic, &1u32.to_le_bytes()].concat(), Compression::none());
        stream
            .write_all(input)
            .and_then(|()| stream.finish())
            .expect("writing to memory")
    };
    let config = Settings {
        interruptible: true,
        ..Settings::default()
    }
    .config(Backend::Interp);
    if let Ok(mut replay) = Replay::open(&wrap(b"QVMTAPE\n")[..], &config) {
        replay
            .set_timeout(Some(Duration::from_millis(20)))
            .expect("a thread");
        let _ = replay.run();
    }
    if let Ok(snapshot) = Snapshot::read_from(&wrap(b"QVMSNAP\n")[..]) {
        let file = include_bytes!("../../../runtime/tests/data/sample.qvm");
        let module = Module::with_config(file, &config).expect("the sample loads");
        let mut instance = Instance::new(&module, &TrapTable::new(), ()).expect("an instance");
        let before = instance.memory_hash();
        if instance.restore(&snapshot).is_err() {
            assert_eq!(
                instance.memory_hash(),
                before,
                "a refused snapshot changed memory"
            );
        }
    }
}
