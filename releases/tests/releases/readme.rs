//! The README's program.

use qvm_runtime::{Address, Caller, Instance, Module, TrapNumber, TrapTable};
use std::error::Error;

/// Calls the module's `vmMain` once, and gives what it printed.
fn run(file: &[u8]) -> Result<String, Box<dyn Error>> {
    let mut traps = TrapTable::new();
    traps.bind(TrapNumber(0), "print", |caller: &mut Caller<String>, text: Address| {
        let (memory, console) = caller.parts();
        *console += &String::from_utf8_lossy(memory.as_ref().string(text)?);
        Ok(())
    });

    let mut instance = Instance::new(&Module::new(file)?, &traps, String::new())?;
    instance.call(0, &[])?;
    Ok(instance.state().clone())
}

#[expect(dead_code, reason = "it reads the command line, so the test calls `run`")]
fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give me a .qvm file")?;
    print!("{}", run(&std::fs::read(path)?)?);
    Ok(())
}

#[test]
fn it_runs_the_module_that_the_readme_suggests() {
    let printed = run(crate::files::CALLS).unwrap();
    assert_eq!(printed, crate::files::CALLS_OUTPUT);
}
