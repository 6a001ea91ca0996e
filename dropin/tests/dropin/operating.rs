//! What an operator sees and sets.

use crate::guest::{DIVIDE_BY_ZERO, module, trap};
use crate::mock::{ENGINE, QUAKE3E, call, error, printed, start, text, write};

#[test]
fn a_wrong_setting_is_a_warning_and_the_level_runs() {
    for (cvar, value, warning) in [
        ("qvm_timeout", "5s", "\"5s\" is not a number of seconds"),
        ("qvm_timeout", "-1", "0 for no limit; using 0"),
        ("qvm_timeout", "inf", "0 for no limit; using 0"),
        ("qvm_backend", "fast", "\"fast\" is not one of: jit, "),
        ("qvm_dialect", "q4", "using q3"),
        ("qvm_compilation", "1", "using tiered"),
        ("qvm_optimise", "3", "none"),
        ("qvm_nanBranches", "x86", "-x86, ioquake3-arm; using i"),
        ("qvm_frameModel", "open", "using flat"),
        ("qvm_perfMap", "yes", "is not 0 or 1; using 0"),
        ("qvm_tamePlayers", "osp", "using auto"),
        ("qvm_recordLimit", "0", "using 4096"),
        ("qvm_record", "../match", "cannot write \"../match-1.rec\""),
    ] {
        start(Some(module(&[(8, "CONST 5")])), &[(cvar, value)], |_| 0);
        assert_eq!(call(8), 5, "{cvar}");
        let printed = printed();
        let start = format!("qvm: warning: {cvar}: ");
        let line = printed.lines().find(|line| line.starts_with(&start));
        assert!(line.is_some_and(|line| line.contains(warning)), "{printed}");
    }
}

#[test]
fn the_settings_in_force_are_printed_at_each_load_and_on_request() {
    let cvars = [("qvm_timout", "5"), ("qvm_frameModel", " PRIVATE ")];
    start(Some(module(&[(9, "CONST 7")])), &cvars, |_| 0);
    assert_eq!(call(9), 7, "any other command is the game's");
    let in_force = "qvm_frameModel private, qvm_timeout 0, qvm_record \"\"";
    assert_eq!(printed().matches(in_force).count(), 1);

    ENGINE.with_borrow_mut(|engine| engine.command = "QVM");
    assert_eq!(call(9), 1);
    assert_eq!(printed().matches(in_force).count(), 2);
    assert!(printed().contains("0 of 1 functions compiled, 1 calls"));
}

#[test]
fn a_fault_names_functions_if_the_symbols_are_the_modules_own() {
    for (symbols, name, warning) in [
        ("0 0 G_Main\r\n", "G_Main", ""),
        ("0 0 G_Main\n0 3 G_Old\n", "vmMain", "from another build"),
        ("{ brushes }\n", "vmMain", "warning: vm/qagame.map: "),
    ] {
        start(Some(module(&[(8, DIVIDE_BY_ZERO)])), &[], |_| 0);
        ENGINE.with_borrow_mut(|engine| engine.symbols = Some(symbols));
        call(8);
        assert!(error().ends_with(&format!(" in {name}+8")), "{}", error());
        assert!(printed().contains(warning));
    }
}

/// What a game sees of a player's command, of the console's, and of a userinfo.
fn seen(cvars: &[(&str, &str)]) -> [String; 3] {
    let argument = trap(9, &["1", "buffer", "1024"]);
    let userinfo = trap(20, &["0", "buffer", "1024"]);
    let game = module(&[
        (6, &argument),
        (9, &argument),
        (4, &userinfo),
        (2, "CONST buffer"),
    ]);
    start(Some(game), cvars, |words| {
        let name = "n".repeat(40);
        let info = format!("\\team\\name\\NAME\\{name}\\model\\{name}\0");
        write(
            words[2],
            if words[0] == 9 {
                b"a;quit\0"
            } else {
                info.as_bytes()
            },
        );
        0
    });
    call(0);
    [6, 9, 4].map(|command| {
        call(command);
        text(call(2))
    })
}

#[test]
fn players_are_tamed_where_quake3e_would_do_it_or_on_request() {
    let (name, short) = ("n".repeat(40), "n".repeat(31));
    let info = |kept: &str| format!("\\team\\name\\NAME\\{kept}\\model\\{name}");
    let tamed = ["a quit".into(), "a;quit".into(), info(&short)];
    let untouched = ["a;quit".into(), "a;quit".into(), info(&name)];
    let in_quake3e = |cvars: &[(&str, &str)]| seen(&[QUAKE3E, cvars].concat());
    let osp = ("gamename", "osp");
    assert_eq!(in_quake3e(&[osp]), tamed);
    assert_eq!(seen(&[("qvm_tamePlayers", "1")]), tamed);
    assert_eq!(in_quake3e(&[("gamename", "baseq3")]), untouched);
    assert_eq!(in_quake3e(&[osp, ("qvm_tamePlayers", "0")]), untouched);
    assert!(printed().contains("nothing protects OSP"));
}
