//! Sessions recorded between Debian's ioquake3 client and server. See `data/README.md`.

use crate::demos;
use qvm_protocol::*;
use qvm_usercmd::{BitReader, Dialect, Header, Key, Packet, ReliableCommand};
use std::collections::HashMap;

const CAPTURES: [(Protocol, &[u8]); 2] = [
    (Protocol::V68, include_bytes!("../data/68.capture")),
    (Protocol::V71, include_bytes!("../data/71.capture")),
];

/// Each datagram, with its sender.
fn datagrams(mut capture: &[u8]) -> impl Iterator<Item = (Side, &[u8])> {
    std::iter::from_fn(move || {
        let &[sender, low, high] = capture.split_off(..3)? else {
            unreachable!()
        };
        let datagram = capture.split_off(..usize::from(u16::from_le_bytes([low, high])))?;
        Some(([Side::Client, Side::Server][usize::from(sender)], datagram))
    })
}

/// The engine never sets the spare byte after bits that end on a boundary, and ends a download's
/// message twice. So only the bits up to our last set one are compared.
#[track_caller]
fn assert_same_bits(ours: &[u8], theirs: &[u8], slack: usize) {
    assert!((ours.len()..=ours.len() + slack).contains(&theirs.len()));
    let (&last, whole) = ours.split_last().unwrap();
    let mask = if slack == 0 && last != 0 { 0xff } else { last };
    assert_eq!(
        (whole, last),
        (&theirs[..whole.len()], theirs[whole.len()] & mask)
    );
}

#[test]
fn connectionless_datagrams_encode_as_they_were() {
    for (_, capture) in CAPTURES {
        let mut count = 0;
        for (sender, datagram) in datagrams(capture).filter(|(_, bytes)| is_connectionless(bytes)) {
            count += 1;
            if sender == Side::Server {
                assert_eq!(Reply::decode(datagram).unwrap().encode(), datagram);
                continue;
            }
            match Request::decode(datagram).unwrap() {
                connect @ Request::Connect { .. } => {
                    assert_same_bits(&connect.encode(), datagram, 0)
                }
                // This client ends an rcon command with a NUL.
                rcon @ Request::Rcon { .. } => {
                    assert_eq!([rcon.encode(), vec![0]].concat(), datagram)
                }
                other => assert_eq!(other.encode(), datagram),
            }
        }
        assert!(count >= 12);
    }
}

/// One direction of a recorded connection.
struct Stream {
    reader: Channel,
    writer: Channel,
    fragments: Vec<Vec<u8>>,
}

impl Stream {
    fn new(sender: Side, receiver: Side, offer: Offer) -> Self {
        Self {
            reader: Channel::new(receiver, offer),
            writer: Channel::new(sender, offer),
            fragments: Vec::new(),
        }
    }

    /// The message that this completes, which must go back into the same datagrams.
    fn take(&mut self, datagram: &[u8], commands: &HashMap<i32, Vec<u8>>) -> Option<Vec<u8>> {
        self.fragments.push(datagram.into());
        let mut acknowledged = &[][..];
        let command = |number| {
            acknowledged = commands.get(&number).map_or(&[], Vec::as_slice);
            acknowledged
        };
        let message = self.reader.receive(datagram, command).unwrap()?.to_vec();
        self.writer
            .send(acknowledged, |bytes| bytes.clone_from(&message));
        let again = std::iter::from_fn(|| self.writer.next_datagram().map(Vec::from));
        assert!(again.eq(self.fragments.drain(..)));
        Some(message)
    }
}

#[derive(Default)]
struct Replay {
    server_commands: HashMap<i32, Vec<u8>>,
    client_commands: HashMap<i32, Vec<u8>>,
    checksum_feed: i32,
    usercmds: Vec<Usercmd>,
    parts: Vec<Part>,
    /// The server's messages, as a demo.
    demo: Vec<u8>,
}

impl Replay {
    fn run(protocol: Protocol, capture: &[u8]) -> Self {
        let userinfo = datagrams(capture).find_map(|(_, bytes)| match Request::decode(bytes) {
            Ok(Request::Connect { userinfo }) => Some(userinfo),
            _ => None,
        });
        let offer = Offer::from_userinfo(&userinfo.unwrap()).unwrap();
        assert_eq!(offer.protocol, protocol);
        let mut down = Stream::new(Side::Server, Side::Client, offer);
        let mut up = Stream::new(Side::Client, Side::Server, offer);
        let mut replay = Self::default();
        for (sender, datagram) in datagrams(capture).filter(|(_, bytes)| !is_connectionless(bytes))
        {
            if sender == Side::Client {
                let message = up.take(datagram, &replay.server_commands);
                message.inspect(|bytes| replay.take_clients(bytes));
            } else if let Some(bytes) = down.take(datagram, &replay.client_commands) {
                replay.take_servers(down.reader.last_received(), &bytes);
            }
        }
        replay
    }

    fn take_servers(&mut self, number: i32, bytes: &[u8]) {
        let message = Message::decode(bytes, Fields::Q3, false).unwrap();
        let is_download = matches!(message.parts[..], [Part::Block(_)]);
        assert_same_bits(&message.encode(Fields::Q3), bytes, is_download.into());
        for part in &message.parts {
            match part {
                Part::Command(number, text) => {
                    drop(self.server_commands.insert(*number, text.clone()))
                }
                Part::Gamestate(gamestate) => self.checksum_feed = gamestate.checksum_feed,
                _ => {}
            }
        }
        self.parts.extend(message.parts);
        self.demo.extend(
            [number, bytes.len() as i32]
                .map(i32::to_le_bytes)
                .as_flattened(),
        );
        self.demo.extend(bytes);
    }

    fn take_clients(&mut self, bytes: &[u8]) {
        let reader = &mut BitReader::new(bytes);
        let [server_id, message_acknowledge, reliable_acknowledge] =
            [32; 3].map(|width| reader.read(width).unwrap() as i32);
        let acknowledged = self
            .server_commands
            .get(&reliable_acknowledge)
            .cloned()
            .unwrap_or_default();
        let key = Key::derive(
            Dialect::Q3,
            self.checksum_feed,
            message_acknowledge,
            &acknowledged,
        );
        let mut reliable = Vec::new();
        let mut opcode = reader.read(8).unwrap();
        while opcode == 4 {
            let sequence = reader.read(32).unwrap() as i32;
            let letters = std::iter::repeat_with(|| reader.read(8).unwrap() as u8);
            let text = String::from_iter(letters.take_while(|&byte| byte != 0).map(char::from));
            self.client_commands.insert(sequence, text.clone().into());
            reliable.push(ReliableCommand { sequence, text });
            opcode = reader.read(8).unwrap();
        }
        let count = if opcode == 5 {
            0
        } else {
            reader.read(8).unwrap()
        };
        let mut last = Usercmd::default();
        let usercmds = Vec::from_iter((0..count).map(|_| {
            last = Usercmd::read_delta(reader, Dialect::Q3, key, &last).unwrap();
            last
        }));
        let packet = Packet {
            header: Header {
                server_id,
                message_acknowledge,
                reliable_acknowledge,
            },
            reliable_commands: &reliable,
            accepts_delta: opcode == 2,
            commands: &usercmds,
        };
        assert_same_bits(&packet.encode(key).unwrap(), bytes, 0);
        self.usercmds.extend(usercmds);
    }
}

#[test]
fn every_message_encodes_as_it_was() {
    for (protocol, capture) in CAPTURES {
        let replay = Replay::run(protocol, capture);
        let count =
            |is_kind: fn(&Part) -> bool| replay.parts.iter().filter(|part| is_kind(part)).count();
        assert_eq!(count(|part| matches!(part, Part::Gamestate(_))), 2);
        assert!(count(|part| matches!(part, Part::Block(_))) >= 4);
        assert!(count(|part| matches!(part, Part::Snapshot(_))) > 200);
        assert!(
            replay
                .client_commands
                .values()
                .any(|text| text == b"say hello")
        );
        assert!(replay.usercmds.iter().any(|usercmd| usercmd.forward == 127));
    }
}

fn snapshot_parts(mut demo: &[u8]) -> HashMap<i32, SnapshotPart> {
    let mut snapshots = HashMap::new();
    while let Some(header) = demo.split_off(..8)
        && let Some(bytes) =
            demo.split_off(..u32::from_le_bytes(header[4..].try_into().unwrap()) as usize)
    {
        for part in Message::decode(bytes, Fields::Q3, false).unwrap().parts {
            if let Part::Snapshot(snapshot) = part {
                snapshots.insert(snapshot.server_time, *snapshot);
            }
        }
    }
    snapshots
}

#[test]
fn whole_states_give_the_engines_deltas_again() {
    for (protocol, capture) in CAPTURES {
        let recorded = Replay::run(protocol, capture).demo;
        let mut updates = demos::read(&recorded).unwrap();
        let gamestate = updates
            .iter()
            .rposition(|update| matches!(update, Update::Gamestate(_)));
        updates.drain(..gamestate.unwrap());
        while !matches!(updates.last(), Some(Update::Snapshot(_))) {
            updates.pop();
        }
        let written = demos::write(&updates);
        assert!(demos::read(&written).unwrap() == updates);

        let (theirs, ours) = (snapshot_parts(&recorded), snapshot_parts(&written));
        let comparable = Vec::from_iter(theirs.values().filter(|part| part.age == 1));
        assert!(comparable.len() > 200);
        for part in comparable {
            assert_eq!(ours[&part.server_time], *part);
        }
    }
}
