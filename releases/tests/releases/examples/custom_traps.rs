//! A game with its own trap numbers, one of which calls the guest again.

use qvm_runtime::{Caller, Config, Instance, Module, TrapNumber, TrapTable, text};

const START: i32 = 0;
const VISIT: i32 = 1;

/// `START` asks the engine to visit three things. `VISIT` scores the square of its argument.
const SOURCE: &str = "
    ENTER 12
    LOCAL 20
    LOAD4
    CONST 0
    NE visit
    CONST 3
    ARG 8
    CONST trap(1)
    CALL
    LEAVE 12
visit:
    LOCAL 24
    LOAD4
    LOCAL 24
    LOAD4
    MULI
    ARG 8
    CONST trap(0)
    CALL
    LEAVE 12
";

#[derive(Default)]
struct Scoreboard {
    total: i32,
}

#[test]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut traps = TrapTable::new();
    traps.bind(
        TrapNumber(0),
        "score",
        |caller: &mut Caller<Scoreboard>, points: i32| {
            caller.state_mut().total += points;
            Ok(())
        },
    );
    traps.bind(
        TrapNumber(1),
        "visit_each",
        |caller: &mut Caller<Scoreboard>, count: i32| {
            (1..=count).try_for_each(|thing| caller.call(VISIT, &[thing]).map(drop))
        },
    );

    // Without this, numbers such as 100 would be qagame's memory and maths traps.
    let config = Config::new().builtins(traps.builtins());
    let module = Module::with_config(&text::assemble(SOURCE)?.encode(), &config)?;
    let mut instance = Instance::new(&module, &traps, Scoreboard::default())?;
    instance.call(START, &[])?;
    println!("score: {}", instance.state().total);
    assert_eq!(instance.state().total, 1 + 4 + 9);
    Ok(())
}
