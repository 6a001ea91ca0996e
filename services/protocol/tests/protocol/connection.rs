//! Our server and our client, against each other.

use crate::game::{self, FRAME};
use crate::link::{Link, Session, system_info, usercmd};
use qvm_protocol::*;

/// Clients of both protocols, on perfect networks and on bad ones.
fn mixed() -> Session {
    let protocols = [Protocol::V68, Protocol::V71];
    Session::new((0..8).map(|n| Link::new(protocols[n as usize % 2], n, n as u32 / 2 * 8)))
}

fn alone() -> Session {
    Session::new([Link::new(Protocol::V68, 1, 0)])
}

fn is_playing(link: &Link) -> bool {
    link.server.state() == ClientState::Active && link.snapshots().next().is_some()
}

fn thinks(link: &Link) -> Vec<Usercmd> {
    let think = |event: &ServerEvent| match event {
        ServerEvent::Think(usercmd) => Some(*usercmd),
        _ => None,
    };
    link.server_events.iter().filter_map(think).collect()
}

fn forget(session: &mut Session) {
    for link in &mut session.links {
        link.client_events.clear();
        link.server_events.clear();
    }
}

#[track_caller]
fn assert_sees_the_game(session: &Session, at_least: usize) {
    for (viewer, link) in (0..).zip(&session.links) {
        assert!(link.snapshots().count() >= at_least);
        for seen in link.snapshots() {
            let truth = game::snapshot(viewer, (seen.server_time / FRAME) as u32);
            assert_eq!(
                *seen,
                Snapshot {
                    flags: seen.flags,
                    ..truth
                }
            );
        }
    }
}

#[test]
fn snapshots_and_usercmds_arrive_as_sent() {
    let mut session = mixed();
    session.run_until(is_playing);
    session.run(20_000);
    assert_sees_the_game(&session, 200);
    for link in &session.links {
        let thinks = thinks(link);
        assert!(thinks.len() > 1000);
        assert!(thinks.is_sorted_by(|a, b| a.server_time < b.server_time));
        assert!(
            thinks
                .iter()
                .all(|think| *think == usercmd(think.server_time))
        );
        assert_eq!(link.gamestates(), 1);
    }
    assert_eq!(session.links[0].server.ping(), 40);
}

#[test]
fn commands_arrive_once_and_in_order() {
    let mut session = mixed();
    session.run_until(is_playing);
    forget(&mut session);
    let command = |n: usize| [format!("c{n} ").as_bytes(), &game::text(n * 37 % 600)].concat();
    let lengths = [0, 999, 1000, 1998, 1999, 8191];
    for link in &mut session.links {
        for n in 0..200 {
            link.server.send_command(command(n)).unwrap();
            link.client.send_command(&command(n)).unwrap();
        }
        for length in lengths {
            link.server
                .send_config_string(30, &game::text(length))
                .unwrap();
        }
        link.server.send_command(&b"100% \xe9"[..]).unwrap();
        link.client.send_command(b"100% \xe9").unwrap();
    }
    let last = || Update::Command(b"100. .".into());
    session.run_until(|link| link.updates().any(|update| *update == last()));
    session.run_until(|link| {
        link.server_events
            .contains(&ServerEvent::Command("100. .".into()))
    });
    session.run(2000);

    let strings = lengths.map(|length| Update::ConfigString {
        index: 30,
        value: game::text(length),
    });
    let down = Vec::from_iter(
        (0..200)
            .map(command)
            .map(Update::Command)
            .chain(strings)
            .chain([last()]),
    );
    let up = (0..200)
        .map(|n| String::from_utf8(command(n)).unwrap())
        .chain(["100. .".into()]);
    let up = Vec::from_iter(up.map(ServerEvent::Command));
    for link in &session.links {
        assert!(
            link.updates()
                .filter(|update| !matches!(update, Update::Snapshot(_)))
                .eq(&down)
        );
        assert!(
            link.server_events
                .iter()
                .filter(|event| matches!(event, ServerEvent::Command(_)))
                .eq(&up)
        );
    }
    assert_sees_the_game(&session, 10);
}

#[test]
fn a_vanished_client_overflows_its_commands() {
    let mut session = alone();
    session.run_until(is_playing);
    session.links[0].trouble = 100;
    let accepted = (0..1000).take_while(|_| {
        session.run(50);
        session.links[0]
            .server
            .send_command(game::text(1000))
            .is_ok()
    });
    assert!((128..200).contains(&accepted.count()));
    assert!(session.links[0].server.last_heard() < 1000);
}

#[test]
fn a_long_silence_ends_in_a_whole_snapshot() {
    let mut session = alone();
    session.run_until(is_playing);
    for silence in [1000, 1400, 1600, 5000] {
        session.links[0].trouble = 100;
        session.run(silence);
        session.links[0].trouble = 0;
        forget(&mut session);
        session.run(500);
        assert_sees_the_game(&session, 8);
    }
}

#[test]
fn a_new_map_brings_a_gamestate_and_a_restart_does_not() {
    let mut session = mixed();
    session.run_until(is_playing);
    forget(&mut session);
    session.level.server_id += 1;
    session.frames.restart();
    for link in &mut session.links {
        link.server
            .send_config_string(1, &system_info(&session.level))
            .unwrap();
    }
    session.run_until(|link| thinks(link).len() > 50);
    for link in &session.links {
        assert_eq!(link.gamestates(), 0);
        assert_ne!(
            link.snapshots().last().unwrap().flags & Snapshot::SERVER_COUNT,
            0
        );
    }
    // These fill several messages, and some will not have been acknowledged.
    for link in &mut session.links {
        (0..60).for_each(|_| link.server.send_command(game::text(1000)).unwrap());
    }
    session.run(50);

    forget(&mut session);
    session.level = Level {
        server_id: 20,
        first_server_id: 20,
        checksum_feed: 5,
        pure: false,
    };
    session.frames = Frames::new(Fields::Q3, game::entities(9));
    session
        .links
        .iter_mut()
        .for_each(|link| link.server.leave_level());
    session.run_until(|link| thinks(link).len() > 50);
    assert_sees_the_game(&session, 1);
    for link in &session.links {
        assert_eq!((link.gamestates(), link.client.server_id()), (1, 20));
        assert!(
            thinks(link)
                .iter()
                .all(|think| *think == usercmd(think.server_time))
        );
    }
}

#[test]
fn a_client_that_loads_through_a_restart_still_enters() {
    let mut session = alone();
    session.links[0].is_moving = false;
    session.run(3000);
    session.level.server_id += 1;
    let info = system_info(&session.level);
    session.links[0]
        .server
        .send_config_string(1, &info)
        .unwrap();
    session.links[0].is_moving = true;
    session.run_until(|link| !thinks(link).is_empty());
    assert_eq!(session.links[0].gamestates(), 1);
}

#[test]
fn a_pure_level_waits_for_the_check() {
    let mut session = alone();
    session.level.pure = true;
    session.run(3000);
    assert_eq!(session.links[0].server.state(), ClientState::Primed);
    session.links[0].server.set_purity(Purity::Verified);
    session.run_until(is_playing);
    session.links[0].server.set_purity(Purity::Failed);
    session.run_until(|link| {
        link.server_events
            .contains(&ServerEvent::Drop(DropReason::Impure))
    });
}

#[test]
fn the_rate_and_the_interval_are_kept() {
    let mut session = Session::new((0..2).map(|seed| Link::new(Protocol::V71, seed, 0)));
    session.run_until(is_playing);
    session.links[0].server.pace = Pace::from_userinfo(b"\\rate\\1\\snaps\\999");
    session.links[1].server.pace = Pace::from_userinfo(b"\\rate\\25000\\snaps\\5");
    session.run(1000);
    forget(&mut session);
    let before = session.links[0].bytes_down();
    session.run(20_000);
    let [slow, seldom] = &session.links[..] else {
        unreachable!()
    };
    let with_headers = slow.bytes_down() - before + 28 * slow.snapshots().count();
    assert!((19_000..20_500).contains(&with_headers), "{with_headers}");
    assert!(
        slow.snapshots()
            .any(|seen| seen.flags == Snapshot::RATE_DELAYED)
    );
    assert_eq!(seldom.snapshots().count(), 100);
    assert_sees_the_game(&session, 50);
}

fn download(session: &mut Session, size: usize) {
    session
        .links
        .iter_mut()
        .for_each(|link| link.is_moving = false);
    session.run_until(|link| link.gamestates() == 1);
    let file = Vec::from_iter((0..size).map(|place| (place * place / 7) as u8));
    session.file = Some(file.clone());
    session
        .links
        .iter_mut()
        .for_each(|link| link.client.download("mod/a.pk3").unwrap());
    session.run_until(|link| {
        link.server_events
            .contains(&ServerEvent::Download("mod/a.pk3".into()))
    });
    // The map changes meanwhile.
    session.level = Level {
        server_id: 20,
        first_server_id: 20,
        ..session.level
    };
    session
        .links
        .iter_mut()
        .for_each(|link| link.server.leave_level());
    session.run_until(|link| link.client_events.last() == Some(&ClientEvent::Downloaded(vec![])));
    for link in &mut session.links {
        let mut received = Vec::new();
        for event in link.client_events.drain(..) {
            if let ClientEvent::Downloaded(bytes) = event {
                received.extend(bytes);
            }
        }
        assert!(received == file);
        link.client.send_command(b"donedl").unwrap();
        link.is_moving = true;
    }
    session.run_until(is_playing);
    let end = ServerEvent::DownloadAcknowledged { is_last: true };
    assert!(
        session
            .links
            .iter()
            .all(|link| link.server_events.contains(&end))
    );
}

#[test]
fn files_of_any_size_download() {
    for size in [0, 1, 1024, 1025, 100_000] {
        download(&mut mixed(), size);
    }
}

#[test]
fn the_numbers_of_blocks_wrap() {
    download(&mut alone(), 65_540 * 1024);
}

#[test]
fn a_refusal_and_a_disconnection_get_through() {
    let mut session = mixed();
    session
        .links
        .iter_mut()
        .for_each(|link| link.is_moving = false);
    session.run_until(|link| link.gamestates() == 1);
    session
        .links
        .iter_mut()
        .for_each(|link| link.client.download("../secret").unwrap());
    session.run_until(|link| {
        link.client_events
            .contains(&ClientEvent::DownloadRefused("No.".into()))
    });
    session
        .links
        .iter_mut()
        .for_each(|link| link.server.disconnect(b"a \"bad\" name"));
    session.run(2000);
    let dropped = ClientEvent::Disconnected("a bad name".into());
    assert!(
        session
            .links
            .iter()
            .all(|link| link.client_events.contains(&dropped))
    );
}

#[test]
fn a_gamestate_that_cannot_fit_is_an_error() {
    let (mut link, level) = (Link::new(Protocol::V71, 0, 0), Level::default());
    let frames = Frames::new(Fields::Q3, []);
    for (length, cause) in [
        (9000, "in a config string"),
        (8000, "of config strings"),
        (7900, "in a gamestate"),
    ] {
        let strings = [1, 2].map(|index| (index, vec![b'K'; length]));
        let error = link
            .server
            .send_gamestate(&level, &frames, 0, strings)
            .unwrap_err();
        assert!(error.to_string().ends_with(cause), "{error}");
    }
}

#[test]
fn messages_of_every_size_near_a_fragment_arrive() {
    for protocol in [Protocol::V68, Protocol::V71] {
        let offer = Offer {
            protocol,
            challenge: -5,
            qport: 9,
        };
        let (mut sender, mut receiver) = (
            Channel::new(Side::Server, offer),
            Channel::new(Side::Client, offer),
        );
        for (size, datagrams) in [
            (0, 1),
            (1299, 1),
            (1300, 2),
            (1301, 2),
            (2600, 3),
            (16_380, 13),
        ] {
            sender.send(b"text", |bytes| *bytes = game::text(size));
            let mut received = Vec::new();
            while let Some(datagram) = sender.next_datagram() {
                received.push(
                    receiver
                        .receive(datagram, |_| b"text")
                        .unwrap()
                        .map(Vec::from),
                );
                assert!(matches!(
                    receiver.receive(datagram, |_| b""),
                    Err(Error::OutOfOrder)
                ));
            }
            assert_eq!(
                (received.len(), received.pop().unwrap()),
                (datagrams, Some(game::text(size)))
            );
        }
    }
}
