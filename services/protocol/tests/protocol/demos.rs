//! Demos that we write and read.

use crate::game;
use qvm_protocol::*;

fn gamestate() -> Update {
    Update::Gamestate(Gamestate {
        client: 3,
        checksum_feed: -9,
        config_strings: vec![(0, game::text(10)), (1023, game::text(8191))],
        baselines: game::baselines(),
    })
}

fn snapshot(frame: u32) -> Update {
    Update::Snapshot(game::snapshot(0, frame).into())
}

pub fn write(updates: &[Update]) -> Vec<u8> {
    let mut demo = DemoWriter::new(Vec::new(), Fields::Q3);
    updates
        .iter()
        .for_each(|update| demo.update(update).unwrap());
    demo.finish().unwrap()
}

pub fn read(bytes: &[u8]) -> Result<Vec<Update>, Error> {
    DemoReader::new(bytes, Fields::Q3).collect()
}

#[test]
fn a_demo_of_two_levels_reads_back() {
    let mut updates = vec![gamestate(), Update::Command(b"print \"hi\"".into())];
    updates.extend((1..200).map(snapshot));
    updates.push(Update::ConfigString {
        index: 7,
        value: game::text(4000),
    });
    updates.extend([snapshot(200), gamestate(), snapshot(1), snapshot(2)]);
    assert!(read(&write(&updates)).unwrap() == updates);
}

#[test]
fn a_demo_that_is_cut_short_gives_its_whole_messages() {
    let updates = [gamestate(), snapshot(1), snapshot(2)];
    let bytes = write(&updates);
    for (lost, whole) in [(0, 3), (1, 3), (8, 3), (9, 2), (bytes.len(), 0)] {
        let mut demo = DemoReader::new(&bytes[..bytes.len() - lost], Fields::Q3);
        assert!(
            demo.by_ref()
                .map(Result::unwrap)
                .eq(updates[..whole].iter().cloned())
        );
        assert_eq!(demo.is_cut_short(), lost > 0);
    }
    let error = read(b"PK\x03\x04 and so on").unwrap_err();
    assert!(error.to_string().contains("bytes in a demo's message"));
}

#[test]
fn words_arrive_cut_to_their_fields() {
    let mut sent = game::snapshot(0, 1);
    let (entity, player) = (&mut sent.entities[0], &mut sent.player);
    (entity[1], entity[46], entity[6]) = (0x10e, 0x100, (-0.0f32).to_bits());
    (player[41], player[14], player[113], player[5]) = (0x80, u32::MAX, 50, 0x7fc0_0001);
    let updates = read(&write(&[gamestate(), Update::Snapshot(sent.into())])).unwrap();
    let Update::Snapshot(seen) = &updates[1] else {
        panic!()
    };
    assert_eq!([1, 46, 6].map(|word| seen.entities[0][word]), [0x0e, 0, 0]);
    assert_eq!(
        [41, 14, 113, 5].map(|word| seen.player[word]),
        [0xffff_ff80, 0xffff, 0, 0x7fc0_0001]
    );
}

#[test]
fn entities_that_do_not_fit_come_in_later_snapshots() {
    let crowd = |salt: u32| {
        let entity = |number| {
            let mut state = [0; ENTITY_WORDS];
            state[0] = number;
            state[23..35].fill(0x4b8d_9ea1 + salt);
            state
        };
        Snapshot {
            entities: (0..1023).map(entity).collect(),
            ..game::snapshot(0, 1)
        }
    };
    let sent = [0, 0, 0, 0, 0, 0, 0, 0, 1].map(|salt| Update::Snapshot(crowd(salt).into()));
    let seen = read(&write(&[&[gamestate()][..], &sent].concat())).unwrap();
    assert!(seen[8] == sent[7]);
    for (place, salt) in [(1, 0), (9, 1)] {
        let Update::Snapshot(partial) = &seen[place] else {
            panic!()
        };
        assert!((100..1023).contains(&partial.entities.len()));
        assert!(crowd(salt).entities.starts_with(&partial.entities));
    }
}

#[test]
fn the_most_commands_still_leave_room_for_a_snapshot() {
    let longest_codes = Update::Command(vec![b'K'; 142]);
    let mut crowd = game::snapshot(0, 1);
    crowd.entities = (0..1023).map(|number| [number; ENTITY_WORDS]).collect();
    let mut updates = vec![gamestate()];
    updates.extend(vec![Update::Snapshot(crowd.clone().into()); 20]);
    updates.extend(vec![longest_codes.clone(); 63]);
    crowd.player.fill(0x4b4b_4b4b);
    crowd
        .entities
        .iter_mut()
        .for_each(|state| state[1..].fill(0x4b4b_4b4b));
    updates.push(Update::Snapshot(crowd.into()));
    let seen = read(&write(&updates)).unwrap();
    assert_eq!(seen.len(), updates.len());
    assert!(seen[seen.len() - 2] == longest_codes);
}
