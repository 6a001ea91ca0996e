//! A game that its embedder drives.

use crate::rig::{BACKENDS, Log, data, from_environment, options};
use qvm_runtime::{Backend, Config, Instance};
use qvm_server::{ClientState, Engine, Error, Game, GameFile, Options, SavedGame, Server};
use qvm_syscalls::abi::{CS_SERVERINFO, CS_WARMUP, ClientNumber, Usercmd};
use qvm_syscalls::bindings::{ClientKind, ServerCommand};

const FRAME: u16 = 50;

/// A game that prints each call about a client, and does what its console commands say.
fn probe() -> (Game, Log) {
    let (file, log) = (GameFile::open(data("console/probe.qvm")), Log::default());
    let game = Game::new(
        &file.unwrap(),
        &Options::default(),
        Config::new(),
        log.sink(),
    );
    let mut game = game.unwrap();
    game.start(1).unwrap();
    log.take();
    (game, log)
}

fn real(options: &Options, config: Config) -> Game {
    let file = GameFile::open(from_environment("QVM_QAGAME")).unwrap();
    let mut game = Game::new(&file, options, config, |_| Ok(())).unwrap();
    game.start(1).unwrap();
    game
}

fn texts(game: &mut Game, client: ClientNumber) -> Vec<String> {
    let commands = std::iter::from_fn(|| game.next_command(client));
    let text = |command| match command {
        ServerCommand::Text(text) => String::from_utf8_lossy(&text).into(),
        ServerCommand::ConfigString { index, .. } => format!("cs {index}"),
    };
    commands.map(text).collect()
}

/// Every player runs in a circle and shoots.
fn play(game: &mut Game, frames: usize) {
    for _ in 0..frames {
        let server_time = game.time() + i32::from(FRAME);
        for slot in 0..4 {
            let usercmd = Usercmd {
                server_time,
                angles: [0, server_time * (3 + slot), 0],
                buttons: 1,
                weapon: 2,
                forwardmove: 127,
                ..Usercmd::default()
            };
            game.give_usercmd(ClientNumber(slot), usercmd).unwrap();
        }
        game.advance(FRAME).unwrap();
    }
}

#[test]
fn hosts_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>(_: &T) {}
    let (mut game, _) = probe();
    shared::<SavedGame>(&game.save());
    shared::<Instance<Engine>>(game.instance());
    let time = std::thread::scope(|scope| scope.spawn(|| game.time()).join().unwrap());
    assert_eq!(time, 400);
}

#[test]
fn a_game_runs_only_between_its_start_and_its_end() {
    let file = GameFile::open(data("console/probe.qvm")).unwrap();
    let mut game = Game::new(&file, &Options::default(), Config::new(), |_| Ok(())).unwrap();
    assert!(matches!(game.connect(""), Err(Error::NotRunning)));
    game.start(1).unwrap();
    assert!(matches!(game.start(1), Err(Error::BadOption(_))));
    game.shut_down().unwrap();
    assert!(matches!(game.advance(FRAME), Err(Error::NotRunning)));
}

#[test]
fn players_take_the_free_slots() {
    let (mut game, log) = probe();
    let clients = Vec::from_iter((0..8).map(|_| game.connect(r"\name\Ann").unwrap()));
    assert!(log.take().starts_with("P: client 2 0 \nP: client 3 0 \n"));
    assert!(matches!(game.connect(""), Err(Error::Full(8))));
    game.drop_client(clients[3], "left").unwrap();
    assert_eq!(texts(&mut game, clients[0]), ["print \"Ann^7 left\n\""]);
    assert_eq!(game.player(clients[3]), None);
    assert_eq!(game.connect("").unwrap(), clients[3]);
}

#[test]
fn only_a_later_usercmd_is_acted_on() {
    let (mut game, _) = probe();
    let ann = game.connect("").unwrap();
    let at = |server_time| Usercmd {
        server_time,
        ..Usercmd::default()
    };
    let acted = [410, 410, 405, 420].map(|time| game.give_usercmd(ann, at(time)).unwrap());
    assert_eq!(acted, [true, false, false, true]);
    assert!(!game.give_usercmd(ClientNumber(-1), at(500)).unwrap());
}

#[test]
fn a_players_command_cannot_smuggle_in_another() {
    let (mut game, log) = probe();
    let ann = game.connect("").unwrap();
    log.take();
    game.give_command(ann, "callvote map \"a;quit\nb\" 100%s")
        .unwrap();
    assert!(
        log.take()
            .contains("said callvote | map | a quit b | 100.s |")
    );

    game.give_command(ann, r#"userinfo "\name\Bob\ip\10.0.0.1""#)
        .unwrap();
    let slot = game.engine().slots().get(ann).unwrap();
    assert_eq!(slot.userinfo(), r"\name\Bob\ip\localhost");
    game.give_command(ann, "disconnect").unwrap();
    assert_eq!(game.state_of(ann), ClientState::Dropped);
}

#[test]
fn a_player_is_kicked_by_name_or_number() {
    for who in ["ann", "^1A^2nn", "0", "all"] {
        let (mut game, _) = probe();
        let ann = game.connect(r"\name\^1A^2nn").unwrap();
        game.execute("kick bob; kick allbots").unwrap();
        assert_eq!(game.state_of(ann), ClientState::Active);
        game.execute(format!("kick {who}")).unwrap();
        assert_eq!(game.state_of(ann), ClientState::Dropped, "{who}");
    }
}

#[test]
fn only_a_command_that_was_given_fails_the_call() {
    let (mut game, log) = probe();
    for (command, reason) in [
        ("exec nosuch", "couldn't exec nosuch.cfg"),
        ("map nosuch", "Can't find map maps/nosuch.bsp"),
        ("toggle", "usage: toggle"),
    ] {
        let error = game.execute(format!("echo a; {command}; echo b"));
        assert!(matches!(error, Err(Error::Command(given)) if given.starts_with(reason)));
        assert!(log.take().starts_with(&format!("a\n{reason}")));
    }
    game.execute("set later \"exec nosuch\"; vstr later")
        .unwrap();
    assert_eq!(log.take(), "couldn't exec nosuch.cfg\n");
}

#[test]
fn a_restart_counts_down_unless_it_is_told_not_to() {
    let (mut game, log) = probe();
    game.execute("map_restart").unwrap();
    assert_eq!(
        game.engine().slots().config_strings().get(CS_WARMUP),
        "5400"
    );
    (0..100).for_each(|_| game.advance(FRAME).unwrap());
    assert_eq!(log.take(), "");
    game.advance(FRAME).unwrap();
    assert_eq!(log.take(), "P: init 1 \n");
}

#[test]
fn a_server_changes_its_map_on_command() {
    let (file, log) = (GameFile::open(data("console/probe.qvm")), Log::default());
    let server = Server::new(
        &file.unwrap(),
        &Options::default(),
        Config::new(),
        log.sink(),
    );
    server.unwrap().execute("map arena").unwrap();
    assert_eq!(log.take(), "P: init 0 \n");
}

#[test]
fn an_update_has_a_gamestate_for_each_map_and_then_its_changes() {
    let (mut game, _) = probe();
    let ann = game.connect("").unwrap();
    assert!(game.take_update(ann).unwrap().gamestate.is_some());
    game.execute("cs 700 3; cs 700 3; tell 0 hi; sv_hostname other")
        .unwrap();
    let expected = [
        "cs 700",
        "chat \"console_tell: hi\"",
        &format!("cs {CS_SERVERINFO}"),
    ];
    assert_eq!(texts(&mut game, ann), expected);

    game.restart().unwrap();
    assert_eq!(texts(&mut game, ann), ["cs 1", "map_restart\n"]);
    assert!(game.take_update(ann).unwrap().gamestate.is_none());
    game.change_level("arena").unwrap();
    let gamestate = game.take_update(ann).unwrap().gamestate.unwrap();
    assert_eq!(gamestate.config_strings.get(700), "");

    game.execute("sc 0 5 2000").unwrap();
    assert!(game.take_update(ann).unwrap().gamestate.is_some());
}

#[test]
fn a_remote_player_enters_each_map_when_it_has_loaded() {
    let (mut game, _) = probe();
    let ann = ClientNumber(2);
    game.admit(ann, ClientKind::Remote, b"").unwrap();
    game.take_gamestate(ann).unwrap();
    game.enter(ann, Usercmd::default()).unwrap();
    game.restart().unwrap();
    assert_eq!(game.state_of(ann), ClientState::Active);
    game.change_level("arena").unwrap();
    assert_eq!(game.state_of(ann), ClientState::Connected);
    assert!(matches!(
        game.change_level("nosuch"),
        Err(Error::NoMap { .. })
    ));
    game.advance(FRAME).unwrap();
}

#[test]
fn a_rollback_puts_every_service_back() {
    let (mut game, log) = probe();
    let ann = game.connect("").unwrap();
    game.execute("set a 1; cs 700 3; say hi; wait 2; p queued")
        .unwrap();
    let saved = game.save();
    let observe = |game: &mut Game| {
        log.take();
        (0..3).for_each(|_| game.advance(FRAME).unwrap());
        game.execute("cv a; gcs 700; time; frames; ui 0").unwrap();
        (log.take(), texts(game, ann), game.instance().memory_hash())
    };
    let first = observe(&mut game);
    assert!(first.0.contains("queued") && !first.1.is_empty());
    game.execute("set a 2; kick 0; map arena").unwrap();
    game.restore(&saved).unwrap();
    assert_eq!(observe(&mut game), first);
}

#[test]
fn a_level_starts_again_before_its_clock_overflows() {
    let (mut game, log) = probe();
    while log.take().is_empty() {
        game.advance(u16::MAX).unwrap();
    }
    assert!((0..100_000).contains(&game.time()));
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn the_real_game_replays_alike_after_each_rollback() {
    for (backend, marks) in BACKENDS.into_iter().zip([true, false]) {
        let mut game = real(
            &Options::default(),
            Config::new().backend(backend).rollback(marks),
        );
        for _ in 0..4 {
            game.connect("").unwrap();
        }
        for round in 0..20 {
            let saved = game.save();
            let ending = |game: &mut Game| {
                play(game, 10);
                if round % 7 == 6 {
                    game.restart().unwrap();
                }
                (
                    game.instance().memory_hash(),
                    game.snapshot(ClientNumber(0)),
                )
            };
            let first = ending(&mut game);
            play(&mut game, 5);
            game.restore(&saved).unwrap();
            assert!(ending(&mut game) == first, "round {round} on {backend}");
        }
    }
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn the_real_game_kicks_by_vote_and_does_not_hide_a_typo() {
    let mut game = real(&Options::default(), Config::new().backend(Backend::Interp));
    let [ann, bob, cy] =
        ["Ann", "Bob", "Cy"].map(|name| game.connect(format!(r"\name\{name}")).unwrap());
    game.give_command(ann, "callvote kick Cy").unwrap();
    game.give_command(bob, "vote yes").unwrap();
    play(&mut game, 80);
    assert_eq!(game.state_of(cy), ClientState::Dropped);
    assert!(matches!(game.execute("map_restrt"), Err(Error::Command(_))));
    game.execute("entitylist").unwrap();
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn a_reset_instance_spawns_the_whole_level_again() {
    let mut game = real(&Options::default(), Config::new().backend(Backend::Interp));
    let count = game.entities().count();
    game.instance_mut().reset();
    assert_eq!(game.entities().count(), 0);
    game.instance_mut().call(0, &[0, 1, 1]).unwrap();
    play(&mut game, 10);
    assert!(count > 10 && game.entities().count() == count);
}

#[test]
#[ignore = "needs the real qagame.qvm in QVM_QAGAME, and OpenArena's paks in QVM_BASEPATH"]
fn the_real_game_goes_from_map_to_map_with_its_players() {
    let options = options(|o| {
        o.basepath = Some(from_environment("QVM_BASEPATH"));
        o.game = Some("baseoa".into());
    });
    let mut game = real(&options, Config::new());
    let ann = game.connect("").unwrap();
    game.execute("map OA_DM1").unwrap();
    let start = game.player(ann).unwrap().origin;
    play(&mut game, 20);
    assert_eq!(game.map_name(), "oa_dm1");
    assert_ne!(game.player(ann).unwrap().origin, start);
    let seen = game.snapshot(ann).unwrap().sent_entities().len();
    assert!((1..game.entities().count()).contains(&seen));
}
