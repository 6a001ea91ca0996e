//! The network protocol, and demos.

use qvm_protocol::*;
use qvm_usercmd::{Header, Key, Packet, ReliableCommand};

/// Any request or reply is read or refused, and one that is read survives being written.
pub fn connectionless(input: &[u8]) {
    let datagram = [&[0xff; 4], input].concat();
    if let Ok(request) = Request::decode(&datagram) {
        // Words lose their quotes, so only the second trip must change nothing.
        let again = Request::decode(&request.encode());
        if let Ok(connect @ Request::Connect { .. }) = again {
            assert_eq!(Request::decode(&connect.encode()).ok(), Some(connect));
        }
    }
    if let Ok(reply) = Reply::decode(&datagram)
        && let Ok(again) = Reply::decode(&reply.encode())
    {
        assert_eq!(Reply::decode(&again.encode()).ok(), Some(again));
    }
    std::hint::black_box((Offer::from_userinfo(input).ok(), Pace::from_userinfo(input)));
}

/// Any server's message is read or refused, and one that is read survives being written.
pub fn message(input: &[u8]) {
    for is_download_long in [false, true] {
        let decode = |bytes: &[u8]| Message::decode(bytes, Fields::Q3, is_download_long);
        let Ok(message) = decode(input) else { continue };
        // A forged message can spell a value in a longer way than ours.
        let bytes = message.encode(Fields::Q3);
        let again = decode(&bytes).expect("our own message is valid");
        assert!(again.encode(Fields::Q3) == bytes);
    }
}

/// Any demo ends, and what it holds survives being written again.
pub fn demo(input: &[u8]) {
    let mut copy = DemoWriter::new(Vec::new(), Fields::Q3);
    let mut times = Vec::new();
    let time = |update: &Update| match update {
        Update::Snapshot(snapshot) => Some(snapshot.server_time),
        _ => None,
    };
    for update in DemoReader::new(input, Fields::Q3).flatten() {
        if copy.update(&update).is_ok() {
            times.extend(time(&update));
        }
    }
    let bytes = copy.finish().expect("a vector takes any bytes");
    let updates = DemoReader::new(&bytes[..], Fields::Q3);
    let updates = updates.map(|update| update.expect("our own demo is valid"));
    assert!(updates.filter_map(|update| time(&update)).eq(times));
}

/// The first byte chooses the protocol. Each step is then a kind, a length and its bytes.
fn session(input: &[u8]) -> (Offer, impl Iterator<Item = (u8, &[u8])>) {
    let (first, mut rest) = input.split_first().unwrap_or((&0, &[]));
    let offer = Offer {
        protocol: [Protocol::V68, Protocol::V71][usize::from(first & 1)],
        challenge: 0x5eed,
        qport: 7,
    };
    let steps = std::iter::from_fn(move || {
        let (&[kind, low, high], _) = rest.split_off(..3)?.split_first_chunk()?;
        let length = usize::from(u16::from_le_bytes([low, high])).min(rest.len());
        Some((kind, rest.split_off(..length)?))
    });
    (offer, steps)
}

fn datagrams(channel: &mut Channel, message: &[u8]) -> Vec<Vec<u8>> {
    channel.send(b"", |bytes| bytes.extend(message));
    std::iter::from_fn(|| channel.next_datagram().map(Vec::from)).collect()
}

/// Whatever a client sends, a server's connection sends only valid messages.
pub fn server_end(input: &[u8]) {
    let (offer, steps) = session(input);
    let level = Level {
        server_id: 1,
        first_server_id: 1,
        ..Level::default()
    };
    let mut frames = Frames::new(Fields::Q3, []);
    let mut server = ServerConnection::new(0, offer);
    let mut peer = Channel::new(Side::Client, offer);
    let mut commands = 0;
    for (now, (kind, bytes)) in (0..).step_by(300).zip(steps) {
        let mut sent = Vec::new();
        match kind % 6 {
            0 => sent.push(bytes.to_vec()),
            1 => sent = datagrams(&mut peer, bytes),
            2 => {
                commands += 1;
                let text = String::from_utf8_lossy(bytes).into();
                let packet = Packet {
                    header: Header {
                        server_id: 1,
                        message_acknowledge: peer.last_received(),
                        reliable_acknowledge: 0,
                    },
                    reliable_commands: &[ReliableCommand {
                        sequence: commands,
                        text,
                    }],
                    accepts_delta: true,
                    commands: &[Usercmd {
                        server_time: now as i32,
                        ..Usercmd::default()
                    }],
                };
                sent = datagrams(&mut peer, &packet.encode(Key(0)).unwrap_or_default());
            }
            3 => drop(server.send_command(bytes)),
            4 => server.leave_level(),
            _ => server.disconnect(bytes),
        }
        for datagram in sent {
            server.receive(now, &level, &datagram).ok();
            while let Some(event) = server.next_event() {
                match event {
                    ServerEvent::NeedsGamestate => {
                        let sent = server.send_gamestate(&level, &frames, 0, [(1, "info")]);
                        sent.expect("it is small");
                    }
                    ServerEvent::Download(_) => {
                        server.start_download(&[1; 3000][..], bytes.len() as u64 * 300)
                    }
                    _ => {}
                }
            }
        }

        let mut entity = [u32::from(kind); ENTITY_WORDS];
        entity[0] = bytes.len() as u32;
        frames.begin(now as i32, [&entity]);
        if server.wants_snapshot(now, now as i32) {
            let player = &[now as u32; PLAYER_WORDS];
            let view = View {
                player,
                area_mask: bytes,
                entities: EntitySet([u64::MAX; 16]),
            };
            server.send_snapshot(now, &mut frames, &view);
        }
        while let Some(datagram) = server.poll(now) {
            let message = peer
                .receive(datagram, |_| b"")
                .expect("our own datagram is valid");
            // The peer does not follow the commands that 68 scrambles with.
            if let Some(message) = message.filter(|_| offer.protocol == Protocol::V71) {
                Message::decode(message, Fields::Q3, false).expect("our own message is valid");
            }
        }
    }
}

/// Whatever a server sends, a client's connection goes on.
pub fn client_end(input: &[u8]) {
    let (offer, steps) = session(input);
    let mut client = ClientConnection::new(ClientSettings::new(b"", offer.qport.into()));
    let (challenge, protocol) = (offer.challenge, Some(offer.protocol as i32));
    for reply in [
        Reply::Challenge {
            challenge,
            nonce: Some(0),
            protocol,
        },
        Reply::Connected {
            challenge: Some(challenge),
        },
    ] {
        client.receive(&reply.encode()).expect("it is valid");
    }
    let mut peer = Channel::new(Side::Server, offer);
    for (now, (kind, bytes)) in (0..).step_by(50).zip(steps) {
        let mut sent = Vec::new();
        match kind % 4 {
            0 => sent.push(bytes.to_vec()),
            1 => sent = datagrams(&mut peer, bytes),
            2 => drop(client.download("a.pk3")),
            _ => drop(client.send_command(bytes)),
        }
        for datagram in sent {
            client.receive(&datagram).ok();
        }
        client.send_usercmd(Usercmd::default());
        let mut count = 0;
        while let Some(datagram) = client.poll(now) {
            count += 1;
            assert!(datagram.len() < 1400 && count < 14);
        }
        assert!(count > 0, "it has fallen silent");
    }
}
