//! Gives `qvm serve` and Quake3e's server the same network clients, and compares the processes.
//!
//! `network [--soak] [ROUNDS]`. With `--soak`, 64 clients play on qvm for ROUNDS minutes.

use qvm_benches::crowd::Crowd;
use qvm_benches::engine::{cpu_of_ended_children, write_pak};
use qvm_benches::report::{Samples, print_heading, print_row};
use qvm_benches::{Arguments, Outcome, finish, interleave, required_path};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs};

const ADDRESS: &str = "127.0.0.1:27960";
const CLIENTS: [usize; 3] = [8, 32, 64];
const MATCH: Duration = Duration::from_secs(20);
const CVARS: [(&str, &str); 5] = [
    ("sv_maxclients", "64"),
    ("sv_pure", "0"),
    ("bot_enable", "0"),
    ("fraglimit", "0"),
    ("com_basegame", "baseoa"),
];
/// It is set once the process has a network of its own.
const ISOLATED: &str = "QVM_BENCH_ISOLATED";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contender {
    Quake3e,
    Qvm,
}

struct Run {
    user: Duration,
    total: Duration,
    peak_kib: u64,
}

fn main() -> ExitCode {
    finish(match env::var_os(ISOLATED) {
        Some(_) => compare(),
        None => run_again_in_isolation(),
    })
}

fn run_again_in_isolation() -> Outcome<()> {
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--net", "sh", "-c"]);
    unshare.args(["ip link set lo up && exec \"$@\"", "sh"]);
    unshare.arg(env::current_exe()?).args(env::args().skip(1));
    match unshare.env(ISOLATED, "1").status()?.success() {
        true => Ok(()),
        false => Err("the benchmark failed".into()),
    }
}

fn compare() -> Outcome<()> {
    let Arguments { flag, rounds } = Arguments::read(Some("--soak"), 5)?;
    let folder = tempfile::tempdir()?;
    let game = folder.path().join("home/bench");
    fs::create_dir_all(&game)?;
    let module = fs::read(required_path("QVM_QAGAME")?)?;
    write_pak(&game.join("game.pk3"), "vm/qagame.qvm", &module)?;
    if flag {
        return soak(folder.path(), rounds);
    }
    // It fills the cache.
    play(folder.path(), Contender::Qvm, CLIENTS[0])?;

    println!("The median of {rounds} rounds, with the lowest and the highest.\n");
    let columns = [
        "User CPU, ms",
        "Ratio",
        "All CPU, ms",
        "Ratio",
        "Memory, MiB",
        "Ratio",
    ];
    print_heading("Clients: Quake3e, qvm", columns);
    for clients in CLIENTS {
        let contenders = [Contender::Quake3e, Contender::Qvm];
        let runs = interleave(&contenders, rounds, |it| play(folder.path(), *it, clients))?;
        let figures: [fn(&Run) -> f64; 3] = [
            |run| 1e3 * run.user.as_secs_f64(),
            |run| 1e3 * run.total.as_secs_f64(),
            |run| run.peak_kib as f64 / 1024.0,
        ];
        let cells = figures.into_iter().flat_map(|figure| {
            let [theirs, ours] = [&runs[0], &runs[1]].map(|runs| Samples::of(runs, figure));
            let both = format!("{:.0}, {:.0}", theirs.median(), ours.median());
            [both, ours.over(&theirs).to_string()]
        });
        print_row(&clients.to_string(), cells);
    }
    Ok(())
}

fn soak(folder: &Path, minutes: usize) -> Outcome<()> {
    let server = Server::start(folder, Contender::Qvm, 60 * minutes)?;
    let mut crowd = Crowd::join(ADDRESS.parse()?, 64)?;
    print_heading("Minute", ["Resident, KiB"]);
    for minute in 1..=minutes {
        crowd.play(Duration::from_secs(60))?;
        print_row(&minute.to_string(), [server.status("VmRSS:")?]);
    }
    Ok(())
}

fn play(folder: &Path, contender: Contender, clients: usize) -> Outcome<Run> {
    let before = cpu_of_ended_children();
    let server = Server::start(folder, contender, MATCH.as_secs() as usize)?;
    Crowd::join(ADDRESS.parse()?, clients)?.play(MATCH)?;
    let peak_kib = server.status("VmHWM:")?;
    drop(server);
    let after = cpu_of_ended_children();
    let [user, system] = [0, 1].map(|kind| after[kind] - before[kind]);
    Ok(Run {
        user,
        total: user + system,
        peak_kib,
    })
}

/// It runs under `timeout`, and quits when this is dropped.
struct Server(Child);

impl Server {
    fn start(folder: &Path, contender: Contender, seconds: usize) -> Outcome<Self> {
        let (basepath, home) = (required_path("QVM_BASEPATH")?, folder.join("home"));
        let map = env::var("QVM_MAP").unwrap_or("oa_dm3".into());
        let mut command = Command::new("timeout");
        command.arg((seconds + 60).to_string());
        if contender == Contender::Qvm {
            command.arg(env::current_exe()?.with_file_name("qvm"));
            command.args(["serve", "--game", "bench", "--map", &map]);
            command.arg("--basepath").arg(basepath);
            command.arg("--homepath").arg(home);
            command.arg("--cache").arg(folder.join("cache"));
            command.args(CVARS.map(|(name, value)| format!("--set={name}={value}")));
        } else {
            command.arg(required_path("QVM_QUAKE3E")?);
            for master in 1..=5 {
                command.args(["+set", &format!("sv_master{master}"), "\"\""]);
            }
            command.args(["+set", "fs_basepath"]).arg(basepath);
            command.args(["+set", "fs_homepath"]).arg(home);
            command.args(CVARS.iter().flat_map(|(name, value)| ["+set", name, value]));
            let rest = "+set dedicated 1 +set net_enabled 1 +set net_ip 127.0.0.1 +set vm_game 2 \
                        +set fs_basegame baseoa +set fs_game bench +map";
            command.args(rest.split(' ')).arg(map);
        }
        command.stdin(Stdio::piped());
        let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(quiet.spawn()?))
    }

    /// A number of the process's status.
    fn status(&self, field: &str) -> Outcome<u64> {
        let wrapper = self.0.id();
        let children = fs::read_to_string(format!("/proc/{wrapper}/task/{wrapper}/children"))?;
        let status = fs::read_to_string(format!("/proc/{}/status", children.trim()))?;
        let value = status.lines().find_map(|line| line.strip_prefix(field));
        let number = value.and_then(|value| value.split_whitespace().next());
        Ok(number.ok_or("the server has ended")?.parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(console) = &mut self.0.stdin {
            let _ = console.write_all(b"quit\n");
        }
        let _ = self.0.wait();
    }
}
