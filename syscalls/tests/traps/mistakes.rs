//! A mistake in a dialect's file is named with its line.

use qvm_syscalls::Description;

/// Each mistake is on the last line of its text.
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, cause) in cases {
        let file = format!("format = 1\nname = \"mine\"\n\n{text}\n# The end.\n");
        let error = Description::from_toml(file).expect_err(text);
        assert!(error.to_string().contains(cause), "{text}: {error}");
        assert_eq!(
            error.line(),
            Some(3 + text.lines().count()),
            "{text}: {error}"
        );
    }
}

#[test]
fn in_the_keys_and_values() {
    assert_refused(&[
        ("base = q3", "string"),
        ("base = 'q4'", "\"q4\" is not one of: q3, urt"),
        ("[game]", "unknown field `game`"),
        ("[rules]\nfiles = 1", "integer `1`, expected a string"),
        ("\"\\u001b[2J\" = 1", "unknown field `\\u{1b}[2J`"),
        (
            "[ui.traps]\n1 = { trap = 'UI_PRINT', alias = 1 }",
            "unknown field `alias`",
        ),
        ("[constants]\nBIG = 0x100000000", "out of range"),
        ("[cvars]\n'two words' = 1", "is not a name"),
        (
            "[cvars]\nversion = 'a;quit'",
            "no backslash, double quote or semicolon",
        ),
        ("[cvars]\nversion = 1.04", "expected a"),
        ("[ui]\nremove = 3", "expected a sequence"),
        ("[ui.traps]\n1 = 'UI_PRINT'\n1 = 'UI_ERROR'", "duplicate"),
        (
            "[ui.traps]\nUI_PRINT = 'UI_PRINT'",
            "is not the number of a trap",
        ),
        (
            "[ui.traps]\n1 = \"\\u001b[2J\"",
            "\"\\u{1b}[2J\" is not a name",
        ),
        (
            "[ui.traps]\n1 = { trap = 'UI_PRINT', about = \"\\n\" }",
            "one line",
        ),
    ]);
}

#[test]
fn in_the_numbering() {
    assert_refused(&[
        ("[ui]\nremove = ['G_TRACE']", "the base has no G_TRACE"),
        ("[ui]\nremove = ['9-3']", "goes backwards"),
        (
            "[ui]\nshift = [{ from = 1, to = 2, by = 1 }]",
            "UI_MILLISECONDS would land on 3",
        ),
        (
            "[ui]\nshift = [{ from = 0, to = 2, by = -1 }]",
            "outside 0 to 4095",
        ),
        ("[ui]\nshift = [{ from = 0, to = 2 }]", "missing field `by`"),
        (
            "[ui]\nshift = [{ from = 0, to = 2, by = 200 },\n{ from = 2, to = 3, by = 300 }]",
            "2 is shifted twice",
        ),
        (
            "[ui.traps]\n4096 = 'UI_PRINT'",
            "not a number from 0 to 4095",
        ),
        ("[ui.traps]\n1 = 'UI_PRINT'\n2 = 'UI_PRINT'", "two numbers"),
        (
            "[ui.traps]\n1 = ['UI_PRINT', 'UI_ERROR']\n2 = 'UI_ARGC'",
            "both number 2",
        ),
        (
            "[ui.traps]\n1 = ['UI_PRINT',\n'UI_PRONT']",
            "no standard trap is called UI_PRONT",
        ),
        ("[ui.commands]\n64 = 'UI_INIT'", "not a number from 0 to 63"),
        (
            "[ui.commands]\n20 = 'GAME_INIT'",
            "no standard command of ui",
        ),
        ("[ui.commands]\n3 = 'UI_KEY_EVENT(down, key)'", "at its end"),
        (
            "[ui.commands]\n20 = 'UI_SAY(text: str) -> void'",
            "only ints",
        ),
    ]);
}

#[test]
fn in_a_traps_arguments() {
    let cases = [
        (
            "'G_ARGV(index, text, count)'",
            "text is not one of G_ARGV(index, word, count)",
        ),
        ("'G_ARGV(index, count)'", "G_ARGV cannot do without word"),
        (
            "'G_ARGV(index, word)'",
            "word cannot do without count or a default",
        ),
        (
            "'G_ARGV(index, word: int, count)'",
            "only an int or a float can change",
        ),
        ("'G_ARGV(index, word, count: float)'", "count sizes word"),
        (
            "'G_FS_READ(buffer, count)'",
            "buffer cannot do without file",
        ),
        (
            "{ trap = 'G_ARGV', defaults = { index = 1 } }",
            "index has a default",
        ),
        ("{ trap = 'G_ARGV', null = 0 }", "are for a new trap"),
        ("'TRAP_SIN(x, y: int)'", "is built in"),
        ("'G_NEW(size) -> int'", "size needs a type"),
        ("'G_NEW(a: long) -> int'", "no type of argument"),
        ("'G_NEW() -> long'", "is no result"),
        (
            "'G_NEW(a: out thing_t) -> int'",
            "no type or struct called thing_t",
        ),
        (
            "'G_NEW(a: in strn[4]) -> int'",
            "no type or struct called strn",
        ),
        ("'G_NEW(a: out i32[n]) -> int'", "no argument is called n"),
        ("'G_NEW(a: out i32[a]) -> int'", "must be an int"),
        (
            "'G_NEW(a: out snapshot_t[99]) -> int'",
            "from 1 to 1048576 bytes",
        ),
        ("'G_NEW(a: keep bytes[4]) -> int'", "a server keeps only"),
        (
            "'G_NEW(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q) -> int'",
            "at most 16",
        ),
    ];
    for (trap, cause) in cases {
        assert_refused(&[(&format!("[qagame.traps]\n90 = {trap}"), cause)]);
    }
}

#[test]
fn in_a_struct() {
    assert_refused(&[
        ("[structs.usercmd]", "write usercmd_t"),
        ("[structs.mine_t]", "needs `fields` or `size`"),
        (
            "[structs.trace_t]\nremove = ['nothing']",
            "trace_t has no field nothing",
        ),
        (
            "[structs.trace_t]\nappend = ['a: i32',\n'entityNum: i32']",
            "already has a field",
        ),
        (
            "[structs.trace_t]\nappend = ['a: i32',\n'b: double']",
            "double is not i8",
        ),
        ("[structs.trace_t]\nappend = ['a: i32[0]']", "not a length"),
        (
            "[structs.trace_t]\nappend = ['a']",
            "a name, `:` and a type",
        ),
        ("[structs.trace_t]\nsize = 60", "cannot have `size`"),
        (
            "[structs.trace_t]\nappend = ['a: i32[1048576][1048576][1048576][1048576]']",
            "over 1048576",
        ),
        (
            "[structs.mine_t]\nsize = 9999999999999",
            "over 1048576 bytes",
        ),
        (
            "structs.entityState_t.append = ['a: i32[2000]']",
            "makes snapshot_t over",
        ),
        (
            "[structs.mine_t]\nfields = ['next: mine_t']",
            "mine_t contains itself",
        ),
        (
            "[structs.bot_goal_t]\nfields = ['origin: vec3']",
            "give it `size`",
        ),
        ("structs.mine_t.fields = []", "has no fields"),
    ]);
}

#[test]
fn in_the_file_as_a_whole() {
    let refusal = |text: &[u8]| Description::from_toml(text).unwrap_err().to_string();
    assert_eq!(refusal(b""), "line 1: missing field `format`");
    assert_eq!(refusal(b"format = 1"), "line 1: missing field `name`");
    assert_eq!(
        refusal(b"a = 1\nformat = 2"),
        "line 2: this version reads format 1, not 2"
    );
    assert_eq!(refusal(b"#\n\xff\xfe"), "line 2: the text is not UTF-8");
    assert!(refusal(&vec![b'#'; (1 << 20) + 1]).ends_with("at most 1048576 bytes"));
    assert!(refusal(format!("a = {}", "[".repeat(100_000)).as_bytes()).starts_with("line 1: "));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    let refusal = || Description::from_file(&path).unwrap_err().to_string();
    assert!(refusal().starts_with(&format!("{}: ", path.display())));
    std::fs::write(&path, "format = 1\nname = 'a b'").unwrap();
    assert!(refusal().starts_with(&format!("{}: line 2: \"a b\" is not", path.display())));
}
