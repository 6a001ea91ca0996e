//! A server's time in the protocol for one frame, in which every player moves and sees all.

use qvm_protocol::*;
use std::time::{Duration, Instant};

const ITEMS: u32 = 100;
const PACKETS_PER_FRAME: i32 = 3;
const FRAMES: i32 = 2000;

fn pair(number: u32, protocol: Protocol) -> (ServerConnection, ClientConnection) {
    let mut client = ClientConnection::new(ClientSettings::new(b"", number.into()));
    let offer = Offer {
        protocol,
        challenge: 77,
        qport: number as u16,
    };
    let replies = [
        Reply::Challenge {
            challenge: 77,
            nonce: Some(0),
            protocol: Some(protocol as i32),
        },
        Reply::Connected {
            challenge: Some(77),
        },
    ];
    for reply in replies {
        client.receive(&reply.encode()).unwrap();
    }
    (ServerConnection::new(0, offer), client)
}

/// Changes the words that running and turning change.
fn moved<const WORDS: usize>(number: u32, frame: i32, words: [usize; 7]) -> [u32; WORDS] {
    let mut state = [0; WORDS];
    state[0] = number;
    for word in words {
        state[word] = ((frame * word as i32 + number as i32) as f32 * 0.37).to_bits();
    }
    state
}

/// The time to receive, and to send.
fn run(players: u32, protocol: Protocol) -> [Duration; 2] {
    let level = Level {
        server_id: 1,
        first_server_id: 1,
        ..Level::default()
    };
    let mut frames = Frames::new(Fields::Q3, []);
    let mut pairs = Vec::from_iter((0..players).map(|number| pair(number, protocol)));
    let all = EntitySet::from_iter(0..(players + ITEMS) as usize);
    let (mut receiving, mut sending, mut snapshots) = (Duration::ZERO, Duration::ZERO, 0);
    for frame in 1..=FRAMES {
        let (now, time) = (frame as Time * 50, frame * 50);
        for step in 0..PACKETS_PER_FRAME {
            let usercmd = Usercmd {
                server_time: time + step,
                angles: [time, time + step, 0],
                ..Usercmd::default()
            };
            let packets = Vec::from_iter(pairs.iter_mut().map(|(_, client)| {
                client.send_usercmd(usercmd);
                client.poll(now).unwrap_or_default().to_vec()
            }));
            let start = Instant::now();
            for ((server, _), packet) in pairs.iter_mut().zip(&packets) {
                server.receive(now, &level, packet).ok();
                while let Some(event) = server.next_event() {
                    if event == ServerEvent::NeedsGamestate {
                        server
                            .send_gamestate(&level, &frames, 0, [(1, "\\sv_serverid\\1")])
                            .unwrap();
                    }
                }
            }
            receiving += start.elapsed();
        }

        let entity = |n| {
            moved(
                n,
                if n < players { frame } else { 0 },
                [6, 7, 8, 9, 10, 15, 16],
            )
        };
        let entities = Vec::from_iter((0..players + ITEMS).map(entity));
        let player = &moved(0, frame, [5, 6, 7, 8, 9, 38, 39]);
        let view = View {
            player,
            area_mask: &[0],
            entities: all,
        };
        let mut datagrams = Vec::new();
        let start = Instant::now();
        frames.begin(time, &entities);
        for (number, (server, _)) in pairs.iter_mut().enumerate() {
            if server.wants_snapshot(now, time) {
                server.send_snapshot(now, &mut frames, &view);
            }
            while let Some(datagram) = server.poll(now) {
                datagrams.push((number, datagram.to_vec()));
            }
        }
        sending += start.elapsed();
        for (number, datagram) in datagrams {
            snapshots += pairs[number].1.receive(&datagram).unwrap().len();
        }
    }
    assert_eq!(snapshots, players as usize * FRAMES as usize);
    [receiving, sending].map(|total| total / FRAMES as u32)
}

fn main() {
    for protocol in [Protocol::V71, Protocol::V68] {
        for players in [8, 32, 64] {
            let [receiving, sending] = (0..5).map(|_| run(players, protocol)).min().unwrap();
            println!(
                "{protocol:?}, {players} clients: receive {receiving:.1?}, send {sending:.1?}"
            );
        }
    }
}
