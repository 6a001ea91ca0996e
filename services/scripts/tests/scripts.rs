//! The preprocessor against a real engine's, and on scripts that would hang one.

use qvm_scripts::{Dialect, Error, Handle, Kind, Scripts, Token};
use std::{fmt::Write, fs, path::Path};

/// As in `data/record.c`.
const FAILURES_AT_END: usize = 50;

fn row(token: &Token) -> String {
    let mut row = format!(" {} {:x} ", token.kind() as i32, token.subtype());
    if token.kind() == Kind::Number {
        write!(row, "{} {:x} ", token.integer(), token.float().to_bits()).unwrap();
    }
    row.push('[');
    for &byte in token.text() {
        match byte {
            ..b' ' | 0x7f.. | b'%' | b'^' => write!(row, "%{byte:02x}").unwrap(),
            _ => row.push(byte.into()),
        }
    }
    row + "]"
}

/// The rows that `data/README.md` describes.
fn transcript(root: &Path, name: &str) -> Vec<String> {
    let read = |name: &[u8]| fs::read(root.join(str::from_utf8(name).ok()?)).ok();
    let mut scripts = Scripts::default();
    let handle = scripts.load(name.as_bytes(), read).unwrap().expect(name);
    let (mut rows, mut failures) = (Vec::new(), 0);
    while failures < FAILURES_AT_END {
        let token = scripts.read_token(handle).map(row);
        failures = if token.is_some() { 0 } else { failures + 1 };
        for message in scripts.take_messages() {
            let file = message.file.escape_ascii();
            rows.push(format!("{:?} {file} {}", message.severity, message.line));
        }
        let (_, line) = scripts.file_and_line(handle).unwrap();
        rows.push(format!("{line}{}", token.unwrap_or_default()));
    }
    rows.truncate(rows.len() - (FAILURES_AT_END - 1));
    rows
}

#[test]
fn every_read_is_as_in_the_engine() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let root = std::env::var_os("QVM_SCRIPTS").map_or(data, Into::into);
    let expected = fs::read_to_string(root.join("expected.txt")).unwrap();
    let expected = format!("\n{expected}");
    let mut differences = Vec::new();
    let scripts = Vec::from_iter(expected.split("\n= ").skip(1));
    assert!(scripts.len() >= 20);
    for script in scripts {
        let mut wanted = script.lines();
        let name = wanted.next().unwrap();
        let found = transcript(&root, name);
        let found = found.iter().map(String::as_str).chain(["the end"]);
        let mut pairs = found.zip(wanted.chain(["the end"])).enumerate();
        if let Some((index, (found, wanted))) = pairs.find(|(_, (a, b))| a != b) {
            differences.push(format!("{name}, row {index}: {found}, not {wanted}"));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

fn load(scripts: &mut Scripts, text: &str) -> Result<Handle, Error> {
    let loaded = scripts.load(b"test", |_| Some(text.into()));
    loaded.map(Option::unwrap)
}

fn rest(scripts: &mut Scripts, handle: Handle) -> String {
    let next = || {
        Some(
            scripts
                .read_token(handle)?
                .text()
                .escape_ascii()
                .to_string(),
        )
    };
    Vec::from_iter(std::iter::from_fn(next)).join(" ")
}

fn words(dialect: Dialect, text: &str) -> String {
    let mut scripts = Scripts::new(dialect);
    let handle = load(&mut scripts, text).unwrap();
    rest(&mut scripts, handle)
}

/// The engine gives the same text, but leaves the other fields of these tokens unset.
#[test]
fn hash_makes_numbers_and_strings() {
    let q3 = |text| words(Dialect::Q3, text);
    assert_eq!(q3("#eval 2 * 3\n#eval 1 - 5"), "6 - 4");
    assert_eq!(q3("#evalfloat 1 / 4\n#evalfloat -2.5"), "0.25 - 2.50");
    assert_eq!(q3("#define T(a) #a\nT(x) , T(a + 1.5)"), "x , a+1.5");
    assert_eq!(q3("#define T(a) \"pre\" #a\nT(mid)"), "premid");
    let mut scripts = Scripts::default();
    let handle = load(&mut scripts, "#eval 2 * 3").unwrap();
    assert_eq!(scripts.read_token(handle).unwrap().integer(), 6);
}

#[test]
fn an_enum_defines_its_names_in_tremulous() {
    let gpp = |text| words(Dialect::TremulousGpp, text);
    assert_eq!(gpp("enum { A, B }\nB"), "1");
    assert_eq!(gpp("ENUM { A = 5, B, C = -2, D, }; A B C D"), "5 6 - 2 - 1");
    assert_eq!(gpp("typedef enum { A, B = A } t; B"), "typedef t ; 0");
    assert_eq!(
        gpp("enum { A,\n#if 0\nB,\n#endif\nC } $evalint(C + 1)"),
        "2"
    );
    assert_eq!(gpp("a enum named { A } b"), "a");
    assert_eq!(gpp("a enum { A = 1.5 } b"), "a");
}

#[test]
fn global_macros_start_each_later_script() {
    let mut scripts = Scripts::default();
    let earlier = load(&mut scripts, "A").unwrap();
    assert!(scripts.add_global_define(b"A 1"));
    assert!(scripts.add_global_define(b"A 2"));
    assert!(scripts.add_global_define(b"F(x) x x"));
    assert!(!scripts.add_global_define(b"5"));
    for _ in 0..2 {
        let later = load(&mut scripts, "F(A)\n#undef A\nA").unwrap();
        assert_eq!(rest(&mut scripts, later), "1 1 A");
    }
    assert_eq!(rest(&mut scripts, earlier), "A");
    let accepted = (0..300).filter(|n| scripts.add_global_define(format!("M{n}").as_bytes()));
    assert_eq!(accepted.count(), 254);
}

#[test]
fn handles_are_reused_and_run_out() {
    let mut scripts = Scripts::default();
    assert_eq!(scripts.load(b"none", |_| None), Ok(None));
    for number in 1..=63 {
        assert_eq!(load(&mut scripts, "a"), Ok(Handle(number)));
    }
    assert_eq!(scripts.load(b"more", |_| Some(vec![])), Ok(None));
    assert!(scripts.free(Handle(7)));
    for closed in [7, 0, -1, 64, i32::MIN].map(Handle) {
        assert!(!scripts.free(closed));
        assert_eq!(scripts.read_token(closed), None);
        assert_eq!(scripts.file_and_line(closed), None);
    }
    assert_eq!(load(&mut scripts, "a"), Ok(Handle(7)));
}

#[test]
fn a_clone_keeps_its_place() {
    fn shared(scripts: &(impl Clone + Send + Sync + Into<Scripts>)) -> Scripts {
        scripts.clone().into()
    }
    let mut scripts = Scripts::default();
    let handle = load(&mut scripts, "a b c").unwrap();
    scripts.read_token(handle);
    let mut saved = shared(&scripts);
    assert_eq!(rest(&mut scripts, handle), "b c");
    scripts.close_all();
    assert_eq!(rest(&mut saved, handle), "b c");
}

#[test]
fn endless_and_huge_expansions_are_refused() {
    let doubling = String::from_iter((0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)));
    let wide = format!(
        "#define F(a) {}\nF({})",
        "a ".repeat(9999),
        "b ".repeat(9999)
    );
    let hostile = [
        "#define A B\n#define B A\nA".into(),
        "#define A B \"s\"\n#define B A A\n#if A".into(),
        "#define F(a) a(a)\nF(F)".into(),
        doubling + "M0",
        wide,
        "#define A(\n".repeat(1000),
        "enum ".repeat(1000),
        "#include \"test\"\n".repeat(10_000),
    ];
    for text in hostile {
        let error = load(&mut Scripts::new(Dialect::TremulousGpp), &text).unwrap_err();
        assert!(
            error.to_string().contains("`test` is over the limit"),
            "{error}"
        );
    }
}

#[test]
fn depth_takes_no_stack() {
    let brackets = format!("$evalint({}1{})", "(".repeat(9999), ")".repeat(9999));
    assert_eq!(words(Dialect::Q3, &brackets), "");
    let strings = format!("#define S \"\"\n{} end", "S ".repeat(50_000));
    assert_eq!(words(Dialect::Q3, &strings), " end");
    assert_eq!(words(Dialect::Q3, &("#if 1\n".repeat(50_000) + "a")), "a");
}

#[test]
fn open_scripts_share_one_budget() {
    let mut scripts = Scripts::default();
    let large = "a ".repeat(300_000);
    let first = load(&mut scripts, &large).unwrap();
    assert!(load(&mut scripts, &large).is_err());
    scripts.free(first);
    assert!(load(&mut scripts, &large).is_ok());
}
