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

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give me a .qvm file")?;
    print!("{}", run(&std::fs::read(path)?)?);
    Ok(())
}
