//! A server and its clients, joined by a network that can lose, repeat and reorder.

use crate::game::{self, FRAME};
use oorandom::Rand32;
use qvm_protocol::*;

const STEP: Time = 10;
const DELAY: Time = 20;

/// One direction of a network.
struct Wire {
    random: Rand32,
    in_flight: Vec<(Time, Vec<u8>)>,
    bytes: usize,
}

impl Wire {
    fn new(seed: u64) -> Self {
        Self {
            random: Rand32::new(seed),
            in_flight: Vec::new(),
            bytes: 0,
        }
    }

    /// `trouble` is the chance in 100 of each of the three mishaps.
    fn send(&mut self, now: Time, datagram: &[u8], trouble: u32) {
        assert!(datagram.len() < 1400);
        self.bytes += datagram.len();
        let mut happens = || self.random.rand_range(0..100) < trouble;
        let copies = usize::from(!happens()) * (1 + usize::from(happens()));
        for _ in 0..copies {
            let delay = if happens() { 4 * DELAY } else { DELAY };
            self.in_flight.push((now + delay, datagram.into()));
        }
    }

    fn arrivals(&mut self, now: Time) -> Vec<Vec<u8>> {
        let arrived = self.in_flight.extract_if(.., |(due, _)| *due <= now);
        arrived.map(|(_, datagram)| datagram).collect()
    }
}

/// Both ends of a connection, with all that each has heard.
pub struct Link {
    pub server: ServerConnection,
    pub client: ClientConnection,
    pub server_events: Vec<ServerEvent>,
    pub client_events: Vec<ClientEvent>,
    pub is_moving: bool,
    pub trouble: u32,
    up: Wire,
    down: Wire,
}

impl Link {
    pub fn new(protocol: Protocol, seed: u64, trouble: u32) -> Self {
        let mut settings = ClientSettings::new(b"\\name\\Sarge", seed);
        settings.protocol = protocol;
        let mut client = ClientConnection::new(settings);
        let challenge = 0x1234_5678 + seed as i32;
        let reply = Reply::Challenge {
            challenge,
            nonce: Some((seed >> 16) as i32),
            protocol: Some(71),
        };
        client.receive(&reply.encode()).unwrap();
        let Ok(Request::Connect { userinfo }) = Request::decode(client.poll(0).unwrap()) else {
            panic!("it should ask to connect");
        };
        let server = ServerConnection::new(0, Offer::from_userinfo(&userinfo).unwrap());
        assert_eq!(server.offer().protocol, protocol);
        let challenge = Some(challenge);
        client
            .receive(&Reply::Connected { challenge }.encode())
            .unwrap();
        Self {
            server,
            client,
            server_events: Vec::new(),
            client_events: Vec::new(),
            is_moving: true,
            trouble,
            up: Wire::new(2 * seed),
            down: Wire::new(2 * seed + 1),
        }
    }

    pub fn bytes_down(&self) -> usize {
        self.down.bytes
    }

    pub fn updates(&self) -> impl Iterator<Item = &Update> {
        self.client_events.iter().filter_map(|event| match event {
            ClientEvent::Update(update) => Some(update),
            _ => None,
        })
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.updates().filter_map(|update| match update {
            Update::Snapshot(snapshot) => Some(&**snapshot),
            _ => None,
        })
    }

    pub fn gamestates(&self) -> usize {
        self.updates()
            .filter(|update| matches!(update, Update::Gamestate(_)))
            .count()
    }
}

pub struct Session {
    pub now: Time,
    pub level: Level,
    pub frames: Frames,
    pub links: Vec<Link>,
    /// What every download gives.
    pub file: Option<Vec<u8>>,
}

pub fn system_info(level: &Level) -> Vec<u8> {
    format!("\\sv_serverid\\{}", level.server_id).into()
}

pub fn usercmd(server_time: i32) -> Usercmd {
    Usercmd {
        server_time,
        angles: [server_time % 999, 5, 0],
        forward: 127,
        ..Usercmd::default()
    }
}

impl Session {
    pub fn new(links: impl IntoIterator<Item = Link>) -> Self {
        Self {
            now: 0,
            level: Level {
                server_id: 10,
                first_server_id: 10,
                checksum_feed: -77,
                pure: false,
            },
            frames: Frames::new(Fields::Q3, game::baselines()),
            links: Vec::from_iter(links),
            file: None,
        }
    }

    pub fn run(&mut self, time: Time) {
        (0..time / STEP).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn run_until(&mut self, holds: impl Fn(&Link) -> bool) {
        let deadline = self.now + 1_000_000;
        while !self.links.iter().all(&holds) {
            assert!(self.now < deadline, "it never happens");
            self.step();
        }
    }

    fn step(&mut self) {
        self.now += STEP;
        let (now, time) = (self.now, self.now as i32);
        let frame = (time % FRAME == 0).then_some((time / FRAME) as u32);
        if let Some(frame) = frame {
            self.frames.begin(time, &game::entities(frame));
        }
        for number in 0..self.links.len() {
            self.serve(number);
            let link = &mut self.links[number];
            if let Some(frame) = frame.filter(|_| link.server.wants_snapshot(now, time)) {
                let seen = game::snapshot(number as u32, frame);
                let view = View {
                    player: &seen.player,
                    area_mask: &seen.area_mask,
                    entities: seen
                        .entities
                        .iter()
                        .map(|state| state[0] as usize)
                        .collect(),
                };
                link.server.send_snapshot(now, &mut self.frames, &view);
            }
            while let Some(datagram) = link.server.poll(now) {
                link.down.send(now, datagram, link.trouble);
            }
            for datagram in link.down.arrivals(now) {
                link.client_events
                    .extend(in_order(link.client.receive(&datagram)));
            }
            if link.is_moving {
                link.client.send_usercmd(usercmd(time));
            }
            while let Some(datagram) = link.client.poll(now) {
                link.up.send(now, datagram, link.trouble);
            }
        }
    }

    fn serve(&mut self, number: usize) {
        let Link {
            server,
            server_events,
            up,
            ..
        } = &mut self.links[number];
        for datagram in up.arrivals(self.now) {
            assert_eq!(qport(&datagram), Some(server.offer().qport));
            in_order(server.receive(self.now, &self.level, &datagram));
            while let Some(event) = server.next_event() {
                match (&event, &self.file) {
                    (ServerEvent::NeedsGamestate, _) => {
                        let strings = [(1, system_info(&self.level)), (1023, game::text(3000))];
                        let sent = server.send_gamestate(
                            &self.level,
                            &self.frames,
                            number as i32,
                            strings,
                        );
                        sent.unwrap();
                    }
                    (ServerEvent::Download(_), Some(file)) => {
                        let size = file.len() as u64;
                        server.start_download(std::io::Cursor::new(file.clone()), size);
                    }
                    (ServerEvent::Download(_), None) => server.refuse_download(b"No."),
                    _ => {}
                }
                server_events.push(event);
            }
        }
    }
}

/// No other error may come of an honest datagram.
fn in_order<T: Default>(outcome: Result<T, Error>) -> T {
    match outcome {
        Err(Error::OutOfOrder) => T::default(),
        other => other.unwrap(),
    }
}
