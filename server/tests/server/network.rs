//! A server with clients, whose datagrams never leave the process.

use crate::rig::{Log, data, options};
use qvm_protocol::{
    ClientConnection, ClientEvent, ClientSettings, Protocol, Reply, Request, Update, Usercmd,
};
use qvm_runtime::Config;
use qvm_server::{ClientState, Dialect, Error, Game, GameFile, NetServer, Options};
use qvm_syscalls::abi::ClientNumber;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;

const FIRST: ClientNumber = ClientNumber(0);

struct Visitor {
    address: SocketAddr,
    connection: ClientConnection,
    events: Vec<ClientEvent>,
    is_moving: bool,
    is_cut_off: bool,
}

impl Visitor {
    fn count(&self, is_counted: impl Fn(&Update) -> bool) -> usize {
        let is_counted = |event: &&_| matches!(event, ClientEvent::Update(it) if is_counted(it));
        self.events.iter().filter(is_counted).count()
    }

    fn snapshots(&self) -> usize {
        self.count(|update| matches!(update, Update::Snapshot(_)))
    }

    fn was_told(&self, part: &str) -> bool {
        format!("{:?}", self.events).contains(part)
    }
}

struct Net {
    server: NetServer,
    log: Log,
    now: u64,
    visitors: Vec<Visitor>,
}

fn address(host: u8, port: u16) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, host], port))
}

fn probe(options: &Options, log: &Log) -> Game {
    let file = GameFile::open(data("console/probe.qvm")).unwrap();
    Game::new(&file, options, Config::new(), log.sink()).unwrap()
}

impl Net {
    fn new(config: &str) -> Self {
        Self::with(&Options::default(), config)
    }

    fn with(options: &Options, config: &str) -> Self {
        let log = Log::default();
        let mut server = NetServer::new(probe(options, &log), [7; 32]).unwrap();
        server.execute(config.as_bytes()).unwrap();
        server.start(1, 0).unwrap();
        Self {
            server,
            log,
            now: 0,
            visitors: Vec::new(),
        }
    }

    fn add(&mut self, host: u8, userinfo: &str, protocol: Protocol) -> &mut Visitor {
        let number = self.visitors.len() as u16 + 1;
        let userinfo = format!(r"\rate\25000{userinfo}");
        let mut settings = ClientSettings::new(userinfo.as_bytes(), number.into());
        settings.protocol = protocol;
        self.visitors.push(Visitor {
            address: address(host, number),
            connection: ClientConnection::new(settings),
            events: Vec::new(),
            is_moving: true,
            is_cut_off: false,
        });
        self.visitors.last_mut().unwrap()
    }

    fn join(&mut self, host: u8, userinfo: &str) {
        self.add(host, userinfo, Protocol::V71);
        self.run(500);
    }

    fn run(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds / 10 {
            self.now += 10;
            let mut sent = Vec::new();
            let mut send = |to, datagram: &[u8]| sent.push((to, datagram.to_vec()));
            let server_time = self.server.game().time() + self.now as i32 % 50;
            for visitor in self.visitors.iter_mut().filter(|it| !it.is_cut_off) {
                if visitor.is_moving {
                    visitor.connection.send_usercmd(Usercmd {
                        server_time,
                        ..Usercmd::default()
                    });
                }
                while let Some(datagram) = visitor.connection.poll(self.now) {
                    let received =
                        self.server
                            .receive(self.now, visitor.address, datagram, &mut send);
                    received.unwrap();
                }
            }
            self.server.tick(self.now, &mut send).unwrap();
            self.deliver(sent);
        }
    }

    fn deliver(&mut self, sent: Vec<(SocketAddr, Vec<u8>)>) {
        for (to, datagram) in sent {
            let visitor = self.visitors.iter_mut().find(|it| it.address == to);
            let visitor = visitor.expect("it sends only to those who have written");
            let events = visitor.connection.receive(&datagram);
            visitor.events.extend(events.unwrap_or_default());
        }
    }

    fn ask(&mut self, from: SocketAddr, datagram: &[u8]) -> Vec<Reply> {
        let mut replies = Vec::new();
        let mut send = |to, reply: &[u8]| {
            assert_eq!(to, from);
            replies.extend(Reply::decode(reply));
        };
        self.server
            .receive(self.now, from, datagram, &mut send)
            .unwrap();
        replies
    }

    fn rcon(&mut self, password: &str, command: &str) -> Vec<Reply> {
        let request = Request::Rcon {
            password: password.into(),
            command: command.into(),
        };
        self.ask(address(9, 9), &request.encode())
    }

    fn state(&self, slot: i32) -> ClientState {
        self.server.game().state_of(ClientNumber(slot))
    }
}

#[test]
fn a_client_plays_through_restarts_and_maps_in_both_protocols() {
    for protocol in [Protocol::V68, Protocol::V71] {
        let mut net = Net::new("");
        net.add(1, r"\name\Ann\ip\localhost", protocol);
        net.run(1000);
        let slot = net.server.game().engine().slots().get(FIRST).unwrap();
        assert_eq!(slot.userinfo(), r"\rate\25000\name\Ann\ip\192.0.2.1:1");

        for (command, gamestates) in [("map_restart 0", 1), ("map arena", 2)] {
            net.server.execute(command.as_bytes()).unwrap();
            net.run(1000);
            net.server.execute(b"cs 700 3000").unwrap();
            net.visitors[0].connection.send_command(b"hello").unwrap();
            let before = net.visitors[0].snapshots();
            net.run(1000);
            let visitor = &net.visitors[0];
            assert!(visitor.snapshots() >= before + 17);
            assert_eq!(
                visitor.count(|it| matches!(it, Update::Gamestate(_))),
                gamestates
            );
            let is_long = |it: &Update| matches!(it, Update::ConfigString { value, .. } if value.len() == 3000);
            assert_eq!(visitor.count(is_long), gamestates);
            assert!(net.log.take().contains("said hello"));
        }
        let mut sent = Vec::new();
        let mut send = |to, datagram: &[u8]| sent.push((to, datagram.to_vec()));
        net.server
            .shut_down(net.now, "Server quit", &mut send)
            .unwrap();
        net.deliver(sent);
        assert!(net.visitors[0].was_told("Server quit"));
    }
}

#[test]
fn other_dialects_are_refused_by_name() {
    let options = options(|o| o.dialect = Dialect::Urt.into());
    let refusal = NetServer::new(probe(&options, &Log::default()), [0; 32]);
    assert!(matches!(refusal, Err(Error::BadOption(why)) if why.contains("urt cannot be served")));
}

#[test]
fn slots_can_be_full_reserved_or_too_many_for_one_address() {
    let config =
        "sv_maxclients 3; sv_privateClients 1; sv_privatePassword pw; sv_maxclientsPerIP 1";
    let mut net = Net::new(config);
    for (host, userinfo) in [(1, ""), (1, ""), (2, ""), (3, ""), (4, r"\password\pw")] {
        net.join(host, userinfo);
    }
    assert!(net.visitors[1].was_told("Too many connections"));
    assert!(net.visitors[3].was_told("Server is full"));
    assert_eq!(
        [0, 1, 2].map(|slot| net.state(slot)),
        [ClientState::Active; 3]
    );
}

#[test]
fn a_forged_address_gets_no_slot_and_few_replies() {
    let mut net = Net::new("");
    let userinfo = r"\protocol\71\qport\1\challenge\5".into();
    let connect = Request::Connect { userinfo }.encode();
    let status = Request::GetStatus { tag: "x".into() }.encode();
    let flood = (0..10_000).map(|count| [&connect, &status][count % 2]);
    let replies = flood
        .enumerate()
        .map(|(count, it)| net.ask(address(count as u8, 1), it).len());
    assert_eq!(replies.sum::<usize>(), 10);
    assert_eq!(net.state(0), ClientState::Dropped);
    net.join(1, "");
    assert_eq!(net.state(0), ClientState::Active);
}

#[test]
fn a_browser_learns_of_the_map_and_the_players() {
    let mut net = Net::new("sv_hostname Den; rconPassword secret");
    net.join(1, r"\name\Ann");
    let info = net.ask(
        address(2, 1),
        &Request::GetInfo { tag: "t".into() }.encode(),
    );
    let status = net.ask(
        address(2, 1),
        &Request::GetStatus { tag: "t".into() }.encode(),
    );
    let (
        [Reply::Info(info)],
        [
            Reply::Status {
                info: shown,
                players,
            },
        ],
    ) = (&info[..], &status[..])
    else {
        panic!("{info:?} {status:?}");
    };
    assert!(
        info.to_string()
            .contains(r"\hostname\Den\mapname\arena\clients\1\")
    );
    assert!(shown.ends_with(br"\challenge\t") && !shown.to_string().contains("secret"));
    assert_eq!(players[0].name, "Ann");
}

#[test]
fn rcon_needs_a_password_that_has_been_set() {
    let mut net = Net::new("");
    let print = |text: &str| vec![Reply::Print(text.into())];
    assert_eq!(
        net.rcon("\"\"", "quit"),
        print("No rconpassword set on the server.\n")
    );
    net.server.execute(b"rconPassword pw").unwrap();
    assert_eq!(net.rcon("p", "quit"), print("Bad rconpassword.\n"));
    assert!(!net.server.game().wants_to_quit());
    assert_eq!(net.rcon("pw", "echo hi"), print("hi\n"));
    (0..10).for_each(|_| drop(net.rcon("guess", "quit")));
    assert_eq!(net.rcon("pw", "echo hi"), []);
}

#[test]
fn a_client_that_vanishes_or_floods_holds_up_nobody() {
    let mut net = Net::new("sv_timeout 5");
    (1..=3).for_each(|host| net.join(host, ""));
    net.visitors[0].is_cut_off = true;
    net.log.take();
    for _ in 0..200 {
        net.visitors[1].connection.send_command(b"spam").unwrap();
    }
    net.run(1000);
    assert!((10..=12).contains(&net.log.take().matches("said spam").count()));

    let before = net.visitors[2].snapshots();
    net.run(5000);
    assert!(net.visitors[2].snapshots() >= before + 99);
    assert_eq!(net.state(0), ClientState::Dropped);
    assert!(net.visitors[0].was_told("timed out"));
}

#[test]
fn a_flood_of_userinfo_is_thinned_to_its_last() {
    let mut net = Net::new("");
    net.join(1, "");
    for number in 0..100 {
        let command = format!(r"userinfo \name\{number}");
        net.visitors[0]
            .connection
            .send_command(command.as_bytes())
            .unwrap();
    }
    net.run(2000);
    assert_eq!(net.log.take().matches("client 4 0").count(), 6);
    assert_eq!(
        net.server
            .game()
            .engine()
            .slots()
            .get(FIRST)
            .unwrap()
            .name(),
        "99"
    );
}

#[test]
fn a_client_that_falls_too_far_behind_is_dropped() {
    for command in ["sc 0 900 500", "sc 0 5 2000"] {
        let mut net = Net::new("");
        net.join(1, "");
        net.server.execute(command.as_bytes()).unwrap();
        net.run(200);
        assert!(net.visitors[0].was_told("overflow"), "{command}");
    }
}

#[test]
fn damaged_datagrams_from_a_client_harm_nobody_else() {
    let mut net = Net::new("");
    (1..=2).for_each(|host| net.join(host, ""));
    let mut random = oorandom::Rand32::new(1);
    for _ in 0..3000 {
        let visitor = &mut net.visitors[0];
        let _ = visitor.connection.send_command(b"say hi");
        let mut datagram = visitor.connection.poll(net.now).unwrap_or(&[0]).to_vec();
        let place = random.rand_range(0..datagram.len() as u32) as usize;
        datagram[place] ^= random.rand_u32() as u8;
        let received = net
            .server
            .receive(net.now, visitor.address, &datagram, &mut |_, _| ());
        received.unwrap();
        net.run(10);
    }
    assert_eq!(net.state(1), ClientState::Active);
    assert!(net.visitors[1].snapshots() > 600);
}

fn write_pak(root: &Path, name: &str, member: &str) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    let (mut entry, config) = archive.new_file(member).start().unwrap();
    let mut writer = config.wrap(&mut entry);
    writer.write_all(name.repeat(500).as_bytes()).unwrap();
    let descriptor = writer.finish().unwrap().1;
    entry.finish(descriptor).unwrap();
    let bytes = archive.finish().unwrap();
    let path = root.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, &bytes).unwrap();
    bytes
}

#[test]
fn only_referenced_paks_can_be_downloaded_and_no_retail_one() {
    let root = tempfile::tempdir().unwrap();
    let pak = write_pak(root.path(), "mod/extra.pk3", "a.txt");
    write_pak(root.path(), "baseq3/pak0.pk3", "b.dat");
    write_pak(root.path(), "baseq3/private.pk3", "c.dat");
    std::fs::write(root.path().join("mod/server.cfg"), "secret").unwrap();
    let options =
        options(|o| (o.basepath, o.game) = (Some(root.path().into()), Some("mod".into())));
    let forged =
        "rd b.dat; cset sv_referencedPakNames \"baseq3/pak0 baseq3/private mod/../mod/extra\"";
    for (commands, name, refusal) in [
        ("", "mod/extra.pk3", None),
        ("sv_allowDownload 0", "mod/extra.pk3", Some("turned off")),
        ("", "mod/server.cfg", Some("not a pak")),
        (forged, "mod/../mod/extra.pk3", Some("not a pak")),
        (forged, "baseq3/private.pk3", Some("not a pak")),
        (forged, "baseq3/pak0.pk3", Some("retail")),
    ] {
        let mut net = Net::with(&options, "");
        net.server.execute(commands.as_bytes()).unwrap();
        net.add(1, "", Protocol::V71).is_moving = false;
        net.run(500);
        net.visitors[0].connection.download(name).unwrap();
        net.run(1000);
        let blocks = net.visitors[0].events.iter().flat_map(|event| match event {
            ClientEvent::Downloaded(bytes) => bytes.clone(),
            _ => Vec::new(),
        });
        let downloaded = Vec::from_iter(blocks);
        match refusal {
            None => assert_eq!(downloaded, pak),
            Some(why) => assert!(
                downloaded.is_empty() && net.visitors[0].was_told(why),
                "{name}"
            ),
        }
    }
}

#[test]
fn a_pure_server_drops_a_client_with_other_paks() {
    let root = tempfile::tempdir().unwrap();
    write_pak(root.path(), "baseq3/cgame.pk3", "vm/cgame.qvm");
    write_pak(root.path(), "baseq3/ui.pk3", "vm/ui.qvm");
    let mut net = Net::with(
        &options(|o| o.basepath = Some(root.path().into())),
        "sv_pure 1",
    );
    (1..=2).for_each(|host| net.join(host, ""));
    assert_eq!(net.state(0), ClientState::Primed);
    let honest = net.server.game().engine().files().pure_reply().unwrap();
    for (visitor, reply) in net.visitors.iter_mut().zip([&*honest, "1 2 @ 3"]) {
        let command = format!("cp {} {reply}", visitor.connection.server_id());
        visitor.connection.send_command(command.as_bytes()).unwrap();
    }
    net.run(500);
    assert_eq!(net.state(0), ClientState::Active);
    assert!(net.visitors[1].was_told("is not pure"));
}

#[test]
fn a_damaged_map_leaves_the_level_running() {
    let root = tempfile::tempdir().unwrap();
    write_pak(root.path(), "baseq3/maps.pk3", "maps/bad.bsp");
    let mut net = Net::with(&options(|o| o.basepath = Some(root.path().into())), "");
    net.join(1, "");
    net.server.execute(b"map bad; wait; map bad").unwrap();
    net.run(500);
    assert_eq!(net.log.take().matches("is refused").count(), 2);
    assert_eq!(net.state(0), ClientState::Active);
}
