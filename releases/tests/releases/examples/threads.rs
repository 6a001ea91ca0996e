//! Many instances of one module, on threads. They share its compiled code and nothing else.

use qvm_runtime::{Instance, Module, TrapTable, text};
use std::{error::Error, thread};

/// Adds the command to a global, and returns the total.
const SOURCE: &str = "
    ENTER 8
    CONST total
    CONST total
    LOAD4
    LOCAL 16
    LOAD4
    ADD
    STORE4
    CONST total
    LOAD4
    LEAVE 8
.data
total: .word 0
";

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn count_in_steps(module: &Module, step: i32) -> Outcome<i32> {
    let mut instance = Instance::new(module, &TrapTable::new(), ())?;
    for _ in 0..1000 {
        instance.call(step, &[])?;
    }
    Ok(instance.call(0, &[])?)
}

#[test]
fn main() -> Outcome<()> {
    let module = &Module::new(&text::assemble(SOURCE)?.encode())?;
    let totals = thread::scope(|scope| {
        let workers = [1, 2, 3, 4].map(|step| scope.spawn(move || count_in_steps(module, step)));
        let totals = workers
            .into_iter()
            .map(|worker| worker.join().expect("no worker panics"));
        totals.collect::<Outcome<Vec<_>>>()
    })?;
    println!("{totals:?}");
    assert_eq!(totals, [1000, 2000, 3000, 4000]);
    Ok(())
}
