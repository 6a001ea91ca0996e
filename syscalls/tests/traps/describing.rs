//! What a dialect's file or a builder says, and what a description prints.

use crate::guest::dialect;
use qvm_core::{Builtin, TrapNumber};
use qvm_syscalls::ModuleKind::{Cgame, Qagame};
use qvm_syscalls::abi::{ClientNumber, DisplayConfig, Usercmd};
use qvm_syscalls::exports::qagame;
use qvm_syscalls::{Description, Dialect, Provider, Returns, Trap};

const SAMPLE: &str = include_str!("../data/format-1.toml");

fn sample() -> Description {
    Description::from_toml(SAMPLE).unwrap()
}

fn arguments(trap: &Trap) -> String {
    Vec::from_iter(trap.arguments.iter().map(ToString::to_string)).join(" ")
}

#[test]
fn traps_are_removed_shifted_and_moved() {
    let catalog = sample().catalog(Qagame);
    let number = |name| catalog.named(name).map(|trap| trap.number.0);
    assert_eq!(number("G_GET_CONFIGSTRING"), Some(19));
    assert_eq!(number("G_GET_USERINFO"), Some(21));
    assert_eq!(number("G_ENTITY_CONTACTCAPSULE"), Some(45));
    assert_eq!(number("G_NET_SENDPACKET"), Some(601));
    for removed in ["G_FS_SEEK", "BOTLIB_SETUP", "G_TRAP_GETVALUE"] {
        assert_eq!(number(removed), None);
    }
    assert_eq!(number("G_PARSE_LOAD_SOURCE"), Some(50));
    assert_eq!(number("BOTLIB_PC_LOAD_SOURCE"), Some(50));
    let standard = |number| catalog.get(TrapNumber(number)).unwrap().standard;
    assert_eq!(
        [standard(50), standard(51)],
        [Some("BOTLIB_PC_LOAD_SOURCE"), None]
    );

    let builtins = catalog.builtins();
    assert_eq!(builtins.get(TrapNumber(206)), Some(Builtin::Sqrt));
    assert_eq!(builtins.get(TrapNumber(106)), None);
}

#[test]
fn arguments_and_extents_are_the_dialects() {
    let catalog = sample().catalog(Qagame);
    let trap = |name| catalog.named(name).unwrap();
    assert_eq!(arguments(trap("G_MOTD")), "out:a2:text int");
    assert_eq!(
        arguments(trap("G_BONES")),
        "inout?:a2*a3*16:bone_t int int str?"
    );
    assert_eq!(trap("G_TRACE").arguments.len(), 8);
    assert_eq!(arguments(trap("G_LINKENTITY")), "inout:572:sharedEntity_t");
    assert_eq!(trap("G_MOTD").provider, Provider::Null(1));
    assert_eq!(trap("G_BONES").provider, Provider::Engine);
    assert_eq!(trap("G_RESERVED").provider, Provider::Nothing);
    assert_eq!(
        arguments(sample().catalog(Cgame).named("CG_SHARE").unwrap()),
        "keep:2048:bytes"
    );
}

#[test]
fn commands_are_renumbered() {
    let catalog = sample().catalog(Qagame);
    let think = catalog.call(qagame::client_think(ClientNumber(3))).unwrap();
    assert_eq!((think.command(), think.arguments()), (10, &[3][..]));
    assert_eq!(catalog.call(qagame::bot_start_frame(0)), None);
    assert_eq!(catalog.export(7), None);
    assert_eq!(catalog.export(20).unwrap().returns, Returns::OptionalString);
}

#[test]
fn rules_and_constants_are_inherited_or_replaced() {
    let sample = sample();
    assert_eq!((sample.name(), sample.family()), ("sample", Dialect::Urt));
    assert_eq!(
        qvm_usercmd::Dialect::from(sample),
        qvm_usercmd::Dialect::Urt
    );
    assert_eq!(
        qvm_filesystem::Dialect::from(sample),
        qvm_filesystem::Dialect::Q3
    );
    let derived = sample.with_toml("constants.extra = -1").unwrap();
    let constants = ["SVF_CAPSULE", "ALL_BITS", "EXTRA", "NONE"].map(|it| derived.constant(it));
    assert_eq!(constants, [Some(0x200), Some(-1), Some(-1), None]);
}

#[test]
fn structs_are_laid_out_as_in_c() {
    let sample = sample();
    let offsets =
        |name| Vec::from_iter(sample.layout(name).unwrap().fields().map(|it| it.offset()));
    assert_eq!(offsets("usercmd_t"), [0, 4, 5, 8, 20, 21, 22]);
    assert_eq!(sample.layout_of::<Usercmd>().size(), 24);
    assert_eq!(sample.layout("entityState_t").unwrap().size(), 236);
    assert_eq!(sample.layout("bot_goal_t").unwrap().size(), 60);

    let entity = sample.layout("sharedEntity_t").unwrap();
    let offset = entity.field("r.unused.bone.offset").unwrap();
    assert_eq!((offset.range(), offset.count()), (356..368, 3));
    let mut bytes = vec![0; entity.size()];
    offset.set_int(&mut bytes, 2, -7).unwrap();
    assert_eq!(bytes[364..368], (-7.0_f32).to_le_bytes());
    assert_eq!(offset.float(&bytes, 2), Some(-7.0));
    assert_eq!(offset.int(&bytes, 3), None);
    assert_eq!(offset.int(&bytes[..367], 2), None);
    assert_eq!(entity.field("s.generic1"), None);
}

#[test]
fn numbers_are_converted_and_strings_are_cut() {
    let narrow = dialect(
        r#"structs.glconfig_t.fields = ["vidWidth: i16", "vidHeight: u8", "mine: u8",
            "windowAspect: i32", "vendor_string: char[4]"]"#,
    );
    let mut config = DisplayConfig {
        vid_width: -2,
        vid_height: 0x1ff,
        window_aspect: 2.5,
        color_bits: 32,
        ..DisplayConfig::default()
    };
    config.vendor_string[..6].copy_from_slice(b"vendor");
    let mut bytes = [9; 12];
    narrow.encode(&config, &mut bytes);
    assert_eq!(&bytes, b"\xfe\xff\xff\x09\x02\0\0\0ven\0");

    let back: DisplayConfig = narrow.decode(&bytes);
    assert_eq!((back.vid_width, back.vid_height), (-2, 255));
    assert_eq!((back.window_aspect, back.color_bits), (2.0, 0));
    assert!(back.vendor_string.starts_with(b"ven\0\0"));
}

#[test]
fn every_description_prints_as_a_file_that_reads_back_equal() {
    let changed = sample()
        .with_toml("cgame.traps.34 = { trap = 'CG_S_REGISTERSOUND', as = 'CG_S_REGISTERSOUND' }");
    let built_in = Dialect::ALL
        .iter()
        .map(|&dialect| Description::from(dialect));
    for description in built_in.chain([sample(), changed.unwrap()]) {
        assert_eq!(
            Description::from_toml(description.to_toml()),
            Ok(description)
        );
    }
    assert_ne!(sample(), sample().with_toml("constants.X = 0").unwrap());
}

#[test]
fn cvars_are_inherited_and_replaced_whatever_their_case() {
    let jedi = Description::from(Dialect::Jk2);
    assert_eq!(jedi.cvar("VERSION"), Some("JK2MP: v1.04"));
    let mine = jedi
        .with_toml("cvars = { Version = ' JK2MV', protocol = 16 }")
        .unwrap();
    assert_eq!(
        Vec::from_iter(mine.cvars()),
        [
            ("com_basegame", "base"),
            ("protocol", "16"),
            ("Version", " JK2MV")
        ]
    );
    assert_eq!(Description::from_toml(mine.to_toml()), Ok(mine));
}

#[test]
fn a_line_deleted_from_a_printed_file_removes_its_trap() {
    let printed = Description::default().to_toml();
    let edited = printed.replace("45 = \"G_FS_SEEK\" # (file, offset, origin)\n", "");
    let catalog = Description::from_toml(edited).unwrap().catalog(Qagame);
    assert!(catalog.get(TrapNumber(45)).is_none());
}

#[test]
fn a_built_in_dialect_is_its_own_family_and_has_its_name() {
    for &dialect in Dialect::ALL {
        let description = Description::find(&dialect.to_string().to_uppercase()).unwrap();
        assert_eq!(description.family(), dialect);
        assert_eq!(description.name(), dialect.to_string());
    }
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Mine.TOML");
    let saved = SAMPLE
        .replace('\n', " \r\n\r\n")
        .replace("G_FS_SEEK", "g_fs_seek");
    std::fs::write(&path, format!("\u{feff}{saved}")).unwrap();
    assert_eq!(path.to_str().unwrap().parse(), Ok(sample()));
}

#[test]
fn a_list_may_be_written_as_tables() {
    let inline = dialect("qagame.shift = [{ from = 700, to = 700, by = 1 }]");
    let tables = dialect("[[qagame.shift]]\nfrom = 700\nto = 700\nby = 1");
    assert_eq!(inline, tables);
    assert!(tables.catalog(Qagame).get(TrapNumber(701)).is_some());
}

/// Every release must read this, so it is never regenerated.
#[test]
fn the_sample_of_format_1_is_read_whole() {
    let read = Description::from_toml(include_str!("../data/dialect-v1.toml"));
    assert_eq!(read, Ok(Dialect::Urt.into()));
}

#[test]
fn the_manuals_file_is_read_and_its_mistake_is_named() {
    let manual = include_str!("../../../docs/dialects.md");
    let file = manual.split("```toml\n").nth(1).unwrap();
    let file = file.split("```").next().unwrap();
    let catalog = Description::from_toml(file).unwrap().catalog(Qagame);
    assert_eq!(catalog.named("G_GET_USERCMD").unwrap().number.0, 37);
    let error = Description::from_toml(file.replace("start, ", "")).unwrap_err();
    assert!(manual.contains(&format!("mine.toml: {error}\n")), "{error}");
}
