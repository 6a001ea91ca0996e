//! The probe modules must print what they print in the real engines.

use crate::rig::{BACKENDS, Log, data, from_environment, options};
use qvm_runtime::{Config, FrameModel};
use qvm_server::{Dialect, GameFile, Options, Server};
use std::fs;

fn assert_prints(module: &str, options: &Options, expected: &str) {
    let file = GameFile::open(data(module)).unwrap();
    let wanted = fs::read_to_string(data(expected)).unwrap();
    for backend in BACKENDS {
        for &frames in FrameModel::ALL {
            let (log, config) = (
                Log::default(),
                Config::new().backend(backend).frame_model(frames),
            );
            Server::new(&file, options, config, log.sink())
                .unwrap()
                .run(0, &[])
                .unwrap();
            let printed = log.take();
            for (printed, wanted) in printed.lines().zip(wanted.lines()) {
                assert_eq!(
                    printed, wanted,
                    "{expected} on {backend} with {frames} frames"
                );
            }
            assert_eq!(printed.lines().count(), wanted.lines().count());
        }
    }
}

/// Where there is a JIT, the tests that compare backends must not compare the interpreter with itself.
#[test]
#[cfg(any(
    all(any(unix, windows), target_arch = "x86_64"),
    all(unix, target_arch = "aarch64")
))]
fn each_backend_is_really_used() {
    for backend in BACKENDS {
        let rig = crate::rig::Rig::new(backend, &Options::default());
        assert_eq!(rig.server.instance().module().backend(), backend);
    }
}

#[test]
fn calls_in_both_dialects() {
    for dialect in [Dialect::Q3, Dialect::Urt] {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join("probe")).unwrap();
        fs::copy(data("deflated.pk3"), home.path().join("probe/deflated.pk3")).unwrap();
        let options = options(|o| {
            (o.dialect, o.game) = (dialect.into(), Some("probe".into()));
            o.homepath = Some(home.path().into());
        });
        assert_prints("calls.qvm", &options, &format!("calls.{dialect}.expected"));
    }
}

#[test]
#[ignore = "needs OpenArena's paks, in QVM_BASEPATH"]
fn scene_on_six_maps() {
    // Later paks replace some of these maps.
    let pak =
        qvm_filesystem::Pak::open(from_environment("QVM_BASEPATH").join("baseoa/pak1-maps.pk3"))
            .unwrap();
    let folder = tempfile::tempdir().unwrap();
    for map in ["oa_dm3", "oa_dm5", "kaos2", "delta", "ps37ctf", "oa_ctf2"] {
        let path = folder.path().join(format!("{map}.bsp"));
        fs::write(&path, pak.read(format!("maps/{map}.bsp")).unwrap()).unwrap();
        let options = options(|o| o.map = Some(path.to_str().unwrap().into()));
        assert_prints("scene.qvm", &options, &format!("{map}.scene.expected"));
    }
}
