//! The smallest embedding: load a module, serve its print trap, and call it.

use qvm_runtime::traps::{Dialect, ModuleKind, StandardTraps};
use qvm_runtime::{Instance, Module, text};

const SOURCE: &str = r#"
    ENTER 12
    CONST greeting
    ARG 8
    CONST trap(0)
    CALL
    LEAVE 12
.lit
greeting: .string "hello from the guest\n"
"#;

#[test]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    // An engine would read these bytes from a .qvm file.
    let module = Module::new(&text::assemble(SOURCE)?.encode())?;
    let traps = StandardTraps::<String>::new(ModuleKind::Qagame, Dialect::Q3)
        .print_with(|console, text| *console += &text.to_string())
        .into_table();
    let mut instance = Instance::new(&module, &traps, String::new())?;
    instance.call(0, &[])?;
    print!("{}", instance.state());
    assert_eq!(instance.state(), "hello from the guest\n");
    Ok(())
}
