//! The shell, its cvars and info strings. The server's tests compare them with a real engine's.

use qvm_console::{Command, CommandBuffer, CvarFlags, CvarTable, Error, Reply, Shell, info};

/// Runs one frame's commands, with one file `a.cfg`, and gives the replies that say something.
fn run(shell: &mut Shell, text: &str, file: &[u8]) -> Vec<Reply> {
    shell.buffer.append(text);
    let mut replies = Vec::new();
    while shell.take_command() {
        replies.push(shell.run(|name| (name == b"a.cfg").then(|| file.into())));
    }
    replies.retain(|reply| *reply != Reply::SILENT);
    replies
}

#[test]
fn a_line_has_the_words_that_it_was_made_of() {
    let command = Command::parse(r#"say "a b" "" "c;d" "http://e" f"#);
    assert_eq!(command.words.len(), 6);
    assert_eq!(Command::parse(command.line()), command);
}

#[test]
fn a_config_reads_alike_however_it_was_saved() {
    for file in [
        "set a 1\nset b 2\n",
        "\u{feff}set a 1\r\n\r\nSET B 2",
        "set a 1\rset b 2\0junk",
    ] {
        let mut shell = Shell::default();
        assert_eq!(run(&mut shell, "exec a", file.as_bytes()), []);
        assert_eq!(["a", "b"].map(|name| shell.cvars.integer(name)), [1, 2]);
    }
}

#[test]
fn a_config_that_cannot_be_run_says_why() {
    let long = vec![b'\n'; CommandBuffer::MAX_BYTES];
    for (file, reason) in [
        (&b"\xff\xfes\0"[..], "a.cfg is in UTF-16: save it as UTF-8"),
        (&long, "a.cfg overfills the command buffer's 128 KiB"),
    ] {
        let replies = run(&mut Shell::default(), "exec a", file);
        assert_eq!(replies, [Reply::Failed(reason.into())]);
    }
}

#[test]
fn a_clone_keeps_its_own_values() {
    let mut cvars = CvarTable::default();
    let handle = cvars.declare("a", "1", CvarFlags::LATCH).unwrap();
    let saved = cvars.clone();
    cvars.request("a", "2").unwrap();
    cvars.assign("b", "3").unwrap();
    assert_eq!(cvars.by_handle(handle).unwrap().next_value(), "2");
    assert_eq!(saved.by_handle(handle).unwrap().next_value(), "1");
    assert_eq!(saved.get("b"), None);
}

#[test]
fn a_full_table_has_room_again_once_a_cvar_is_unset() {
    let mut cvars = CvarTable::default();
    let refusal = (0..).find_map(|number| cvars.preset(format!("c{number}"), "1").err());
    assert_eq!(refusal, Some(Error::TooMany(4096)));
    assert!(cvars.unset("C7"));
    cvars.preset("new", "1").unwrap();
    assert_eq!(cvars.iter().count(), 4096);
}

#[test]
fn no_value_breaks_out_of_an_info_string() {
    let info = info::with_value(br"\a\1\b\2", "A", r"x\b\3");
    assert_eq!(info, r"\b\2");
    let pairs = [("a", "1"), ("b", "\""), ("long", "enough"), ("c", "3")];
    assert_eq!(info::from_pairs(pairs, 10), r"\a\1\c\3");
}
