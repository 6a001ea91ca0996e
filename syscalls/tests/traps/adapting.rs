//! A dialect's calls, as the typed services and an engine's own handlers see them.

use crate::guest::{END, Guest, dialect};
use qvm_core::FaultKind;
use qvm_syscalls::ModuleKind::{Cgame, Qagame};
use qvm_syscalls::abi::{ClientNumber, Usercmd, Vec3};
use qvm_syscalls::exports::qagame;
use qvm_syscalls::services::{BotLibrary, Served, Usercmds};
use qvm_syscalls::{BStr, List, StandardTraps, Text, Value};

#[derive(Default)]
struct Engine {
    command: Usercmd,
    seen: Vec<String>,
}

impl Usercmds for Engine {
    fn usercmd(&mut self, client: ClientNumber, command: &mut Usercmd) -> Served {
        *command = self.command;
        match client.0 {
            0 => Ok(()),
            _ => Err(FaultKind::BadTrapCall("no such client".into()).into()),
        }
    }

    fn bot_usercmd(
        guest: &mut dyn qvm_syscalls::Guest<Self>,
        client: ClientNumber,
        command: &Usercmd,
    ) -> Served {
        guest.service().command = *command;
        let command_given = guest.call(qagame::client_think(client))?;
        guest
            .service()
            .seen
            .push(format!("command {command_given}"));
        Ok(())
    }
}

impl BotLibrary for Engine {
    fn variable(&mut self, name: &BStr, value: &mut Text) -> Served<i32> {
        value.set(name);
        Ok(value.capacity() as i32)
    }

    fn load_character(&mut self, name: &BStr, skill: f32) -> Served<i32> {
        self.seen.push(format!("{name} {skill}"));
        Ok(0)
    }

    fn trace_areas(
        &mut self,
        start: Vec3,
        end: Vec3,
        areas: &mut List<i32>,
        points: Option<&mut List<Vec3>>,
    ) -> Served<i32> {
        self.seen
            .push(format!("{start:?} {end:?} {}", points.is_some()));
        Ok(areas.extend_from_slice(&[1, 2, 3]) as i32)
    }
}

fn guest(differences: &str) -> Guest<Engine> {
    let traps = StandardTraps::new(Qagame, dialect(differences))
        .print_with(|engine: &mut Engine, text| engine.seen.push(text.to_string()))
        .usercmds(|engine| engine)
        .bot_library(|engine| engine);
    let mut guest = Guest::new(traps, Engine::default());
    guest.put(0x100, b"sarge\0");
    guest.put(0x200, &[0xee_u8; 0x100]);
    guest
}

const SHORT_USERCMD: &str = r#"
    structs.usercmd_t.fields = ["buttons: u8", "mine: u8", "upmove: i16", "serverTime: i32"]
"#;

#[test]
fn a_result_has_the_dialects_layout_and_keeps_its_own_fields() {
    let mut guest = guest(SHORT_USERCMD);
    guest.state.command = Usercmd {
        server_time: 0x0403_0201,
        buttons: 0x105,
        upmove: -2,
        weapon: 9,
        ..Usercmd::default()
    };
    guest.trap(36, &[0, 0x200]).unwrap();
    assert_eq!(
        &guest.get::<[u8; 9]>(0x200),
        b"\x05\xee\xfe\xff\x01\x02\x03\x04\xee"
    );

    guest.fault(36, &[1, 0x210]);
    assert_eq!(guest.get::<[u8; 8]>(0x210), [0xee; 8]);
}

#[test]
fn a_struct_is_checked_at_the_dialects_size() {
    let mut short = guest(SHORT_USERCMD);
    short.trap(36, &[0, END - 8]).unwrap();
    assert!(matches!(
        short.fault(36, &[0, END - 7]),
        FaultKind::BadBuffer(_, 8)
    ));
    let mut long = guest("structs.usercmd_t.append = ['more: i32']");
    assert!(matches!(
        long.fault(36, &[0, END - 24]),
        FaultKind::BadBuffer(_, 28)
    ));
}

#[test]
fn a_service_reads_quake_3s_struct_and_calls_back_by_the_dialects_number() {
    let mut guest = guest(&format!(
        "{SHORT_USERCMD}qagame.commands.30 = 'GAME_CLIENT_THINK'"
    ));
    guest.put(0x200, b"\x85\x07\xfd\xff\x10\0\0\0");
    guest.trap(211, &[0, 0x200]).unwrap();
    let expected = Usercmd {
        server_time: 16,
        buttons: 0x85,
        upmove: -3,
        ..Usercmd::default()
    };
    assert_eq!(guest.state.command, expected);
    assert_eq!(guest.state.seen, ["command 30"]);
}

#[test]
fn a_command_that_the_dialect_lacks_is_not_given() {
    let mut guest = guest("qagame.remove_commands = ['GAME_CLIENT_THINK']");
    let error = guest.trap(211, &[0, 0x200]).unwrap_err();
    assert!(error.to_string().ends_with("lacks the standard command 7"));
}

#[test]
fn arguments_may_be_added_dropped_reordered_or_retyped() {
    let mut guest = guest(
        r#"[qagame.traps]
        0 = "G_PRINT(level: int, text)"
        308 = "BOTLIB_AAS_TRACE_AREAS(count, end, note: str, start, areas)"
        500 = "BOTLIB_AI_LOAD_CHARACTER(name, skill: int, unused: float)"
        600 = { trap = "SKILLED(name)", as = "BOTLIB_AI_LOAD_CHARACTER", defaults = { skill = 5 } }
        "#,
    );
    guest.put(0x300, &[1.0_f32, 2.0, 3.0, 4.0]);
    guest.trap(0, &[7, 0x100]).unwrap();
    assert_eq!(
        guest.trap(308, &[2, 0x304, 0x100, 0x300, 0x200]).unwrap(),
        2
    );
    assert_eq!(guest.get::<[u32; 3]>(0x200), [1, 2, 0xeeee_eeee]);
    guest.trap(500, &[0x100, 3, 0]).unwrap();
    guest.trap(600, &[0x100, 1]).unwrap();
    let seen = [
        "sarge",
        "[1.0, 2.0, 3.0] [2.0, 3.0, 4.0] false",
        "sarge 3",
        "sarge 5",
    ];
    assert_eq!(guest.state.seen, seen);

    guest.put(END - 1, b"x");
    let fault = guest.fault(308, &[2, 0x304, END - 1, 0x300, 0x200]);
    assert!(matches!(fault, FaultKind::UnterminatedString(_)));
}

#[test]
fn a_default_sizes_a_buffer_whose_count_is_not_passed() {
    let trap = "{ trap = 'BOTLIB_LIBVAR_GET(name, value)', defaults = { count = 4 } }";
    let mut guest = guest(&format!("qagame.traps.203 = {trap}"));
    assert_eq!(guest.trap(203, &[0x100, 0x200, 99]).unwrap(), 4);
    assert_eq!(&guest.get::<[u8; 5]>(0x200), b"sar\0\xee");
}

#[test]
fn one_trap_may_have_two_numbers_or_be_another_modules() {
    let mine = dialect(
        r#"cgame.traps.200 = [
            { trap = "CG_ROUND", as = "G_SNAPVECTOR" }, { trap = "CG_ASIN", as = "TRAP_ASIN" },
        ]"#,
    );
    let mut guest = Guest::new(StandardTraps::new(Cgame, mine), ());
    for number in [71, 200] {
        guest.put(0x100, &[1.5_f32, 2.5, -0.7]);
        guest.trap(number, &[0x100]).unwrap();
        assert_eq!(guest.get::<Vec3>(0x100), [2.0, 2.0, -1.0]);
    }
    let angle = guest.trap(201, &[1.0_f32.to_bits() as i32]).unwrap();
    assert_eq!(f32::from_bits(angle as u32), std::f32::consts::FRAC_PI_2);
}

const NEW_TRAPS: &str = r#"[qagame.traps]
    90 = { trap = "G_BONE(matrix: out i16[n], n: int, handle: inout i32, name: str) -> float", null = 2 }
    91 = "G_PING(client: int) -> int"
"#;

#[test]
fn a_null_service_checks_everything_and_zeroes_only_its_results() {
    let mut guest = guest(NEW_TRAPS);
    let result = guest.trap(90, &[0x200, 2, 0x208, 0x100]).unwrap();
    assert_eq!(f32::from_bits(result as u32), 2.0);
    assert_eq!(guest.get::<[u32; 3]>(0x200), [0, 0xeeee_eeee, 0xeeee_eeee]);

    let fault = guest.fault(90, &[0x210, 2, END - 3, 0x100]);
    assert!(matches!(fault, FaultKind::BadBuffer(_, 4)));
    assert_eq!(guest.get::<u8>(0x210), 0xee);
    let fault = guest.fault(91, &[0]).to_string();
    assert_eq!(
        fault,
        "unbound trap 91: G_PING needs a handler from the engine"
    );
}

#[test]
fn an_engine_binds_its_own_handler_by_name() {
    let traps = StandardTraps::<Vec<Value>>::new(Qagame, dialect(NEW_TRAPS))
        .bind_named("G_ABSENT", |_, _| Ok(1))
        .bind_named("G_BONE", |caller, values| {
            caller.state_mut().extend_from_slice(values);
            Ok(7)
        });
    let mut guest = Guest::new(traps, Vec::new());
    assert_eq!(guest.trap(90, &[0x200, 2, 0x208, 0x100]).unwrap(), 7);
    assert_eq!(
        guest.state[..2],
        [Value::Buffer(0x200..0x204), Value::Int(2)]
    );
    assert!(guest.trap(90, &[0x200, -1, 0x208, 0x100]).is_err());
}
