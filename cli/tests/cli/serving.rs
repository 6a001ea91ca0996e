//! `qvm serve`, alone and with Debian's client. Each test has a network of its own.

#[path = "../../../dropin/tests/dropin/screen.rs"]
mod screen;

use crate::harness::{Folder, assert_holds, module, pak};
use screen::Screen;
use std::io::{BufRead, BufReader, Lines, Write};
use std::net::UdpSocket;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

const CGAME: &[u8] = include_bytes!("../../../dropin/tests/data/cgame.qvm");
const UI: &[u8] = include_bytes!("../../../dropin/tests/data/ui.qvm");
const CLIENT_SETTINGS: &str = include_str!("../../../dropin/tests/data/client.cfg");
const PROBE: &[u8] = include_bytes!("../../../server/tests/data/console/probe.qvm");

const SERVER: &str = "127.0.0.1:27960";
const RELAY: &str = "127.0.0.1:27970";
const ISOLATED: &str = "QVM_TEST_IS_IN_NAMESPACE";

/// Runs the present test again, in a network namespace that has only loopback.
fn isolated(test: impl FnOnce()) {
    if env::var_os(ISOLATED).is_some() {
        return test();
    }
    let mut command = Command::new("timeout");
    command.args(["300", "unshare", "--map-root-user", "--net", "sh", "-c"]);
    command.args(["ip link set lo up && exec \"$@\"", "sh"]);
    command.arg(env::current_exe().unwrap()).env(ISOLATED, "1");
    command.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    let output = command.output().unwrap();
    assert_holds(String::from_utf8_lossy(&output.stdout), "1 passed");
}

struct Server {
    child: Child,
    console: Lines<BufReader<ChildStdout>>,
}

impl Server {
    fn start(folder: &Folder, arguments: &str) -> Self {
        let mut command =
            folder.shell(&format!("exec \"$0\" serve --timeout 280 {arguments} 2>&1"));
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let console = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, console }
    }

    /// Gives what it prints, up to a line that holds this.
    fn await_line(&mut self, part: &str) -> String {
        let mut printed = String::new();
        for line in self.console.by_ref().map(Result::unwrap) {
            printed += &format!("{line}\n");
            if line.contains(part) {
                return printed;
            }
        }
        panic!("{part:?} is not in:\n{printed}");
    }

    fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn it_finds_its_game_runs_its_config_and_obeys_its_console() {
    isolated(|| {
        let folder = Folder::new();
        folder.make_folder("mod");
        folder.write("mod/game.pk3", pak(&[("vm/qagame.qvm", PROBE)]));
        folder.write("mod/Rules.cfg", "set fraglimit 7");
        folder.write("mine.cfg", "\u{feff}sv_hostname Den\r\nsv_maxclients 3\r\n");
        let mut server = Server::start(
            &folder,
            "--basepath . --game mod --exec mine.cfg --exec rules",
        );
        server.await_line("Serving arena on 127.0.0.1:27960");
        assert_holds(
            folder.fails("serve --basepath . --game mod"),
            "cannot listen on",
        );

        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(20)))
            .unwrap();
        socket
            .send_to(b"\xff\xff\xff\xffgetinfo x", SERVER)
            .unwrap();
        let mut reply = [0; 1500];
        let length = socket.recv(&mut reply).unwrap();
        let reply = String::from_utf8_lossy(&reply[..length]);
        assert_holds(&reply, r"\hostname\Den\");
        assert_holds(&reply, r"\sv_maxclients\3\");

        server.type_line("map nosuch; cv fraglimit");
        assert_holds(server.await_line("fraglimit = 7"), "Can't find map");
        server.type_line("quit");
        assert_eq!(server.status(), Some(0));
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn the_game_is_shut_down_after_a_signal_and_after_a_call_that_hangs() {
    let game = |frame: &str| {
        module(&format!(
            r#"ENTER 12 | LOCAL 20 | LOAD4 | CONST 1 | EQ end | LOCAL 24 | LOAD4 | CONST 600 | LTI done
               {frame} | done: CONST 0 | LEAVE 12
               end: CONST text | ARG 8 | CONST trap(0) | CALL | LEAVE 12 | .lit | text: .string "saved\n""#
        ))
    };
    isolated(|| {
        let folder = Folder::new();
        folder.write("idle.qvm", game(""));
        let mut server = Server::start(&folder, "idle.qvm");
        server.await_line("Serving");
        let signal = Command::new("kill")
            .args(["-INT", &server.child.id().to_string()])
            .status();
        assert!(signal.unwrap().success());
        server.await_line("saved");
        assert_eq!(server.status(), Some(130));

        folder.write("stuck.qvm", game("again: CONST again | JUMP"));
        let mut server = Server::start(&folder, "stuck.qvm --call-timeout 0.5");
        assert_holds(server.await_line("--call-timeout"), "saved");
        assert_eq!(server.status(), Some(1));
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn the_flight_recorder_is_saved_on_request_after_a_fault_and_after_a_hang() {
    let game = |frame: &str| {
        module(&format!(
            "ENTER 12 | LOCAL 24 | LOAD4 | CONST 600 | LTI done | {frame} | done: CONST 0 | LEAVE 12"
        ))
    };
    isolated(|| {
        let folder = Folder::new();
        folder.write("idle.qvm", game(""));
        let mut server = Server::start(&folder, "idle.qvm --flight-recorder last.rec");
        server.await_line("Serving");
        server.type_line(" QVM save\r");
        server.await_line("The last minutes are in last.rec");
        assert_holds(folder.ok("replay last.rec").out, "match the recording");
        drop(server);

        for (frame, cause) in [
            ("CONST 1 | CONST 0 | DIVI | POP", "division by zero"),
            ("again: CONST again | JUMP", "interrupted"),
        ] {
            folder.write("bad.qvm", game(frame));
            let arguments = "bad.qvm --flight-recorder last.rec --call-timeout 2";
            assert_eq!(Server::start(&folder, arguments).status(), Some(1));
            assert_holds(folder.fails("replay last.rec"), cause);
        }
    });
}

/// Passes datagrams between one client and the server. It loses one in ten, and holds one in ten
/// back until the next has gone.
fn start_bad_network() {
    let socket = UdpSocket::bind(RELAY).unwrap();
    let server = SERVER.parse().unwrap();
    thread::spawn(move || {
        let (mut client, mut held) = (server, None::<(Vec<u8>, _)>);
        let mut buffer = [0; 2048];
        let mut random = 1_u32;
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            if from != server {
                client = from;
            }
            let to = if from == server { client } else { server };
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            match (random >> 16) % 10 {
                0 => {}
                1 => held = Some((buffer[..length].into(), to)),
                _ => {
                    socket.send_to(&buffer[..length], to).unwrap();
                    held.take().map(|(late, to)| socket.send_to(&late, to));
                }
            }
        }
    });
}

/// Runs Debian's client, or the one in `QVM_TEST_CLIENT`, with the home `client`.
fn run_client(folder: &Folder, script: &str) -> String {
    let settings = "set com_maxfps 60; set cl_allowDownload 1; set vm_cgame 2; set vm_ui 2";
    folder.write(
        "client/mod/autoexec.cfg",
        format!("{CLIENT_SETTINGS}{settings}\n"),
    );
    folder.write("client/mod/test.cfg", script);
    let screen = Screen::start().unwrap();
    let program = env::var("QVM_TEST_CLIENT").unwrap_or("/usr/lib/ioquake3/ioquake3".into());
    let mut client = folder.program("timeout");
    client
        .env("DISPLAY", &screen.display)
        .env("LIBGL_ALWAYS_SOFTWARE", "1");
    client
        .env("SDL_AUDIODRIVER", "dummy")
        .args(["200", &program]);
    for master in 1..=5 {
        client.args(["+set", &format!("sv_master{master}"), "\"\""]);
    }
    client.args(["+set", "fs_basepath", &env::var("QVM_BASEPATH").unwrap()]);
    client
        .args(["+set", "fs_homepath"])
        .arg(folder.path().join("client"));
    let rest = "+set cl_motd 0 +set net_enabled 1 +set net_ip 127.0.0.1 +set com_basegame baseoa \
                +set fs_basegame baseoa +set fs_game mod +set com_hunkMegs 128 +exec test.cfg";
    let output = client.args(rest.split(' ')).output().unwrap();
    let console = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{console}");
    console
}

/// A server's home and a client's, which lacks one pak.
fn homes() -> Folder {
    let folder = Folder::new();
    for home in ["server", "client"] {
        folder.make_folder(&format!("{home}/mod"));
        let modules = pak(&[("vm/cgame.qvm", CGAME), ("vm/ui.qvm", UI)]);
        folder.write(&format!("{home}/mod/modules.pk3"), modules);
    }
    folder.write("server/mod/extra.pk3", pak(&[("extra.dat", &UI.repeat(5))]));
    fs::copy(
        env::var("QVM_QAGAME").unwrap(),
        folder.path().join("game.qvm"),
    )
    .unwrap();
    folder
}

fn game_options() -> String {
    let basepath = env::var("QVM_BASEPATH").unwrap();
    format!(
        "--basepath {basepath} --homepath server --game mod --map oa_dm3 --set com_basegame=baseoa"
    )
}

/// The client downloads the pak, walks, has the map changed, and walks again.
fn join_and_play(is_pure: bool, address: &str) {
    let folder = homes();
    let pure = u8::from(is_pure);
    let options = format!(
        "game.qvm {} --players 2 --set sv_pure={pure} --set rconPassword=pw",
        game_options()
    );
    let mut server = Server::start(&folder, &options);
    server.await_line("Serving oa_dm3");
    server.type_line("g_voteDelay 0");
    let script = format!(
        "set walk \"wait 60; cmd where; +forward; wait 200; -forward; cmd where; wait 200\"\n\
         set second \"vstr walk; disconnect; wait 20; quit\"\n\
         set activeAction \"vstr walk; set activeAction vstr second; cmd say next\"\n\
         connect {address}\n"
    );
    let console = thread::scope(|scope| {
        let client = scope.spawn(|| run_client(&folder, &script));
        server.await_line("Visitor: next");
        server.type_line("map oa_dm1");
        server.await_line("ClientBegin: 2");
        client.join().unwrap()
    });
    assert_eq!(
        folder.read("client/mod/extra.pk3"),
        folder.read("server/mod/extra.pk3")
    );
    // The game answers `where` with a position in brackets.
    let is_position = |line: &&str| line.starts_with('(') && line.ends_with(')');
    let mut positions = Vec::from_iter(console.lines().filter(is_position));
    positions.dedup();
    assert_eq!(positions.len(), 4, "{console}");
    server.type_line("quit");
    assert_eq!(server.status(), Some(0));
}

#[test]
#[ignore = "needs ioquake3, Xvfb, iproute2, QVM_BASEPATH and QVM_QAGAME"]
fn a_stock_client_downloads_and_plays() {
    isolated(|| join_and_play(false, SERVER));
}

#[test]
#[ignore = "needs ioquake3, Xvfb, iproute2, QVM_BASEPATH and QVM_QAGAME"]
fn a_stock_client_downloads_and_plays_on_a_pure_server_over_a_bad_network() {
    isolated(|| {
        start_bad_network();
        join_and_play(true, RELAY);
    });
}

#[test]
#[ignore = "needs ioquake3, Xvfb, iproute2, QVM_BASEPATH and QVM_QAGAME"]
fn a_stock_client_plays_the_demo_of_a_match() {
    isolated(|| {
        let folder = homes();
        folder.make_folder("client/mod/demos");
        let demo = "--write-demo client/mod/demos/match.dm_68";
        folder.ok(&format!(
            "play game.qvm {} --seconds 5 {demo}",
            game_options()
        ));
        let script = "set r_skipBackEnd 1; set timedemo 1; set nextdemo quit; demo match.dm_68\n";
        let console = run_client(&folder, script);
        assert_holds(&console, "Player7^7 entered the game");
        let timing = console.lines().find(|line| line.contains(" fps"));
        let frames = timing.and_then(|line| line.split(' ').next()?.parse::<u32>().ok());
        assert!(frames >= Some(100), "{console}");
    });
}
