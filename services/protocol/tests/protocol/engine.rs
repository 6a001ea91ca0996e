//! Our client against a real server, on the loopback of a network namespace of their own.

use qvm_protocol::*;
use std::net::UdpSocket;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, path::Path};

const ADDRESS: &str = "127.0.0.1:27960";
const INSIDE: &str = "QVM_TEST_IS_IN_NAMESPACE";
const PAK: &[u8] = include_bytes!("../data/extra.pk3");
/// The words of a player state.
const COMMAND_TIME: usize = 0;
const ORIGIN: usize = 5;

struct Server(Child);

impl Server {
    fn start(home: &Path) -> Self {
        fs::create_dir_all(home.join("m/vm")).unwrap();
        let variable = |name| env::var(name).expect(name);
        fs::copy(variable("QVM_QAGAME"), home.join("m/vm/qagame.qvm")).unwrap();
        fs::write(home.join("m/extra.pk3"), PAK).unwrap();
        let masters = String::from_iter((1..=5).map(|n| format!("set sv_master{n} \"\"\n")));
        let settings = "set sv_allowDownload 1; set sv_pure 0; set rconPassword secret\n\
                        set bot_enable 0; set sv_floodProtect 0; set sv_reconnectlimit 0\n";
        fs::write(home.join("m/autoexec.cfg"), masters + settings).unwrap();

        let engine = env::var("QVM_IOQ3DED").unwrap_or("/usr/lib/ioquake3/ioq3ded".into());
        let options = "+set dedicated 1 +set net_enabled 1 +set net_ip 127.0.0.1 +set vm_game 2 \
                       +set com_basegame baseoa +set fs_basegame baseoa +set fs_game m";
        let child = Command::new("timeout")
            .args(["120", &engine])
            .args(options.split_whitespace())
            .args(["+set", "fs_basepath", &variable("QVM_BASEPATH")])
            .args([
                "+set",
                "fs_homepath",
                home.to_str().unwrap(),
                "+map",
                "oa_dm1",
            ])
            .stdin(Stdio::null())
            .spawn();
        Self(child.unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Unlike `Child::kill`, this is a signal that `timeout` passes on.
        Command::new("kill")
            .arg(self.0.id().to_string())
            .status()
            .unwrap();
        self.0.wait().unwrap();
    }
}

struct Player {
    socket: UdpSocket,
    connection: ClientConnection,
    start: Instant,
    is_moving: bool,
}

impl Player {
    fn new(protocol: Protocol) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket
            .set_read_timeout(Some(Duration::from_millis(10)))
            .unwrap();
        let mut settings =
            ClientSettings::new(b"\\name\\Probe\\rate\\25000", 0x1234_5600 + protocol as u64);
        settings.protocol = protocol;
        Self {
            socket,
            connection: ClientConnection::new(settings),
            start: Instant::now(),
            is_moving: false,
        }
    }

    fn rcon(&self, command: &str) {
        let request = Request::Rcon {
            password: "secret".into(),
            command: command.into(),
        };
        self.socket.send_to(&request.encode(), ADDRESS).unwrap();
    }

    /// Plays until the end of a datagram with an event that `find` gives something for.
    #[track_caller]
    fn until<T>(&mut self, mut find: impl FnMut(&ClientEvent) -> Option<T>) -> T {
        let mut buffer = [0; 2048];
        loop {
            let now = self.start.elapsed().as_millis() as Time;
            assert!(now < 50_000, "it never happens");
            while let Some(datagram) = self.connection.poll(now) {
                self.socket.send_to(datagram, ADDRESS).unwrap();
            }
            let Ok(length) = self.socket.recv(&mut buffer) else {
                continue;
            };
            let events = self.connection.receive(&buffer[..length]).unwrap();
            for event in events.iter().filter(|_| self.is_moving) {
                let server_time = match event {
                    ClientEvent::Update(Update::Snapshot(snapshot)) => snapshot.server_time,
                    ClientEvent::Update(Update::Gamestate(_)) => 0,
                    _ => continue,
                };
                self.connection
                    .send_usercmd(crate::link::usercmd(server_time));
            }
            if let Some(found) = events.iter().find_map(&mut find) {
                return found;
            }
        }
    }

    #[track_caller]
    fn until_update<T>(&mut self, mut find: impl FnMut(&Update) -> Option<T>) -> T {
        self.until(|event| match event {
            ClientEvent::Update(update) => find(update),
            _ => None,
        })
    }

    #[track_caller]
    fn until_gamestate(&mut self) {
        self.until_update(|update| matches!(update, Update::Gamestate(_)).then_some(()));
    }

    /// The game must take our usercmds for a second, and move the player.
    #[track_caller]
    fn run_about(&mut self) {
        let mut first = None;
        self.until_update(|update| {
            let Update::Snapshot(snapshot) = update else {
                return None;
            };
            let player =
                Some(snapshot.player).filter(|_| snapshot.flags & Snapshot::NOT_ACTIVE == 0)?;
            let first = first.get_or_insert(player);
            let has_moved = player[ORIGIN..ORIGIN + 2] != first[ORIGIN..ORIGIN + 2];
            (has_moved && player[COMMAND_TIME] > first[COMMAND_TIME] + 1000).then_some(())
        });
    }
}

fn play(protocol: Protocol) {
    let mut player = Player::new(protocol);
    player.until_gamestate();
    player.connection.download("m/extra.pk3").unwrap();
    let mut file = Vec::<u8>::new();
    player.until(|event| {
        let ClientEvent::Downloaded(bytes) = event else {
            return None;
        };
        file.extend(bytes);
        bytes.is_empty().then_some(())
    });
    assert!(file == PAK);
    player.connection.send_command(b"donedl").unwrap();
    player.is_moving = true;
    player.until_gamestate();
    player.run_about();

    player.connection.send_command(b"say hello").unwrap();
    player.until_update(|update| {
        matches!(update, Update::Command(text) if text.ends_with(b"hello\"")).then_some(())
    });
    let old_id = player.connection.server_id();
    player.rcon("map_restart 0");
    player.until_update(|update| {
        matches!(update, Update::Command(text) if text.starts_with(b"map_restart")).then_some(())
    });
    player.run_about();
    player.rcon("map oa_dm1");
    player.until_gamestate();
    player.run_about();
    assert_ne!(player.connection.server_id(), old_id);
    player.rcon("kick Probe");
    player.until(|event| matches!(event, ClientEvent::Disconnected(_)).then_some(()));
}

#[test]
#[ignore = "needs ioq3ded, unshare, ip, QVM_BASEPATH and QVM_QAGAME"]
fn our_client_downloads_and_plays_on_a_real_server() {
    if env::var_os(INSIDE).is_some() {
        for protocol in [Protocol::V68, Protocol::V71] {
            let home = tempfile::tempdir().unwrap();
            let _server = Server::start(home.path());
            play(protocol);
        }
        return;
    }
    let inner = Command::new("unshare")
        .args(["-rn", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
        .arg(env::current_exe().unwrap())
        .args([
            "--ignored",
            "our_client_downloads_and_plays_on_a_real_server",
        ])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    let [report, console] =
        [inner.stdout, inner.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(
        inner.status.success() && report.contains("1 passed"),
        "{console}{report}"
    );
}
