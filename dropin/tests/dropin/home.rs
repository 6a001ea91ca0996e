//! A home folder with one mod, and Debian's unmodified ioquake3 running in it.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

pub fn from_environment(name: &str) -> PathBuf {
    fs::canonicalize(env::var_os(name).unwrap_or_else(|| panic!("{name} is not set"))).unwrap()
}

/// The words of a command, given as text with spaces between.
pub fn words(text: &str) -> Vec<OsString> {
    text.split(' ').map(OsString::from).collect()
}

/// How an engine is started.
pub struct Launch {
    /// The command that it runs under, if any.
    pub wrapper: Vec<OsString>,
    /// The engine, and its first arguments.
    pub engine: Vec<OsString>,
}

impl Launch {
    /// A dedicated server with networking off. `QVM_TEST_SERVER` can give the command that starts
    /// another CPU's under qemu, and `QVM_TEST_CC` the compiler for that.
    pub fn server() -> Self {
        let program = env::var("QVM_TEST_SERVER");
        let mut engine = words(program.as_deref().unwrap_or("/usr/lib/ioquake3/ioq3ded"));
        engine.extend(words("+set dedicated 1 +set net_enabled 0"));
        Self {
            wrapper: Vec::new(),
            engine,
        }
    }

    /// Adds to its command line.
    pub fn with(mut self, arguments: &str) -> Self {
        self.engine
            .extend(arguments.split_whitespace().map(OsString::from));
        self
    }
}

pub struct Home(tempfile::TempDir);

impl Home {
    /// With this qagame.
    pub fn new(game: &[u8]) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(home.file("vm")).unwrap();
        home.install("qagame", game);
        let mut gcc = Command::new(env::var_os("QVM_TEST_CC").unwrap_or("gcc".into()));
        gcc.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data"));
        gcc.args("-O2 -shared -fPIC random.c rounding.c -lm -o".split(' '));
        gcc.arg(home.file("preload.so"));
        assert!(gcc.status().unwrap().success());
        home
    }

    /// Adds a module, and a copy of the drop-in to run it.
    pub fn install(&self, kind: &str, module: &[u8]) {
        fs::write(self.file(&format!("vm/{kind}.qvm")), module).unwrap();
        let built = env::current_exe().unwrap();
        let built = built.with_file_name("libqvm_dropin.so");
        fs::copy(built, self.library(kind)).unwrap();
    }

    /// Makes a pak of one of the mod's folders.
    pub fn pack(&self, folder: &str, pak: &Path) {
        let mut python = Command::new("python3");
        python
            .args(["-m", "zipfile", "-c"])
            .arg(pak)
            .arg(self.file(folder));
        assert!(python.status().unwrap().success());
    }

    pub fn library(&self, kind: &str) -> PathBuf {
        self.file(&format!("{kind}{}.so", env::consts::ARCH))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("mod").join(name)
    }

    fn command(&self, launch: &Launch) -> Command {
        let mut command = Command::new("timeout");
        command.env("QVM_CACHE", "off");
        command.arg("600").args(&launch.wrapper);
        command.args(["sh", "-c", "echo $$; exec \"$@\" 2>&1", "sh", "env"]);
        let preload = self.file("preload.so");
        command.arg(match env::var_os("QVM_TEST_SERVER") {
            // It is for the emulated program, and not for qemu itself.
            Some(_) => format!("QEMU_SET_ENV=LD_PRELOAD={}", preload.display()),
            None => format!("LD_PRELOAD={}", preload.display()),
        });
        command.args(&launch.engine);
        for master in 1..=5 {
            command.args(["+set", &format!("sv_master{master}"), "\"\""]);
        }
        command.args(["+set", "fs_basepath"]);
        command.arg(from_environment("QVM_BASEPATH"));
        command.args(["+set", "fs_homepath"]).arg(self.0.path());
        command.args(words("+set com_basegame baseoa +set fs_game mod"));
        command.args(words("+set sv_pure 0 +set com_hunkMegs 128 +exec test.cfg"));
        command
    }

    /// Runs a script to its `quit` and gives the console. `reply` is as for [`talk`](Self::talk).
    pub fn converse(
        &self,
        launch: &Launch,
        script: &str,
        reply: impl FnMut(&str, &str) -> &'static str,
    ) -> String {
        let (console, status) = self.talk(launch, script, reply);
        assert!(status.success(), "{console}");
        console
    }

    /// Runs a script until the engine exits. `reply` gets the process's id and each line as it
    /// comes, and gives what to type.
    pub fn talk(
        &self,
        launch: &Launch,
        script: &str,
        mut reply: impl FnMut(&str, &str) -> &'static str,
    ) -> (String, ExitStatus) {
        fs::write(self.file("test.cfg"), script).unwrap();
        let mut command = self.command(launch);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).split(b'\n');
        let mut lines = lines.map(|line| String::from_utf8_lossy(&line.unwrap()).into_owned());
        let process = lines.next().unwrap();
        let mut input = child.stdin.take().unwrap();
        let answer = |line: &String| input.write_all(reply(&process, line).as_bytes()).unwrap();
        let console: Vec<_> = lines.inspect(answer).collect();
        (console.join("\n"), child.wait().unwrap())
    }

    /// Runs a script to its `quit` or its first error.
    pub fn until_error(&self, launch: &Launch, script: &str) -> String {
        // An error empties the command buffer, and so the script would never quit.
        let quit_at_error = |_: &str, line: &str| match line.contains("ERROR: ") {
            true => "quit\n",
            false => "",
        };
        self.converse(launch, script, quit_at_error)
    }

    /// Runs a script that is to meet no error.
    pub fn run(&self, launch: &Launch, script: &str) -> String {
        let console = self.until_error(launch, script);
        assert!(!console.contains("ERROR: "), "{console}");
        console
    }
}
