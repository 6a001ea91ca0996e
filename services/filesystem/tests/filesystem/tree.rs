//! A temporary install root (`base`) and user root (`home`).

use std::fs;
use std::path::{Path, PathBuf};

use qvm_filesystem::{Config, Dialect, Error, Filesystem, OpenMode};
use tempfile::TempDir;

pub const DIALECTS: [Dialect; 2] = [Dialect::Q3, Dialect::Urt];

pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(path)
}

pub fn recorded_pak(name: &str) -> Vec<u8> {
    fs::read(data(&format!("paks/{name}.pk3"))).unwrap()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, cause: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(cause), "{message}");
}

pub fn save(files: &mut Filesystem, name: &str, mode: OpenMode, bytes: &[u8]) -> Result<(), Error> {
    let (handle, result) = files.open(name, mode)?;
    assert_eq!(result, 0);
    let written = files.write(handle, bytes);
    files.close(handle).and(written)
}

pub struct Tree(TempDir);

impl Tree {
    pub fn new() -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        fs::create_dir(tree.path("base")).unwrap();
        tree
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// The path of a new entry, whose folder then exists.
    pub fn place(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn put(&self, relative: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.place(relative), contents).unwrap();
    }

    pub fn get(&self, relative: &str) -> Vec<u8> {
        fs::read(self.path(relative)).unwrap()
    }

    /// Both roots, with the game `mod`.
    pub fn config(&self, dialect: Dialect) -> Config {
        let mut config = Config::new(dialect);
        config.install = Some(self.path("base"));
        config.home = Some(self.path("home"));
        config.game = Some("mod".into());
        config
    }

    pub fn mount(&self, dialect: Dialect) -> Filesystem {
        Filesystem::mount(self.config(dialect)).unwrap()
    }
}
