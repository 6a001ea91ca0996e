//! Network clients on loopback, which send the same input to any server.

use crate::Outcome;
use qvm_protocol::{ClientConnection, ClientEvent, ClientSettings, Update, Usercmd};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

/// As a client with 125 frames a second, which sends a packet for each two.
const USERCMD_MILLISECONDS: i32 = 8;
const PACKET_MILLISECONDS: u64 = 16;
/// A game has entities for only so many at a time, so they take turns of a second.
const MAX_SHOOTERS: usize = 16;
const MACHINE_GUN: u8 = 2;
const JOINING_LIMIT: Duration = Duration::from_secs(30);
/// A server that sends fewer snapshots a second than this is not doing the same work.
const MIN_SNAPSHOT_RATE: f64 = 18.0;

struct Member {
    socket: UdpSocket,
    connection: ClientConnection,
    /// The server's time less ours, once a snapshot has told it.
    time_offset: Option<i32>,
    snapshots: u64,
    next_packet: u64,
}

/// Clients that run, turn, jump and shoot by the clock.
pub struct Crowd {
    members: Vec<Member>,
    start: Instant,
}

impl Crowd {
    /// Connects so many, each from an address of its own, and waits until all are in the world.
    pub fn join(server: SocketAddr, count: usize) -> Outcome<Self> {
        let mut members = Vec::new();
        for index in 0..count as u64 {
            let socket = UdpSocket::bind((Ipv4Addr::new(127, 0, 1, 1 + index as u8), 0))?;
            socket.connect(server)?;
            socket.set_nonblocking(true)?;
            let userinfo = format!(r"\name\Player{index}\model\sarge\rate\90000\snaps\20");
            let settings = ClientSettings::new(userinfo.as_bytes(), 0x1_0001 * (index + 1));
            members.push(Member {
                socket,
                connection: ClientConnection::new(settings),
                time_offset: None,
                snapshots: 0,
                // The server needs a moment to start, and limits the rate of connections.
                next_packet: 1000 + 17 * index,
            });
        }
        let start = Instant::now();
        let mut crowd = Self { members, start };
        while crowd.members.iter().any(|member| member.snapshots == 0) {
            if start.elapsed() > JOINING_LIMIT {
                return Err("the clients could not all join".into());
            }
            crowd.step()?;
        }
        Ok(crowd)
    }

    /// Plays for so long. It is an error if the server drops anyone or falls behind.
    pub fn play(&mut self, length: Duration) -> Outcome<()> {
        self.members
            .iter_mut()
            .for_each(|member| member.snapshots = 0);
        let start = Instant::now();
        while start.elapsed() < length {
            self.step()?;
        }
        let fewest = self.members.iter().map(|member| member.snapshots).min();
        let rate = fewest.unwrap_or_default() as f64 / length.as_secs_f64();
        if rate < MIN_SNAPSHOT_RATE {
            return Err(format!("a client got only {rate:.1} snapshots a second").into());
        }
        Ok(())
    }

    fn step(&mut self) -> Outcome<()> {
        let now = self.start.elapsed().as_millis() as u64;
        let turns = self.members.len().div_ceil(MAX_SHOOTERS);
        for (index, member) in self.members.iter_mut().enumerate() {
            if now >= member.next_packet {
                member.next_packet = (member.next_packet + PACKET_MILLISECONDS).max(now);
                member.listen(now)?;
                member.speak(
                    now,
                    index,
                    (now as usize / 1000 + index).is_multiple_of(turns),
                );
            }
        }
        thread::sleep(Duration::from_millis(1));
        Ok(())
    }
}

impl Member {
    fn listen(&mut self, now: u64) -> Outcome<()> {
        let mut buffer = [0; 1500];
        while let Ok(length) = self.socket.recv(&mut buffer) {
            for event in self
                .connection
                .receive(&buffer[..length])
                .unwrap_or_default()
            {
                match event {
                    ClientEvent::Update(Update::Snapshot(snapshot)) => {
                        self.time_offset
                            .get_or_insert(snapshot.server_time - now as i32);
                        self.snapshots += 1;
                    }
                    ClientEvent::Disconnected(reason) => {
                        return Err(format!("a client was dropped: {reason}").into());
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn speak(&mut self, now: u64, index: usize, may_shoot: bool) {
        let own_time = now as i32 + 1777 * index as i32;
        let newest = self.time_offset.map_or(0, |offset| now as i32 + offset);
        for age in [USERCMD_MILLISECONDS, 0] {
            let time = own_time - age;
            self.connection.send_usercmd(Usercmd {
                server_time: (newest - age).max(0),
                angles: [0, time.wrapping_mul(3 + index as i32 % 7) & 0xffff, 0],
                // A dead player needs a fresh click.
                buttons: i32::from(may_shoot && time % 500 < 400),
                weapon: MACHINE_GUN,
                forward: 127,
                right: [0, 127, 0, -127][time as usize / 700 % 4],
                up: if time % 2300 < 100 { 127 } else { 0 },
            });
        }
        while let Some(datagram) = self.connection.poll(now) {
            // The server may not be listening yet.
            let _ = self.socket.send(datagram);
        }
    }
}
