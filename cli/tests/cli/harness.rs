use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const HELLO: &str = r#"ENTER 12 | CONST text | ARG 8 | CONST trap(0) | CALL | LEAVE 12
                           .lit | text: .string "hello\n""#;

/// Divides by its command, in a function at instruction 7.
pub const DIVIDE: &str = "ENTER 12 | LOCAL 20 | LOAD4 | ARG 8 | CONST divide | CALL | LEAVE 12
                          divide: ENTER 8 | CONST 84 | LOCAL 16 | LOAD4 | DIVI | LEAVE 8";

pub fn conformance() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../modules/conformance")
}

/// Assembles text in which `|` also ends a line.
pub fn module(source: &str) -> Vec<u8> {
    qvm_core::text::assemble(&source.replace('|', "\n"))
        .unwrap()
        .encode()
}

pub fn pak(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for &(name, contents) in members {
        let (mut entry, config) = archive.new_file(name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(contents).unwrap();
        let descriptor = writer.finish().unwrap().1;
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// A temporary folder in which `qvm` runs.
pub struct Folder(tempfile::TempDir);

pub struct Output {
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder that holds `m.qvm`.
    pub fn with_module(source: &str) -> Self {
        let folder = Self::new();
        folder.write("m.qvm", module(source));
        folder
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn make_folder(&self, name: &str) {
        fs::create_dir_all(self.0.path().join(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_qvm"));
        command.args(line.split_whitespace());
        command
    }

    /// A shell in which `$0` is the command.
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = self.program("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_qvm")]);
        shell
    }

    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE");
        command.env("QVM_CACHE", "off");
        command
    }

    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "qvm {line}\n{out}\n{err}"
        );
        Output { out, err }
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Output {
        self.exits(0, line)
    }

    /// Returns the message of a command that must fail with status 1 and no result.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        let Output { out, err } = self.exits(1, line);
        assert_eq!(out, "", "qvm {line}");
        err
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).out).unwrap()
    }
}

#[track_caller]
pub fn assert_holds(text: impl AsRef<str>, part: &str) {
    assert!(
        text.as_ref().contains(part),
        "{part:?} is not in:\n{}",
        text.as_ref()
    );
}
