//! A server whose module makes whatever trap call a test asks for.

use qvm_runtime::{Address, Backend, Config, FaultKind};
use qvm_server::{Dialect, Error, GameFile, Options, Server};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub const BACKENDS: [Backend; 2] = [Backend::Jit, Backend::Interp];

/// The size of the rig's guest memory.
pub const END: i32 = 1 << 21;

/// Where a test may put entities, clients and results.
pub const ENTITIES: i32 = 0x10_0000;
pub const CLIENTS: i32 = 0x8_0000;
pub const RESULT: i32 = 0x6_0000;

const WORDS: u32 = 0x100;
const STRINGS: u32 = 0x1000;

/// What a module has printed.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    pub fn sink(&self) -> impl FnMut(&[u8]) -> io::Result<()> + Send + use<> {
        let log = self.clone();
        move |text| io::Write::write_all(&mut *log.0.lock().unwrap(), text)
    }

    pub fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.0.lock().unwrap())).into()
    }
}

pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(name)
}

pub fn from_environment(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set"))
        .into()
}

pub fn assembled(source: &str) -> GameFile {
    GameFile::from_bytes(qvm_runtime::text::assemble(source).unwrap().encode())
}

pub fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

/// The instructions that call a trap with constants.
pub fn calling(trap: u32, arguments: &[&str]) -> String {
    let pushes = (8..)
        .step_by(4)
        .zip(arguments)
        .map(|(at, word)| format!("CONST {word}\nARG {at}\n"));
    format!(
        "{}CONST trap({trap})\nCALL\nPOP\n",
        String::from_iter(pushes)
    )
}

/// One argument of a trap.
#[derive(Clone, Copy)]
pub enum Word<'a> {
    Int(i32),
    Str(&'a str),
}

pub use Word::{Int, Str};

pub struct Rig {
    pub server: Server,
    pub log: Log,
}

impl Rig {
    /// A negative command is the address of the trap to call. For any other, the module prints
    /// `(COMMAND CLIENT ARGV0)`, with the numbers as the characters that far from `0`. It
    /// takes every console command.
    pub fn new(backend: Backend, options: &Options) -> Self {
        let forward = |n: u32| format!("CONST {}\nLOAD4\nARG {}\n", WORDS + 4 * n, 8 + 4 * n);
        let digit = |to: u32, local: u32| {
            format!("CONST heard+{to}\nLOCAL {local}\nLOAD4\nCONST 48\nADD\nSTORE1\n")
        };
        let source = [
            "ENTER 80\nLOCAL 88\nLOAD4\nCONST 0\nGEI export\n",
            &String::from_iter((0..16).map(forward)),
            "LOCAL 88\nLOAD4\nCALL\nLEAVE 80\nexport:\n",
            &digit(1, 88),
            &digit(3, 92),
            &calling(9, &["0", "heard+5", "64"]),
            &calling(0, &["heard"]),
            &calling(0, &["close"]),
            "LOCAL 88\nLOAD4\nCONST 9\nEQ taken\nCONST 0\nLEAVE 80\ntaken:\nCONST 1\nLEAVE 80\n",
            ".lit\n.string \"\"\nclose: .string \")\"\nheard: .string \"(c c \"\n",
            &format!(".bss\n.zero {}\n", END - 0x1000),
        ];
        let (file, log) = (assembled(&source.concat()), Log::default());
        let server =
            Server::new(&file, options, Config::new().backend(backend), log.sink()).unwrap();
        assert_eq!(server.instance().memory().size(), END as usize);
        Self { server, log }
    }

    pub fn plain() -> Self {
        Self::new(Backend::Interp, &Options::default())
    }

    /// One for each backend.
    pub fn each(dialect: Dialect) -> [Self; 2] {
        BACKENDS.map(|backend| Self::new(backend, &options(|o| o.dialect = dialect.into())))
    }

    pub fn put(&mut self, address: i32, words: &[i32]) {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.server
            .instance_mut()
            .memory_mut()
            .write(Address(address as u32), &bytes)
            .unwrap();
    }

    pub fn word(&self, address: i32) -> i32 {
        self.server
            .instance()
            .memory()
            .word(Address(address as u32))
    }

    pub fn string(&self, address: i32) -> String {
        String::from_utf8_lossy(
            self.server
                .instance()
                .memory()
                .string(Address(address as u32))
                .unwrap(),
        )
        .into()
    }

    pub fn try_trap(&mut self, trap: u32, arguments: &[Word<'_>]) -> Result<i32, Error> {
        let mut next = Address(STRINGS);
        let mut memory = self.server.instance_mut().memory_mut();
        let words = Vec::from_iter(arguments.iter().map(|argument| match *argument {
            Int(word) => word,
            Str(text) => {
                memory.write(next, format!("{text}\0").as_bytes()).unwrap();
                let after = next.offset(text.len() as u32 + 1);
                std::mem::replace(&mut next, after).0 as i32
            }
        }));
        self.put(WORDS as i32, &words);
        self.server.run(!(trap as i32), &[])
    }

    pub fn trap(&mut self, trap: u32, arguments: &[Word<'_>]) -> i32 {
        self.try_trap(trap, arguments).unwrap()
    }

    pub fn fault(&mut self, trap: u32, arguments: &[Word<'_>]) -> FaultKind {
        let error = self.try_trap(trap, arguments).unwrap_err();
        let fault = error.fault().unwrap();
        assert!(!fault.backtrace().frames().is_empty());
        fault.kind().clone()
    }

    #[track_caller]
    pub fn assert_refused(&mut self, trap: u32, arguments: &[Word<'_>], cause: &str) {
        let fault = self.fault(trap, arguments).to_string();
        assert!(fault.contains(cause), "{fault}");
    }

    pub fn locate(&mut self) {
        self.trap(15, &[ENTITIES, 64, 516, CLIENTS, 468].map(Int));
    }

    pub fn cvar(&self, name: &str) -> String {
        String::from_utf8_lossy(self.server.instance().state().cvar(name).unwrap()).into()
    }
}

/// A rig whose game folder holds these files.
pub fn with_files(files: &[(&str, &str)]) -> (Rig, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("baseq3")).unwrap();
    for (name, text) in files {
        std::fs::write(root.path().join("baseq3").join(name), text).unwrap();
    }
    (
        Rig::new(
            Backend::Interp,
            &options(|o| o.basepath = Some(root.path().into())),
        ),
        root,
    )
}
