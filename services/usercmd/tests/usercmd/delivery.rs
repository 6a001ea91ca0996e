use std::iter;

use proptest::collection::vec;
use proptest::prelude::*;
use qvm_usercmd::{
    Client, ClientState, Dialect, DropReason, Error, Event, Header, IgnoreReason, Key, Level,
    MAX_PACKET_BYTES, Packet, Purity, ReliableCommand, Usercmd,
};

use crate::table::DIALECTS;

const LEVEL: Level = Level {
    server_id: 0,
    first_server_id: 0,
    checksum_feed: 0,
    pure: false,
};
const PURE: Level = Level {
    pure: true,
    ..LEVEL
};

fn client(dialect: Dialect, state: ClientState) -> Client {
    let mut client = Client::new(dialect);
    client.state = state;
    client
}

fn at(server_time: i32) -> Usercmd {
    Usercmd {
        server_time,
        angles: [1, server_time & 0xffff, 3],
        forward: 127,
        ..Usercmd::default()
    }
}

fn with_texts(texts: &[(i32, &str)], commands: &[Usercmd]) -> Result<Vec<u8>, Error> {
    let texts: Vec<_> = texts
        .iter()
        .map(|&(sequence, text)| ReliableCommand {
            sequence,
            text: text.into(),
        })
        .collect();
    Packet {
        header: Header::default(),
        reliable_commands: &texts,
        accepts_delta: true,
        commands,
    }
    .encode(Key(0))
}

fn deliver(client: &mut Client, level: &Level, packet: &[u8]) -> Result<Vec<Event>, Error> {
    let mut delivery = client.receive(level, packet)?;
    Ok(iter::from_fn(|| delivery.step(client)).collect())
}

#[test]
fn a_packet_cut_before_its_end_marker_is_an_error() {
    let packet = with_texts(&[(1, "say hi")], &[at(1000), at(1008)]).unwrap();
    for dialect in DIALECTS {
        // The end marker touches at most the last two bytes.
        for length in 0..packet.len() - 2 {
            let result = deliver(
                &mut client(dialect, ClientState::Active),
                &LEVEL,
                &packet[..length],
            );
            assert_eq!(result, Err(Error::Truncated(length)));
        }
    }
}

#[test]
fn limits_are_errors() {
    let mut client = client(Dialect::Q3, ClientState::Active);
    let mut packet = client.compose(&LEVEL, &[at(1000)]).unwrap();
    packet.resize(MAX_PACKET_BYTES + 1, 0);
    assert_eq!(
        deliver(&mut client, &LEVEL, &packet),
        Err(Error::Oversized(16385))
    );
    packet.pop();
    assert_eq!(
        deliver(&mut client, &LEVEL, &packet),
        Ok(vec![Event::Think])
    );

    let longest = "x".repeat(1023);
    let packet = with_texts(&[(1, &longest)], &[]).unwrap();
    assert_eq!(
        deliver(&mut client, &LEVEL, &packet),
        Ok(vec![Event::Command(longest.clone())])
    );
    assert!(matches!(
        with_texts(&[(1, longest.as_str()); 32], &[]),
        Err(Error::Oversized(_))
    ));
    assert_eq!(
        with_texts(&[(1, &(longest + "x"))], &[]),
        Err(Error::TextTooLong)
    );
    assert_eq!(with_texts(&[(1, "a\0b")], &[]), Err(Error::NulInText));
    assert_eq!(
        with_texts(&[], &[at(1); 33]),
        Err(Error::TooManyCommands(33))
    );
}

#[test]
fn reliable_commands_arrive_once_and_in_order() {
    let mut client = client(Dialect::Q3, ClientState::Active);
    let mut send = |texts| deliver(&mut client, &LEVEL, &with_texts(texts, &[]).unwrap()).unwrap();
    assert_eq!(send(&[(1, "say 5%")]), [Event::Command("say 5.".into())]);
    assert_eq!(
        send(&[(1, "say 5%"), (2, "kill")]),
        [Event::Command("kill".into())]
    );
    assert_eq!(
        send(&[(4, "late")]),
        [Event::Drop(DropReason::LostReliableCommands)]
    );
    assert_eq!(
        send(&[(3, "gone")]),
        [Event::Ignored(IgnoreReason::NotPlaying)]
    );
}

#[test]
fn a_pure_reply_admits_the_moves_of_its_own_packet() {
    let mut client = client(Dialect::Urt, ClientState::Primed);
    let packet = with_texts(&[(1, "cp 0")], &[at(1000)]).unwrap();
    let mut delivery = client.receive(&PURE, &packet).unwrap();
    assert_eq!(
        delivery.step(&mut client),
        Some(Event::Command("cp 0".into()))
    );
    client.purity = Purity::Verified;
    assert_eq!(delivery.step(&mut client), Some(Event::Begin));
    assert_eq!(delivery.step(&mut client), None);
}

#[test]
fn a_client_dropped_during_begin_is_not_dropped_again() {
    let mut client = client(Dialect::Q3, ClientState::Primed);
    client.purity = Purity::Failed;
    let packet = client.compose(&PURE, &[at(1000), at(1008)]).unwrap();
    let mut delivery = client.receive(&PURE, &packet).unwrap();
    assert_eq!(delivery.step(&mut client), Some(Event::Begin));
    client.state = ClientState::Dropped;
    assert_eq!(delivery.step(&mut client), None);
}

#[test]
fn a_command_stored_during_think_moves_the_time_filter() {
    let mut client = client(Dialect::Q3, ClientState::Active);
    let packet = client
        .compose(&LEVEL, &[at(1000), at(1008), at(1016)])
        .unwrap();
    let mut delivery = client.receive(&LEVEL, &packet).unwrap();
    assert_eq!(delivery.step(&mut client), Some(Event::Think));
    assert!(client.store_command(at(1010)));
    assert_eq!(delivery.step(&mut client), Some(Event::Think));
    assert_eq!(client.last_command, at(1016));
    assert!(
        client.store_command(at(5)),
        "a bot's commands have no time filter"
    );
    assert_eq!(client.last_command, at(5));
}

proptest! {
    #[test]
    fn composed_packets_arrive(checksum_feed: i32, sent in vec(any::<Vec<u8>>(), 0..200), step in 1..600) {
        for dialect in DIALECTS {
            let level = Level { checksum_feed, ..LEVEL };
            let mut client = client(dialect, ClientState::Active);
            for text in &sent {
                client.record_server_command(text);
            }
            let commands: Vec<_> = (1..=32).map(|frame| at(frame * step)).collect();
            let packet = client.compose(&level, &commands).unwrap();
            prop_assert_eq!(deliver(&mut client, &level, &packet), Ok(vec![Event::Think; 32]));
            client.last_command.angles = client.last_command.angles.map(|angle| angle & 0xffff);
            prop_assert_eq!(client.last_command, commands[31]);
        }
    }

    #[test]
    fn damaged_packets_never_turn_time_back(flips in vec((any::<usize>(), 0..8u8), 1..6)) {
        let mut packet = with_texts(&[(1, "a")], &[at(1000), at(1008), at(2000)]).unwrap();
        let length = packet.len();
        for (index, bit) in flips {
            packet[index % length] ^= 1u8 << bit;
        }
        for dialect in DIALECTS {
            let mut client = client(dialect, ClientState::Active);
            client.last_command = at(1004);
            let _ = deliver(&mut client, &LEVEL, &packet);
            prop_assert!(client.last_command.server_time >= 1004);
        }
    }
}
