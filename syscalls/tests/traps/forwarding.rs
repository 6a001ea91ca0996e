//! A dialect's calls, as an engine that speaks it gets them.

use crate::guest::{END, Guest, dialect};
use qvm_core::{CallError, FaultKind, TrapNumber};
use qvm_syscalls::ModuleKind::Qagame;
use qvm_syscalls::forward::{self, Checked, Ledger, StockEngine, Translator, host_address};
use qvm_syscalls::{Caller, MAX_TRAP_WORDS, StandardTraps};

const DIALECT: &str = r#"
    structs.trace_t.append = ["more: i32"]
    structs.bot_initmove_t.size = 72
    structs.playerState_t.append = ["more: i32[8]"]
    [qagame.traps]
    24 = "G_TRACE(result, start, mins, maxs, end, detail: int, pass, mask)"
    90 = [
        "BOTLIB_EA_TALK(volume: int, client)",
        { trap = "G_MOTD(size: int, text: out text[size]) -> int", null = 1, forward = true },
        { trap = "G_SKELETON(pointer: int) -> int", null = 1 },
        "G_MILLISECONDS",
    ]
"#;

struct Engine {
    ledger: Ledger,
    calls: Vec<(u32, Vec<isize>)>,
}

impl StockEngine for Engine {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    fn send<const N: usize>(
        caller: &mut Caller<'_, Self>,
        call: Checked<N>,
    ) -> Result<i32, CallError> {
        let sent = (call.number.0, call.words.to_vec());
        caller.state_mut().calls.push(sent);
        Ok(5)
    }
}

fn guest() -> Guest<Engine> {
    let mut table = StandardTraps::new(Qagame, dialect(DIALECT)).into_table();
    forward::bind(&mut table, dialect(DIALECT).catalog(Qagame), &|_| true);
    let engine = Engine {
        ledger: Ledger::new(8, |_| false),
        calls: Vec::new(),
    };
    Guest::with_table(table, engine)
}

#[test]
fn the_engine_gets_the_dialects_words_with_its_precautions_taken() {
    let mut guest = guest();
    let base = host_address(&mut guest.memory_mut(), 0);
    assert_eq!(
        guest
            .trap(24, &[0x100, 16, 0, 0, 32, 5000, 5000, 1])
            .unwrap(),
        5
    );
    assert_eq!(guest.trap(93, &[]).unwrap(), 5);
    let [(24, trace), (93, _)] = &guest.state.calls[..] else {
        panic!("{:?}", guest.state.calls);
    };
    assert_eq!(
        trace[..8],
        [base + 0x100, base + 16, 0, 0, base + 32, 5000, 1023, 1]
    );

    let fault = guest.fault(24, &[END - 56, 16, 0, 0, 32, 0, 0, 1]);
    assert!(matches!(fault, FaultKind::BadBuffer(_, 60)));
    guest.trap(90, &[99, 7]).unwrap();
    let fault = guest.fault(90, &[7, 99]).to_string();
    assert!(
        fault.ends_with("BOTLIB_EA_TALK: 99 is not a client"),
        "{fault}"
    );
    let fault = guest.fault(15, &[0, 0, 516, 0, 468]).to_string();
    assert!(
        fault.ends_with("less than the 500 bytes of playerState_t"),
        "{fault}"
    );
}

#[test]
fn a_new_trap_is_forwarded_only_if_it_is_marked() {
    let mut guest = guest();
    assert_eq!(guest.trap(92, &[0x1234]).unwrap(), 1);
    assert!(guest.state.calls.is_empty());

    assert_eq!(guest.trap(91, &[0, 0x100]).unwrap(), 5);
    let empty = host_address(&mut guest.memory_mut(), 0x100);
    let (_, words) = &guest.state.calls[0];
    assert_eq!(words[0], 1);
    assert_ne!(words[1], empty);
}

#[test]
fn a_precaution_that_cannot_read_the_dialects_struct_stops_its_trap() {
    let trap = dialect(DIALECT)
        .catalog(Qagame)
        .named("BOTLIB_AI_INIT_MOVE_STATE");
    let fault = guest()
        .fault(trap.unwrap().number.0, &[1, 0x100])
        .to_string();
    assert!(
        fault.ends_with("its precaution does not know the dialect's struct"),
        "{fault}"
    );
}

#[test]
fn the_translator_follows_the_description() {
    let translator = Translator::new(dialect(DIALECT).catalog(Qagame));
    let mut guest = guest();
    let base = host_address(&mut guest.memory_mut(), 0);
    let mut translate = |number, given: &[isize]| {
        let mut words = [0; MAX_TRAP_WORDS];
        words[..given.len()].copy_from_slice(given);
        let result =
            translator.translate(TrapNumber(number), &mut guest.memory_mut(), &mut words, 8);
        assert!(result.is_ok() || words.starts_with(given));
        result.ok().map(|()| words[..given.len()].to_vec())
    };
    assert_eq!(translate(91, &[4, 16]), Some(vec![4, base + 16]));
    assert_eq!(translate(91, &[-4, 16]), None);
    assert_eq!(
        translate(24, &[16, 0, 0, 0, 0, 3]),
        Some(vec![base + 16, base, 0, 0, base, 3])
    );
    assert_eq!(translate(24, &[END as isize - 56]), None);
    assert_eq!(
        translate(15, &[0, 1, 516, 600, 500]),
        Some(vec![base, 1, 516, base + 600, 500])
    );
    assert_eq!(translate(15, &[0, 1, 516, 600, 496]), None);
    assert_eq!(translate(2, &[]), None);
}
