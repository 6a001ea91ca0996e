//! Small games in the other dialects.

use crate::rig::{Int, Log, RESULT, Rig, Str, assembled, calling, options};
use qvm_runtime::{Address, Backend, Config};
use qvm_server::{Description, Dialect, Match, Report, Script};

const INIT: i32 = 0;
const CONNECT: i32 = 2;
const BEGIN: i32 = 3;
const COMMAND: i32 = 6;
const THINK: i32 = 7;
const FRAME: i32 = 8;

/// `buffer` in a game's memory.
const BUFFER: Address = Address(4);

struct Played {
    game: Match,
    report: Report,
    printed: String,
}

/// Plays two players for two seconds. The game runs the code given for each command.
fn play(dialect: Description, handlers: &[(i32, String)], text: &str) -> Played {
    let case = |(command, code): &(i32, String)| {
        format!("LOCAL 56\nLOAD4\nCONST {command}\nNE not{command}\n{code}not{command}:\n")
    };
    let source = format!(
        "ENTER 48\n{}CONST 0\nLEAVE 48\n.data\n.word 0\nbuffer: .zero 1024\n\
         .lit\n.string \"\"\nend: .string \";\"\ntext: .string {text:?}\n\
         .bss\nentities: .zero 65536\nclients: .zero 65536\n.zero 65536",
        String::from_iter(handlers.iter().map(case))
    );
    let script = Script {
        players: 2,
        seconds: 2,
        seed: 1,
    };
    let (log, options) = (Log::default(), options(|o| o.dialect = dialect));
    let mut game = Match::new(
        &assembled(&source),
        &options,
        Config::new(),
        script,
        log.sink(),
    )
    .unwrap();
    let report = game.play(|_| ()).unwrap();
    Played {
        game,
        report,
        printed: log.take(),
    }
}

fn trap(dialect: Dialect, name: &str) -> u32 {
    let catalog = Description::from(dialect).catalog(qvm_syscalls::ModuleKind::Qagame);
    catalog.named(name).unwrap().number.0
}

fn locate() -> (i32, String) {
    (
        INIT,
        calling(15, &["entities", "64", "1024", "clients", "2048"]),
    )
}

/// Prints the first two words of each client command.
fn echo_commands() -> (i32, String) {
    let word = |index| calling(9, &[index, "buffer", "64"]) + &calling(0, &["buffer"]);
    (COMMAND, word("0") + &word("1") + &calling(0, &["end"]))
}

fn store(place: &str, value: i32) -> String {
    format!("CONST {place}\nCONST {value}\nSTORE4\n")
}

#[test]
fn each_dialect_gets_the_same_input_in_its_own_layout() {
    let last_usercmd = |dialect: Dialect, number| {
        let think = (THINK, calling(number, &["1", "buffer"]));
        let played = play(dialect.into(), &[locate(), think], "");
        let memory = played.game.instance().memory();
        memory.all()[BUFFER.0 as usize..][..28].to_vec()
    };
    let q3 = last_usercmd(Dialect::Q3, 36);
    let (time, angles, moves) = (&q3[..4], &q3[4..16], &q3[21..24]);
    assert!(angles != [0; 12] && moves != [0; 3]);

    let old = last_usercmd(Dialect::Q3_1_16, 36);
    assert_eq!(
        (&old[..4], old[4], &old[8..20], &old[20..23]),
        (time, q3[16], angles, moves)
    );

    // These choose no weapon as Quake 3's players do, and so draw other random numbers.
    let jedi = last_usercmd(Dialect::Jk2, 36);
    assert_eq!((&jedi[..4], &jedi[21..24]), (time, &[0; 3][..]));
    assert_ne!(jedi[24..26], [0; 2]);
    assert_eq!(&last_usercmd(Dialect::Tremulous1_1, 34)[..4], time);
    assert_eq!(&last_usercmd(Dialect::TremulousGpp, 35)[..4], time);
}

#[test]
fn tremulous_players_join_a_team_and_then_choose_a_class() {
    // Both spectate, and the second is already an alien.
    for (dialect, team) in [
        (Dialect::Tremulous1_1, 184 + 4 * 8),
        (Dialect::TremulousGpp, 192 + 4 * 6),
    ] {
        let spectate = store("clients+4", 2) + &store("clients+2052", 2);
        let begin = spectate + &store(&format!("clients+{}", 2048 + team), 1);
        let played = play(
            dialect.into(),
            &[locate(), (BEGIN, begin), echo_commands()],
            "",
        );
        assert_eq!(
            played.printed,
            "teamhumans;classlevel0;".repeat(2),
            "{dialect}"
        );
    }
}

#[test]
fn a_jedi_spectator_has_another_number() {
    let spectate = (BEGIN, store("clients+4", 3));
    let handlers = [locate(), spectate, echo_commands()];
    assert_eq!(
        play(Dialect::Jk2.into(), &handlers, "").printed,
        "teamfree;"
    );
    assert_eq!(play(Dialect::Q3.into(), &handlers, "").printed, "");
}

#[test]
fn a_dialect_says_where_the_team_is() {
    // World of Padman has the team in `persistant[1]`, and a rank where Quake 3 has the team.
    let said = |dialect: Dialect, place: usize| {
        let spectate = store(&format!("clients+{}", 248 + 4 * place), 3);
        let handlers = [locate(), (BEGIN, spectate), echo_commands()];
        play(dialect.into(), &handlers, "").printed
    };
    assert_eq!(
        [said(Dialect::Wop, 1), said(Dialect::Wop, 3)],
        ["teamfree;", ""]
    );
    assert_eq!(
        [said(Dialect::Q3, 1), said(Dialect::Q3, 3)],
        ["", "teamfree;"]
    );
}

#[test]
fn a_menu_of_classes_is_answered() {
    let offer = (BEGIN, calling(17, &["1", "text"]));
    let played = play(
        Dialect::Q3.into(),
        &[offer, echo_commands()],
        "Inv_ui_AlienSelection\n",
    );
    assert_eq!(played.printed, "InvAlienSelected0;");
}

#[test]
fn only_a_game_that_names_the_client_version_is_sent_it() {
    let show = (
        CONNECT,
        calling(20, &["0", "buffer", "1024"]) + &calling(0, &["buffer"]),
    );
    let is_sent = |text| {
        let played = play(Dialect::Q3.into(), std::slice::from_ref(&show), text);
        played.printed.contains(r"\cl_version\qvm")
    };
    assert!(is_sent("cl_version") && !is_sent("version"));
}

#[test]
fn a_death_may_be_logged_as_die() {
    let log = (FRAME, calling(0, &["text"]));
    let played = play(
        Dialect::TremulousGpp.into(),
        &[log],
        "  0:01Die: 1 0 MOD_X: a killed b\n",
    );
    assert_eq!(played.report.kills, 46);
}

#[test]
fn a_dialects_file_renumbers_traps_and_commands() {
    let file = r#"
        format = 1
        name = "mine"
        base = "jk2"
        qagame = { traps = { 999 = "G_PRINT" }, commands = { 20 = "GAME_RUN_FRAME" } }
    "#;
    let dialect = Description::from_toml(file).unwrap();
    let played = play(dialect, &[(20, calling(999, &["text"]))], "x");
    assert_eq!(played.printed, "x".repeat(46));
}

#[test]
fn the_arena_has_each_familys_entities() {
    let tokens = |dialect: Dialect| {
        let mut rig = Rig::new(Backend::Interp, &options(|o| o.dialect = dialect.into()));
        let next = trap(dialect, "G_GET_ENTITY_TOKEN");
        let token = || (rig.trap(next, &[Int(RESULT), Int(64)]) != 0).then(|| rig.string(RESULT));
        Vec::from_iter(std::iter::from_fn(token))
    };
    let count = |dialect, class: &str| tokens(dialect).iter().filter(|it| *it == class).count();
    assert_eq!(count(Dialect::Tremulous1_1, "team_alien_spawn"), 8);
    assert_eq!(count(Dialect::TremulousGpp, "team_human_spawn"), 8);
    assert_eq!(count(Dialect::Q3, "team_alien_spawn"), 0);
    assert_eq!(count(Dialect::Jk2, "weapon_blaster"), 2);
}

#[test]
fn stand_ins_belong_to_a_family() {
    let length = |dialect: Dialect, name| {
        let mut rig = Rig::new(Backend::Interp, &options(|o| o.dialect = dialect.into()));
        rig.trap(10, &[Str(name), Int(RESULT), Int(0)])
    };
    let (header, joint, cylinder) = (6, 24, 50);
    assert_eq!(
        length(Dialect::Q3, "models/wq3_players/lower.hit"),
        header + joint + cylinder
    );
    assert_eq!(
        length(Dialect::Q3, "models/wq3_players/head.hit"),
        header + cylinder
    );
    assert!(length(Dialect::TremulousGpp, "configs/classes/level0.cfg") > 0);
    assert_eq!(length(Dialect::Q3, "configs/classes/level0.cfg"), -1);
}

#[test]
fn a_jedi_game_has_more_config_strings_and_fewer_slots() {
    let mut rig = Rig::new(
        Backend::Interp,
        &options(|o| o.dialect = Dialect::Jk2.into()),
    );
    rig.trap(18, &[Int(1399), Str("last")]);
    rig.assert_refused(18, &[Int(1400), Str("")], "no config string 1400");

    let script = Script {
        players: 33,
        seconds: 1,
        seed: 1,
    };
    let (file, jedi) = (
        assembled("ENTER 8\nCONST 0\nLEAVE 8"),
        options(|o| o.dialect = Dialect::Jk2.into()),
    );
    let refusal = Match::new(&file, &jedi, Config::new(), script, |_| Ok(())).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "a match has at most 32 players, not 33"
    );
}

#[test]
fn a_shot_hits_a_jedis_body() {
    const BODY: i32 = 0x100;
    let (entities, shared) = (crate::rig::ENTITIES, 296);
    let mut rig = Rig::new(
        Backend::Interp,
        &options(|o| o.dialect = Dialect::Jk2.into()),
    );
    rig.trap(15, &[entities, 64, 408, crate::rig::CLIENTS, 1380].map(Int));
    let floats = |values: [f32; 3]| values.map(|value| value.to_bits().cast_signed());
    rig.put(entities + shared + 20, &floats([-16.0; 3]));
    rig.put(entities + shared + 32, &floats([16.0; 3]));
    rig.put(entities + shared + 44, &[BODY]);
    rig.put(entities + shared + 72, &floats([0.0, 0.0, 400.0]));
    rig.put(entities + shared + 100, &[1023]);
    rig.trap(30, &[Int(entities)]);

    let (start, end) = (RESULT + 2000, RESULT + 2012);
    rig.put(start, &floats([-100.0, 0.0, 400.0]));
    rig.put(end, &floats([100.0, 0.0, 400.0]));
    rig.trap(24, &[RESULT, start, 0, 0, end, 1023, BODY].map(Int));
    let (contents, entity) = (rig.word(RESULT + 48), rig.word(RESULT + 52));
    assert_eq!((contents, entity), (BODY, 0));
}

/// The figures are those of each engine's headers in a 32-bit C compiler.
#[test]
fn structs_have_their_engines_sizes_and_offsets() {
    use Dialect::{Jk2, Q3_1_16, Tremulous1_1, TremulousGpp};
    let facts = [
        (Q3_1_16, "usercmd_t", 24, "forwardmove", 20),
        (Q3_1_16, "sharedEntity_t", 504, "r.mins", 424),
        (Q3_1_16, "playerState_t", 444, "ping", 440),
        (Q3_1_16, "glconfig_t", 4164, "vidWidth", 4136),
        (Tremulous1_1, "trace_t", 60, "lateralFraction", 56),
        (Tremulous1_1, "glconfig_t", 11340, "vidWidth", 11304),
        (TremulousGpp, "sharedEntity_t", 524, "r.ownerNum", 520),
        (TremulousGpp, "playerState_t", 420, "ping", 404),
        (TremulousGpp, "snapshot_t", 54748, "entities", 468),
        (TremulousGpp, "glconfig_t", 11344, "isFullscreen", 11324),
        (Jk2, "usercmd_t", 28, "forwardmove", 24),
        (Jk2, "trace_t", 1080, "entityNum", 52),
        (Jk2, "entityState_t", 296, "weapon", 276),
        (Jk2, "sharedEntity_t", 408, "r.ownerNum", 396),
        (Jk2, "playerState_t", 1380, "stats", 216),
        (Jk2, "snapshot_t", 77212, "entities", 1428),
        (Jk2, "refEntity_t", 212, "customSkin", 136),
        (Jk2, "glconfig_t", 11332, "vidWidth", 11304),
    ];
    for (dialect, name, size, field, offset) in facts {
        let layout = Description::from(dialect).layout(name).unwrap();
        let found = (layout.size(), layout.field(field).unwrap().offset());
        assert_eq!(found, (size, offset), "{dialect} {name}");
    }
}
