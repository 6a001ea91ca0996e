use qvm_usercmd::{
    BitReader, Client, ClientState, Dialect, Error, Event, Header, Key, Level, Packet, Purity,
};

use crate::table::{DIALECTS, Row, command, rows};

/// In the order of their recorded numbers, from 1.
const STATES: [ClientState; 4] = [
    ClientState::Dropped,
    ClientState::Connected,
    ClientState::Primed,
    ClientState::Active,
];

/// These end inside a usercmd. ioquake3 makes the rest up from zeros; here they are errors.
const CUT_INSIDE_A_COMMAND: [&str; 5] = [
    "truncated/2",
    "truncated/4",
    "truncated/8",
    "truncated/16",
    "truncated/24",
];

fn packets() -> Vec<Row> {
    rows(include_str!("../data/packets.tsv"), 208)
}

/// The header and the first opcode.
fn opening(row: &Row) -> (Header, u32) {
    let bytes = row.bytes("bytes");
    let mut reader = BitReader::new(&bytes);
    let [server_id, message_acknowledge, reliable_acknowledge, opcode] =
        [32, 32, 32, 8].map(|width| reader.read(width).unwrap() as i32);
    (
        Header {
            server_id,
            message_acknowledge,
            reliable_acknowledge,
        },
        opcode as u32,
    )
}

fn client_before(row: &Row, dialect: Dialect) -> Client {
    let mut client = Client::new(dialect);
    client.state = STATES[row.number("state") as usize - 1];
    client.purity = match (row.number("authentic"), row.number("got_cp")) {
        (1, _) => Purity::Verified,
        (_, 1) => Purity::Failed,
        _ => Purity::Unreported,
    };
    client.last_command = command(row.text("last_cmd"));
    client.delta_message = Some(77);
    client.gamestate_message = row.number("gamestate_num");
    let (acknowledged, text) = (
        opening(row).0.reliable_acknowledge,
        row.bytes("acked_command"),
    );
    for number in 1..=row.number("reliable_seq") {
        let in_slot = (number - acknowledged) % 128 == 0;
        client.record_server_command(if in_slot { &text } else { b"another command" });
    }
    client
}

fn play(row: &Row, dialect: Dialect) -> Result<String, Error> {
    let level = Level {
        server_id: row.number("server_id"),
        first_server_id: row.number("restarted_id"),
        checksum_feed: row.word("feed") as i32,
        pure: row.number("sv_pure") != 0,
    };
    let mut client = client_before(row, dialect);
    let last = |client: &Client| hex::encode(client.last_command.to_bytes());
    let (mut events, mut thinks) = (Vec::new(), 0);
    let mut delivery = client.receive(&level, &row.bytes("bytes"))?;
    while let Some(event) = delivery.step(&mut client) {
        match event {
            Event::Begin => events.push(format!("begin:{}", last(&client))),
            Event::Think => {
                events.push(format!("think:{}", last(&client)));
                thinks += 1;
                if thinks == row.number("kick_at") {
                    client.state = ClientState::Dropped;
                    events.push("disconnect".into());
                }
            }
            Event::Drop(_) => events.push("disconnect".into()),
            Event::ResendGamestate => events.push("gamestate".into()),
            Event::Ignored(_) => {}
            other => panic!("unexpected {other:?}"),
        }
    }
    let events = if events.is_empty() {
        "-".into()
    } else {
        events.join(",")
    };
    let state = STATES
        .iter()
        .position(|&state| state == client.state)
        .unwrap()
        + 1;
    let delta = client.delta_message.unwrap_or(-1);
    Ok(format!("{events};{state};{delta};{}", last(&client)))
}

#[test]
fn the_server_does_what_the_engines_do() {
    for row in packets() {
        for dialect in DIALECTS {
            let expected = match row.result("result", dialect) {
                _ if CUT_INSIDE_A_COMMAND.contains(&row.text("name")) => {
                    Err(Error::Truncated(row.bytes("bytes").len()))
                }
                // The engine's result is undefined, so there is nothing to compare with.
                "*" => continue,
                recorded => Ok(recorded.to_owned()),
            };
            assert_eq!(
                play(&row, dialect),
                expected,
                "{dialect:?} {}",
                row.text("name")
            );
        }
    }
}

#[test]
fn the_writer_gives_the_recorded_bytes() {
    let forged = ["long-time/", "count/", "opcode/"];
    for row in packets() {
        let name = row.text("name");
        let (header, opcode) = opening(&row);
        let (feed, text) = (row.word("feed") as i32, row.bytes("acked_command"));
        let key = Key::derive(Dialect::Urt, feed, header.message_acknowledge, &text);
        assert_eq!(key, Key(row.word("writer_key")), "{name}");
        if forged.iter().any(|prefix| name.starts_with(prefix)) {
            continue;
        }
        let commands: Vec<_> = row.text("written").split(',').map(command).collect();
        let packet = Packet {
            header,
            accepts_delta: opcode == 2,
            commands: &commands,
            ..Packet::default()
        };
        let mut bytes = packet.encode(key).unwrap();
        if let Some(cut) = name.strip_prefix("truncated/") {
            bytes.truncate(bytes.len() - cut.parse::<usize>().unwrap());
        }
        assert_eq!(bytes, row.bytes("bytes"), "{name}");
    }
}
