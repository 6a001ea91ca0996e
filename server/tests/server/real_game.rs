//! ioquake3's own qagame.

use crate::rig::{BACKENDS, Log, from_environment, options};
use qvm_runtime::{Backend, Config, FrameModel};
use qvm_server::{Error, GameFile, Match, Options, Report, Script};

const MINUTE: Script = Script {
    players: 8,
    seconds: 60,
    seed: 1,
};

fn game(options: &Options, config: Config, script: Script, log: &Log) -> Match {
    let file = GameFile::open(from_environment("QVM_QAGAME")).unwrap();
    Match::new(&file, options, config, script, log.sink()).unwrap()
}

fn play(options: &Options, config: Config, script: Script) -> Result<Report, Error> {
    game(options, config, script, &Log::default()).play(|_| ())
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn the_arena_has_kills_and_one_state() {
    for &frames in FrameModel::ALL {
        let config = |backend| Config::new().backend(backend).frame_model(frames);
        let [jit, interpreter] =
            BACKENDS.map(|backend| play(&Options::default(), config(backend), MINUTE).unwrap());
        assert_eq!(jit, interpreter);
        assert_eq!(jit.thinks, 8 * 60 * 40);
        for row in &jit.scoreboard {
            assert!(
                row.kills > 0 && row.deaths > 1 && row.distance > 5000,
                "{row:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn the_seed_decides_the_match_and_the_plot_shows_it() {
    let [first, second] = [1, 2].map(|seed| {
        let script = Script {
            seconds: 15,
            seed,
            ..MINUTE
        };
        let mut game = game(&Options::default(), Config::new(), script, &Log::default());
        let report = game.play(|_| ()).unwrap();
        let crosses = game.plot().unwrap().matches("stroke-width=\"3\"").count();
        assert!(crosses > 0 && crosses as u64 <= report.kills);
        report.state
    });
    assert_ne!(first, second);
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn a_frag_limit_restarts_the_level_in_lockstep() {
    let cvars =
        [("fraglimit", "2"), ("bot_enable", "1")].map(|(name, value)| (name.into(), value.into()));
    let (options, log) = (options(|o| o.cvars = cvars.into()), Log::default());
    let config = Config::new().backend(Backend::Lockstep);
    let report = game(
        &options,
        config,
        Script {
            seconds: 30,
            ..MINUTE
        },
        &log,
    )
    .play(|_| ())
    .unwrap();
    let log = log.take();
    let (_, last_level) = log
        .rsplit_once("ShutdownGame ====\n------- Game Init")
        .expect("a restart");
    assert_eq!(last_level.matches("ClientBegin").count(), 8);
    assert_eq!(report.thinks, 8 * 30 * 40);
}

#[test]
#[ignore = "needs the real qagame.qvm, in QVM_QAGAME"]
fn a_full_server_does_not_run_out_of_entities() {
    let report = play(
        &Options::default(),
        Config::new(),
        Script {
            players: 64,
            ..MINUTE
        },
    );
    assert!(report.unwrap().kills > 100);
}

#[test]
#[ignore = "needs the real qagame.qvm in QVM_QAGAME, and OpenArena's paks in QVM_BASEPATH"]
fn every_openarena_map_plays_alike_on_both_backends() {
    let mut files = qvm_filesystem::Config::new(qvm_filesystem::Dialect::Q3);
    (files.install, files.game) = (
        Some(from_environment("QVM_BASEPATH")),
        Some("baseoa".into()),
    );
    let maps = qvm_filesystem::Filesystem::mount(files.clone())
        .unwrap()
        .list("maps", ".bsp");
    assert!(maps.names().len() >= 40, "some paks are missing");
    for map in maps.names().map(String::from_utf8_lossy) {
        let options = options(|o| {
            (o.basepath, o.game) = (files.install.clone(), files.game.clone());
            o.map = Some(map.to_string());
        });
        let [jit, interpreter] = BACKENDS.map(|backend| {
            let report = play(
                &options,
                Config::new().backend(backend),
                Script {
                    players: 4,
                    ..MINUTE
                },
            );
            report.unwrap_or_else(|error| panic!("{map} on {backend}: {error:#}"))
        });
        assert_eq!(jit, interpreter, "{map}");
        assert!(
            jit.scoreboard.iter().any(|row| row.distance > 1000),
            "{map}: {jit:?}"
        );
        println!("{map}: {} kills", jit.kills);
    }
}
