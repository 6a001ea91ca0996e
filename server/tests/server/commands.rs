//! The command buffer.

use crate::rig::{Int, RESULT, Rig, Str, with_files};

#[test]
fn commands_run_in_the_order_that_the_module_chose() {
    let mut rig = Rig::plain();
    for (when, text) in [(2, "last\n"), (1, "first;second"), (0, "now")] {
        rig.trap(14, &[Int(when), Str(text)]);
    }
    rig.server.execute("").unwrap();
    assert_eq!(rig.log.take(), "(9 0 now)(9 0 first)(9 0 second)(9 0 last)");
}

#[test]
fn quotes_and_comments_hide_semicolons() {
    let mut rig = Rig::plain();
    rig.server
        .execute("shout \"a; b\" c // d; e\r\n\r\n")
        .unwrap();
    assert_eq!(rig.log.take(), "(9 0 shout)");
    rig.trap(14, &[Int(0), Str("say \"a; b\" c")]);
    rig.trap(9, &[1, RESULT, 64].map(Int));
    assert_eq!((rig.trap(8, &[]), rig.string(RESULT)), (3, "a; b".into()));
}

#[test]
fn scripts_set_cvars_as_their_flags_allow() {
    let (mut rig, _root) = with_files(&[("a.cfg", "SET plain 1 2\r\nvstr more")]);
    rig.trap(3, &[Int(0), Str("fixed"), Str("old"), Int(0x40)]);
    rig.trap(3, &[Int(0), Str("latched"), Str("old"), Int(0x20)]);
    rig.server
        .execute("set more \"fixed new; latched new; wait; plain 3\"; exec a")
        .unwrap();
    assert_eq!(
        ["plain", "fixed", "latched"].map(|name| rig.cvar(name)),
        ["1 2", "old", "old"]
    );
    rig.server.execute("").unwrap();
    assert_eq!(rig.cvar("plain"), "3");
}

#[test]
fn commands_that_queue_themselves_end_with_the_frame() {
    let (mut rig, _root) = with_files(&[("loop.cfg", "tick; exec loop; exec loop")]);
    rig.server.execute("exec loop").unwrap();
    assert_eq!(rig.log.take().matches("tick").count(), 512);
}

#[test]
fn the_console_obeys_the_flags_as_the_engines_do() {
    let (mut rig, _root) = with_files(&[("Rules.CFG", "set cheat new; set saved new")]);
    rig.trap(3, &[Int(0), Str("cheat"), Str("old"), Int(0x200)]);
    rig.trap(3, &[Int(0), Str("saved"), Str("old"), Int(0x40 | 0x1)]);
    rig.server
        .execute("sv_cheats 1; mapname other; g_gametype 4; exec rules")
        .unwrap();
    assert_eq!(
        ["cheat", "saved", "mapname", "g_gametype"].map(|name| rig.cvar(name)),
        ["old", "new", "arena", "0"]
    );
    rig.trap(5, &[Str("sv_cheats"), Str("1")]);
    rig.server.execute("exec rules").unwrap();
    assert_eq!(rig.cvar("cheat"), "new");
}
